"""Hashes of files, remembered by their stamps so that data are read only once."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.files import stamp_of, write_text

# A file system's clock ticks coarsely. A small file hashed within a tick of being written could
# change again unnoticed, so its hash is not remembered yet.
FRESH_SECONDS, SMALL_BYTES = 2, 2**20
TICK = 0.01  # seconds, of the slowest Linux kernel's clock


class Fingerprints:
    def __init__(self, root: Path) -> None:
        self._root, self._path, self._changed = root, root / "outputs" / ".hashes.json", False
        self._known = self._stored()

    def _stored(self) -> dict[str, list[int | str]]:
        with suppress(OSError, ValueError, TypeError, RecursionError):  # it only costs time
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def key(self, path: Path) -> str:
        """The name of a file in records: relative, so that the workspace can move."""
        return str(path).removeprefix(f"{self._root}{os.sep}")

    def of(self, path: Path) -> str:
        try:
            stat = path.stat()
            match self._known.get(self.key(path)):
                case [*stamp, str(digest)] if tuple(stamp) == stamp_of(stat):
                    return digest
            if not path.is_file():
                raise InputError(f"{path}: is not a plain file")
            remembered = (
                stat.st_size > SMALL_BYTES or abs(time.time() - stat.st_mtime) > FRESH_SECONDS
            )
            if remembered and abs(time.time() - stat.st_ctime) < 2 * TICK:
                time.sleep(TICK)  # so that any change after the reading has another stamp
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if remembered:
            self._known[self.key(path)] = [*stamp_of(stat), digest]
            self._changed = True
        return digest

    def moved(self, old: Path, new: Path) -> None:
        self._known.pop(self.key(new), None)
        if entry := self._known.pop(self.key(old), None):
            self._known[self.key(new)], self._changed = entry, True

    def save(self) -> None:
        if self._changed and self._path.parent.is_dir():
            with suppress(OSError, InputError):  # someone else's workspace may be read-only
                if self._path.is_symlink():  # which could lead anywhere
                    self._path.unlink()
                write_text(self._path, json.dumps(self._stored() | self._known))  # others' too
            self._changed = False
