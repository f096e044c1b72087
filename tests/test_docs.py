import re
import shlex
from pathlib import Path

import pytest
import tomli

from stokestui.workspace.schema import SECTIONS, Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


OBSERVED = {
    " data": ("hinode/SP3D*", "data/{}"),
    "swarm.csv": ("residuals/swarm_Concat_A.csv", "swarm.csv"),
    "bou2014": ("residuals/bou2014*", "{}"),
}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.S | re.M)


def blocks(page, *languages):
    return [found for found in BLOCK.findall(page.read_text("utf-8")) if found[0] in languages]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_commands_and_examples_run(page, request, command, tmp_path, capsys):
    """In order, in a folder with the observations that they name. `.ci/run` runs the demo."""
    (tmp_path / "data").mkdir()
    for word, (pattern, place) in OBSERVED.items():
        if word in str(blocks(page, "sh", "python")):
            for file in request.getfixturevalue("shared").glob(pattern):
                (tmp_path / place.format(file.name)).symlink_to(file)
    for language, code in blocks(page, "sh", "python"):
        if language == "python":
            exec(code, {})
            assert capsys.readouterr().out
        elif not code.startswith("#!"):  # a script for a batch system
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("stokestui "):
                    command(*shlex.split(line, comments=True)[1:])


def test_workspace_examples_are_valid():
    files = [path.read_text(encoding="utf-8") for path in ROOT.glob("workspaces/*/workspace.toml")]
    for text in [code for page in PAGES for _, code in blocks(page, "toml")] + files:
        config = Config.parse(tomli.loads(text))
        assert config.items or config.lines


def test_every_key_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert not [
        key for kind in SECTIONS.values() for key in kind.model_fields if f"`{key}`" not in text
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
