"""An undo restores the very text, or changes nothing."""

from contextlib import suppress

from hypothesis import example, given

from stokestui import InputError
from stokestui.workspace.edit.history import HISTORY, last_edit, remembered, take_back
from tests.fuzzing.inputs import damaged, written

TEXTS = [f"# λ\r\n[tables.t]\r\nrows = {rows}\r\n" for rows in (100, 200, 300)]


def edited(folder):
    path = written(folder / "workspace.toml", TEXTS[0])
    for text in TEXTS[1:]:
        with remembered(path, "an edit"):
            written(path, text)
    return path


def test_any_history(tmp_path):
    path, history = edited(tmp_path), (tmp_path / HISTORY).read_text()

    @given(damaged(history))
    @example(history.replace("rows = 200", "rows = 900"))
    def check(text):
        written(tmp_path / HISTORY, text)
        written(path, expected := TEXTS[2])
        with suppress(InputError):
            take_back(path)
            expected = TEXTS[1]
        assert path.read_bytes() == expected.encode()

    check()


def test_an_undo_that_was_killed_leaves_the_earlier_edits(tmp_path):
    path = edited(tmp_path)
    written(path, last_edit(path).before)
    take_back(path)
    assert path.read_bytes() == TEXTS[0].encode()
