"""Reading text, and writing outputs whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import tomli

from stokestui.errors import InputError
from stokestui.validation import Model

Schema = TypeVar("Schema", bound=Model)
PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]

_REFUSALS = errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOSPC, errno.EMFILE
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a plain file")
    partial = path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        with writing_to(path):
            yield partial
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    except OSError as error:
        if str(error.filename) == str(partial):  # a name that means nothing to the user
            error.filename = str(path)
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
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_toml(path: PathLike, content: Model) -> None:
    import tomlkit  # slow to import, and only writers need it

    write_text(path, tomlkit.dumps(content.model_dump(mode="json", exclude_none=True)))
