"""Work in progress lives under outputs/.staging, and a rename publishes it."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(path: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """Hold a lock, which ends with its process. `waiting` may raise to give up."""
    from filelock import FileLock, Timeout  # slow to import, and only runs need it

    lock = FileLock(path)
    while not lock.is_locked:
        waiting()
        with suppress(Timeout):
            lock.acquire(timeout=0.2, poll_interval=0.02)
    try:
        yield
    finally:
        lock.release()


class Stage:
    """The staging folder of one item."""

    def __init__(self, outputs: Path, name: str) -> None:
        self._folder, self.published = (
            outputs / ".staging" / name.replace("/", "/scans/"),
            outputs / name,
        )
        self.new, self._old = self._folder / "new", self._folder / "old"
        self.checkpoint = self._folder / "checkpoint"  # outlives a failure, to be resumed

    @contextmanager
    def claimed(self, waiting: Callable[[], None]) -> Iterator[None]:
        """Wait until no other process works on the item."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with locked(self._folder / "lock", waiting):
            self._tidy()
            try:
                self.new.mkdir()
                yield
            finally:
                self._tidy()

    def prepare(self, recipe: str) -> None:
        """Keep the checkpoint only if it is of this very recipe."""
        label = self.checkpoint / "recipe"
        if not label.is_file() or label.read_bytes() != recipe.encode():
            self.discard_checkpoint()
            self.checkpoint.mkdir()
            label.write_text(recipe)

    def discard_checkpoint(self) -> None:
        (self.checkpoint / "recipe").unlink(missing_ok=True)
        _remove(self.checkpoint)

    def publish(self) -> None:
        for file in self.new.iterdir():
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
        self.published.parent.mkdir(exist_ok=True)  # that of a series
        if self.published.exists():
            self.published.rename(self._old)
        self.new.rename(self.published)
        self.discard_checkpoint()

    def _tidy(self) -> None:
        if self._old.exists() and not self.published.exists():  # stopped between the renames
            self._old.rename(self.published)
        _remove(self.new)
        _remove(self._old)


def _remove(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
