"""Work in progress lives under outputs/.staging, and a rename publishes it."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stokestui.base.errors import InputError


def refuse_links(outputs: Path, path: Path) -> None:
    """outputs/ may itself be a link to another disk, but one inside it could lead anywhere."""
    for part in path, *path.parents:
        if part == outputs:
            return
        if part.is_symlink():
            raise InputError(f"{part}: is a link, and a run writes only inside outputs/; remove it")


def make_folder(outputs: Path, folder: Path) -> None:
    """Make a folder inside outputs/, for a run to write in."""
    refuse_links(outputs, folder)
    try:
        outputs.mkdir(exist_ok=True)  # but never the workspace, if that has just been moved
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(error.errno, f"a run cannot write there: {error.strerror}", outputs) from None


@contextmanager
def locked(path: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """Hold a lock, which ends with its process. `waiting` may raise to give up."""
    from filelock import FileLock, Timeout  # slow to import, and only runs need it

    refuse_links(path.parent, path)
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
        self._outputs = outputs
        self.folder, self.published = (
            outputs / ".staging" / name.replace("/", "/scans/"),
            outputs / name,
        )
        self.new, self._old = self.folder / "new", self.folder / "old"
        self.checkpoint = self.folder / "checkpoint"  # outlives a failure, to be resumed
        self.label = self.checkpoint / "recipe"  # what the checkpoint is of

    @property
    def has_saved_work(self) -> bool:
        with suppress(OSError):  # a run may be discarding it just now
            return self.label.is_file() and len(os.listdir(self.checkpoint)) > 1
        return False

    @contextmanager
    def claimed(self, waiting: Callable[[], None]) -> Iterator[None]:
        """Wait until no other process works on the item."""
        refuse_links(self._outputs, self.published.parent)
        make_folder(self._outputs, self.folder)
        with locked(self.folder / "lock", waiting):
            self._tidy()
            try:
                self.new.mkdir()
                yield
            finally:
                self._tidy()

    def prepare(self, recipe: str) -> None:
        """Keep the checkpoint only if it is of this very recipe."""
        linked = any(path.is_symlink() for path in (self.checkpoint, *self.checkpoint.rglob("*")))
        if linked or not self.label.is_file() or self.label.read_bytes() != recipe.encode():
            self.discard_checkpoint()
            self.checkpoint.mkdir()
            self.label.write_text(recipe)

    def discard_checkpoint(self) -> None:
        if not self.checkpoint.is_symlink():
            _remove(self.label)  # first, so that half a checkpoint is never resumed
        _remove(self.checkpoint)

    def files(self) -> list[Path]:
        """What the step has written. A hidden file is the file system's, as NFS's .nfsXXXX."""
        return sorted(file for file in self.new.iterdir() if not file.name.startswith("."))

    def publish(self) -> None:
        for file in self.files():
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
        self.published.parent.mkdir(exist_ok=True)  # that of a series
        if os.path.lexists(self.published):
            self.published.rename(self._old)
        self.new.rename(self.published)
        self.discard_checkpoint()

    def _tidy(self) -> None:
        if self._old.exists() and not os.path.lexists(self.published):  # stopped between renames
            self.published.parent.mkdir(exist_ok=True)
            self._old.rename(self.published)
        _remove(self.new)
        _remove(self._old)
        for trash in self.folder.glob("trash-*"):
            shutil.rmtree(trash, ignore_errors=True)


def _remove(path: Path) -> None:
    """NFS cannot empty a folder while a file of it is open, but it can rename the folder."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        trash = path.rename(path.with_name(f"trash-{secrets.token_hex(4)}"))
        shutil.rmtree(trash, ignore_errors=True)  # a later run of the item clears the rest
