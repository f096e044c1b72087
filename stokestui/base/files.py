"""Reading text, telling that a file has changed, and writing outputs whole or not at all."""

import errno
import fcntl
import os
import secrets
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import tomli

from stokestui.base.errors import InputError
from stokestui.base.validation import Model

Schema = TypeVar("Schema", bound=Model)
PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Stamp = tuple[int, int, int, int]

_REFUSALS = errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOSPC, errno.EMFILE
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_DESCRIPTORS = Path("/proc/self/fd")


def stamp_of(stat: os.stat_result) -> Stamp:
    """Differs once a file has been written, or another has taken its name.

    Archives and `cp -p` set the modification time, but no program can set the change time. The
    device is left out, since each host numbers a shared disk in its own way.
    """
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def stamps_of(files: Sequence[Path]) -> list[Stamp]:
    """The stamps of those that exist."""
    stamps = []
    for file in files:
        with suppress(OSError):
            stamps.append(stamp_of(file.stat()))
    return stamps


@contextmanager
def creating(path: PathLike) -> Iterator[BinaryIO]:
    """Yield an open file, which takes the place of `path` if the block succeeds.

    The file has no name meanwhile, so even `kill -9` leaves nothing. Where the file system needs
    one, as NFS does, it is hidden, and the next writer of `path` clears what a dead one left.
    """
    path = Path(path).resolve()
    prefix = f".{zlib.crc32(os.fsencode(path.name)):08x}-"
    partial = path.parent / f"{prefix}{secrets.token_hex(4)}.partial"
    # The descriptor outlives the rename, since its lock is the sign of a living writer.
    with ExitStack() as held, _taking_place(partial, path):
        _clear_abandoned(path.parent, f"{prefix}*.partial")
        nameless, flags = _open_nameless(path.parent), os.O_RDWR | os.O_CREAT | os.O_EXCL
        descriptor = os.open(partial, flags, 0o666) if nameless is None else nameless
        held.callback(os.close, descriptor)
        with suppress(OSError):  # where there are no locks, nothing is cleared either
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        with open(os.dup(descriptor), "wb") as file:  # NFS tells of a full disk on closing
            yield file
        if nameless is not None:
            # Only with a `src_dir_fd` does Python call linkat, which follows the link in /proc.
            os.link(_DESCRIPTORS / str(nameless), partial, src_dir_fd=nameless)


def _open_nameless(folder: Path) -> int | None:
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_RDWR | os.O_TMPFILE, 0o666)
    return None


def _clear_abandoned(folder: Path, pattern: str) -> None:
    for partial in folder.glob(pattern):
        with suppress(OSError), partial.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            partial.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds.

    A kill within the block leaves that file behind, so a write that takes time uses `creating`.
    """
    path = Path(path).resolve()
    partial = path.parent / f".{secrets.token_hex(4)}.partial{path.suffix}"
    with _taking_place(partial, path):
        yield partial


@contextmanager
def _taking_place(partial: Path, path: Path) -> Iterator[None]:
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a plain file")
    try:
        with writing_to(path):
            yield
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    except OSError as error:
        if str(partial) in (str(error.filename), str(error.filename2)):
            error.filename = str(path)  # in place of a name that means nothing to the user
        raise
    finally:
        with suppress(OSError):  # a read-only disk refuses even where there is no file
            partial.unlink()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Say which disk is full, since a failed write names no file."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and not error.filename:
            error.filename = str(path)
        raise


@contextmanager
def named_errors(path: Path, damage: str, kinds: Any = Exception) -> Iterator[None]:
    """Name the file in whatever a library raises on it. Some raise a bare Exception."""
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        refused = isinstance(error, OSError) and error.errno in _REFUSALS
        cause = os.strerror(error.errno) if refused else damage
        raise InputError(f"{path}: cannot be read: {cause}") from error


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it with that encoding") from None


def read_toml(path: Path, schema: type[Schema]) -> Schema:
    return parse_toml(read_text(path), schema, path)


def parse_toml(text: str, schema: type[Schema], path: Path) -> Schema:
    try:
        return schema.parse(tomli.loads(text))
    except (ValueError, RecursionError) as error:  # also endless digits or brackets
        raise InputError("\n".join(f"{path}: {line}" for line in str(error).split("\n"))) from None


def write_text(path: PathLike, text: str) -> None:
    with creating(path) as file:
        file.write(text.encode())


def write_toml(path: PathLike, content: Model) -> None:
    import tomlkit  # slow to import, and only writers need it

    write_text(path, tomlkit.dumps(content.model_dump(mode="json", exclude_none=True)))
