"""The outputs follow a rename or an undo, wherever that was stopped."""

import pytest

from stokestui import Workspace
from stokestui.workspace.edit import renaming
from tests.workspace.edits import states


@pytest.mark.parametrize("undoing", [False, True])
@pytest.mark.parametrize("records", [0, 1])
def test_it_is_finished_by_the_next_to_open_the_workspace(workspace, monkeypatch, undoing, records):
    workspace.run("score")
    before, writes = states(workspace), [renaming.write_toml] * records
    if undoing:
        workspace.rename("observations", "fake", "true")

    def write(*arguments):
        if not writes:
            raise KeyboardInterrupt
        writes.pop()(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(renaming, "write_toml", write)
        with pytest.raises(KeyboardInterrupt):
            workspace.undo() if undoing else workspace.rename("observations", "fake", "true")
    assert states(Workspace(workspace.root)) == before
    assert not (workspace.outputs / renaming.MOVE).exists()
