"""A section costs one module, one view, and an entry in each of two lists."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stokestui

SECTION = """
from stokestui.workspace.sections.base import Item, Made, Need, Offer, TypedKeys


class TallyItem(Item):
    section = "tallies"
    summarised = True
    typed = TypedKeys(text=("word", "after"))

    word: str
    after: str | None = None

    @classmethod
    def offer(cls, basis):
        return Offer("A tally of letters", "tally", {"after": basis.latest("tallies")})

    def needs(self):
        return [Need("after", self.after, ("tallies",))] if self.after else []

    def make(self, task):
        task.write_json("tally.json", {"letters": len(self.word)})
        return Made(simulated=False)
"""
VIEW = """
from stokestui.views.view import View
from stokestui.views.text import table


class TallyView(View):
    file = "tally.json"

    def brief(self):
        return [[table(["Letters counted"], [[self.content["letters"]]])]]
"""


def enter(file, opening, entry, module):
    """Import a class in the file, and add an entry to the list that starts with `opening`."""
    before, after = file.read_text().split(opening)
    head, _, name = before.rpartition("\n")
    file.write_text(f"{head}\nfrom {module} import *\n{name}{opening}{entry},{after}")


@pytest.fixture
def python(tmp_path):
    """Runs in the test's folder, with a copy of the package that has the new section."""
    package = tmp_path / "source" / "stokestui"
    shutil.copytree(
        Path(stokestui.__file__).parent, package, ignore=shutil.ignore_patterns("*.nb?")
    )
    (package / "workspace/sections/tallies.py").write_text(SECTION)
    (package / "views/sections/tallies.py").write_text(VIEW)
    enter(
        package / "workspace/sections/__init__.py",
        "tuple[type[Item], ...] = (",
        "TallyItem",
        "stokestui.workspace.sections.tallies",
    )
    enter(
        package / "views/opening.py",
        "dict[str, type[View]] = {",
        '"tallies": TallyView',
        "stokestui.views.sections.tallies",
    )

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        line = [sys.executable, *words]
        return subprocess.check_output(line, cwd=tmp_path, env=environment, text=True)

    return run


def test_a_new_section_is_added_run_and_shown(python, tmp_path):
    def command(*words):
        return python("-m", "stokestui", *words)

    (tmp_path / "workspace.toml").write_text('[tallies.first]\nword = "sun"\n')
    command("add", "tally", "year", "word=2024", "after=first")
    assert command("run", ".", "year").count("Letters counted") == 2
    assert "Letters counted" in command("show", "year")
    assert json.loads(command("show", "year", "--json")) == {"letters": 4}
    assert Path(tmp_path, command("export", "year").split()[0]).read_text().split()[-1] == "4"
    assert "Letters counted" in Path(tmp_path, command("report").strip()).read_text()

    command("change", "tally", "first", "word=moon")
    assert json.loads(command("status", "--json"))["year"]["reasons"] == ["first is stale"]
    offered = (
        "import stokestui; from stokestui.workspace.edit.proposals import after;"
        "print(after(stokestui.Workspace(), 'year')[0])"
    )
    assert "section='tallies', name='tally', settings={'after': 'year'}" in python("-c", offered)
