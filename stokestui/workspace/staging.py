"""Work in progress lives under outputs/.staging, and a rename publishes it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Stage:
    """The staging folder of one item."""

    def __init__(self, outputs: Path, name: str) -> None:
        self.folder, self.published = outputs / ".staging" / name, outputs / name
        self.new, self._old = self.folder / "new", self.folder / "old"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Wait until no other process works on the item. A dead process's claim ends with it."""
        from filelock import FileLock  # slow to import, and only runs need it

        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            if self._old.exists() and not self.published.exists():  # killed between the renames
                self._old.rename(self.published)
            self._clear()
            try:
                self.new.mkdir()
                yield
            finally:
                self._clear()

    def publish(self) -> None:
        for file in self.new.iterdir():
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
        if self.published.exists():
            self.published.rename(self._old)
        self.new.rename(self.published)

    def _clear(self) -> None:
        for path in self.new, *([self._old] if self.published.exists() else []):
            if path.is_symlink() or path.is_file():
                path.unlink()
            elif path.exists():
                shutil.rmtree(path)
