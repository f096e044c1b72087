"""Kills within a rename or its undoing, after which no output may have to be made again."""

import random
import time
from functools import partial

from stokestui import Workspace
from tests.workspace.kinds import killed

OTHER = "renamed"


def stored(workspace):
    """Every output and record, without the hidden files."""
    paths = (path.relative_to(workspace.outputs) for path in workspace.outputs.rglob("*.*"))
    shown = (path for path in paths if not path.parts[0].startswith("."))
    return {path: (workspace.outputs / path).read_bytes() for path in shown}


def states(workspace):
    return [status.state for status in workspace.status().values()]


def survive_killed_renames(workspace, names, count, seed=0):
    _survive(workspace, names, count, random.Random(seed), undoing=False)


def survive_killed_undos(workspace, names, count, seed=0):
    _survive(workspace, names, count, random.Random(seed), undoing=True)


def _survive(workspace, names, count, chance, undoing):
    before = workspace.file.read_text(), states(workspace), stored(workspace)
    while count:
        section = workspace.item(name := chance.choice(names)).section
        rename, started = partial(workspace.rename, section, name, OTHER), time.monotonic()
        rename()
        seconds = time.monotonic() - started
        if not undoing:
            workspace.undo()
        count -= killed(workspace.undo if undoing else rename, chance.uniform(0, 1.5 * seconds))
        workspace = Workspace(workspace.root)
        assert states(workspace) == before[1], f"{name}: an output was lost"
        if OTHER in workspace.config.items:
            workspace.undo() if undoing else workspace.rename(section, OTHER, name)
        assert (workspace.file.read_text(), states(workspace), stored(workspace)) == before
