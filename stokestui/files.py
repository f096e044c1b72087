"""Finding input files, and writing outputs whole or not at all."""

import glob
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import tomli

from stokestui.errors import InputError
from stokestui.validation import Model

Schema = TypeVar("Schema", bound=Model)
PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]

_FITS_ENDINGS = tuple(
    f".{kind}{zipped}" for kind in ("fits", "fts", "fit") for zipped in ("", ".gz")
)


def is_fits(path: Path) -> bool:
    # macOS leaves a hidden "._" twin beside each file that it copies.
    return path.name.lower().endswith(_FITS_ENDINGS) and not path.name.startswith(".")


def find_files(paths: Paths, root: Path = Path()) -> list[Path]:
    """The files that names, globs and folders stand for. A folder stands for its FITS files."""
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        pattern = os.path.expanduser(given)
        path = root / pattern
        if path.is_dir():
            matches = list(filter(is_fits, path.iterdir()))
        elif path.exists():
            matches = [path]
        else:
            matches = [root / match for match in glob.glob(pattern, root_dir=root, recursive=True)]
            matches = [match for match in matches if not match.is_dir()]
        if not matches:
            raise InputError(f"{path}: {'holds no FITS file' if path.is_dir() else 'no such file'}")
        found += sorted(matches)
    if not found:
        raise InputError("no file was given")
    return list(dict.fromkeys(found))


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
        yield partial
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
    except (tomli.TOMLDecodeError, InputError) as error:
        raise InputError("\n".join(f"{path}: {line}" for line in str(error).split("\n"))) from None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_toml(path: PathLike, content: Model) -> None:
    import tomlkit  # slow to import, and only writers need it

    write_text(path, tomlkit.dumps(content.model_dump(mode="json", exclude_none=True)))
