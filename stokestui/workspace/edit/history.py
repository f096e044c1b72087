"""The last edits of workspace.toml, in a hidden file beside it, so that they can be undone."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from stokestui.base.errors import InputError
from stokestui.base.files import read_text, write_text

HISTORY = ".workspace.undo"
KEPT = 20


class Edit(BaseModel, defer_build=True):
    label: str  # such as "the removal of spot"
    before: str  # the file's text
    after: str  # the SHA-256 of the file that it left
    renamed: tuple[str, str] | None = None  # the old and new name, if outputs moved with it


class History(BaseModel, defer_build=True):
    edits: list[Edit]
    checksum: str  # since a damaged text would be restored unnoticed


@contextmanager
def remembered(path: Path, label: str, renamed: tuple[str, str] | None = None) -> Iterator[None]:
    """Keep what the block does to the file, if it does anything."""
    before, digest, earlier = None, None, _load(path)
    with suppress(InputError, OSError):  # a file that is about to be made or mended has no past
        before, digest = read_text(path), _digest(path)
    yield
    with suppress(InputError, OSError):  # the edit stands, even with no room to remember it
        if before is not None and (after := _digest(path)) != digest:
            edit = Edit(label=label, before=before, after=after, renamed=renamed)
            _save(path, [*earlier, edit][-KEPT:])


def last_edit(path: Path) -> Edit:
    """The edit that can be undone. One made since by another program would be lost with it."""
    if not (edits := _load(path)):
        raise InputError(f"{path}: has no edit to undo")
    if edits[-1].after != _digest(path):
        raise InputError(
            f"{path}: another program has changed it since {edits[-1].label}, and undoing"
            " that would lose the change"
        )
    return edits[-1]


def take_back(path: Path) -> None:
    """Restore the file as it was before its last edit."""
    earlier = _load(path)[:-1]
    write_text(path, last_edit(path).before)
    _save(path, earlier)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().removeprefix(b"\xef\xbb\xbf")).hexdigest()


def _checksum(edits: list[Edit]) -> str:
    return hashlib.sha256("".join(edit.model_dump_json() for edit in edits).encode()).hexdigest()


def _load(path: Path) -> list[Edit]:
    with suppress(OSError, ValueError):  # there is none, or it is damaged
        history = History.model_validate_json(read_text(path.with_name(HISTORY)))
        if (edits := history.edits) and history.checksum == _checksum(edits):
            # An undo may have been killed before it could strike its edit off.
            is_undone = hashlib.sha256(edits[-1].before.encode()).hexdigest() == _digest(path)
            return edits[:-1] if is_undone else edits
    return []


def _save(path: Path, edits: list[Edit]) -> None:
    file = path.with_name(HISTORY)
    if file.is_symlink():  # which could lead anywhere
        file.unlink()
    write_text(file, History(edits=edits, checksum=_checksum(edits)).model_dump_json())
