import re
from pathlib import Path

import pytest
import tomli

from stokestui.workspace.schema import SECTIONS, Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES[1:]):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.S | re.M)
    return [block for page in pages for block in pattern.findall(page.read_text(encoding="utf-8"))]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: str(len(code)))
def test_python_examples_run(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out


def test_workspace_examples_are_valid():
    files = [path.read_text(encoding="utf-8") for path in ROOT.glob("workspaces/*/workspace.toml")]
    for text in blocks("toml") + files:
        config = Config.parse(tomli.loads(text))
        assert config.items or config.lines


def test_every_key_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert not [
        key for kind in SECTIONS.values() for key in kind.model_fields if f"`{key}`" not in text
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
