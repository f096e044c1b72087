"""Finding input files, and writing outputs whole or not at all."""

import errno
import glob
import os
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import tomli

from stokestui.errors import InputError
from stokestui.validation import Model

Schema = TypeVar("Schema", bound=Model)
PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]

_FITS_ENDINGS = tuple(
    f".{kind}{zipped}" for kind in ("fits", "fts", "fit") for zipped in ("", ".gz")
)
NUMPY, HDF5, LA_PALMA = (".npy", ".npz"), (".h5", ".hdf5"), (".fcube", ".icube")
ASDF = (".asdf",)
HMI_STOKES = tuple(f"{stokes}{tuning}" for stokes in "IQUV" for tuning in range(6))
HMI_PRODUCT = ("field", "inclination", "azimuth", "vlos_mag", "alpha_mag")
_REFUSALS = errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOSPC, errno.EMFILE
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_SEGMENT = re.compile(r"(.*\.|)(\w+)(\.fits(?:\.gz)?)")
# Only JSOC's own names, so that maps of ours are never taken for the product beside them.
_PRODUCT_SEGMENT = re.compile(
    "|".join(HMI_PRODUCT)
    + r"|\w+_err|(confid|info)_map|(conf_)?disambig|conv_flag|chisq|dop_width|eta_0"
    r"|damping|(src_)?continuum|src_grad|magnetogram|bitmap|Dopplergram"
)


def has_ending(path: Path, endings: tuple[str, ...]) -> bool:
    # macOS leaves a hidden "._" twin beside each file that it copies.
    return path.name.lower().endswith(endings) and not path.name.startswith(".")


def is_fits(path: Path) -> bool:
    return has_ending(path, _FITS_ENDINGS)


def is_cube(path: Path) -> bool:
    """By its name, a cube that is not FITS. An `_sp` cube is only another one, transposed."""
    return has_ending(path, NUMPY + HDF5 + LA_PALMA) and not path.stem.endswith("_sp")


def hmi_name(path: Path) -> tuple[str, str, str]:
    """The record, segment and ending of a name such as hmi.S_720s.20160729_000000_TAI.I0.fits."""
    match = _SEGMENT.fullmatch(path.name)
    return (match[1], match[2], match[3]) if match else ("", "", "")


def hmi_product(path: Path) -> dict[str, Path]:
    """Where the segments of an HMI inversion would be, given any file of its record."""
    record, segment, ending = hmi_name(path)
    if not (record.lower().startswith("hmi.") and _PRODUCT_SEGMENT.fullmatch(segment)):
        return {}
    return {name: path.with_name(record + name + ending) for name in HMI_PRODUCT}


def wavelength_files(path: Path) -> list[Path]:
    """Those beside a Hazel2 file."""
    return sorted(file for file in path.parent.iterdir() if has_ending(file, (".wavelength",)))


def companions(files: Sequence[Path]) -> list[Path]:
    """The other files that reading these will use."""
    found: list[Path] = []
    for path in files:
        if has_ending(path, HDF5):
            found += wavelength_files(path)
        elif has_ending(path, ASDF):
            found += filter(is_fits, path.parent.iterdir())
        else:
            found += filter(Path.exists, hmi_product(path).values())
    return sorted(set(found) - set(files))


def data_in(folder: Path) -> list[Path]:
    """A DKIST dataset's index, or else the FITS files, or else the other cubes."""
    files = list(folder.iterdir())
    indices = [path for path in files if has_ending(path, ASDF)]
    # A dataset that was fetched again may keep its index under an older name as well.
    newest = [path for path in indices if path.stem.endswith("_metadata")]
    return newest or indices or list(filter(is_fits, files)) or list(filter(is_cube, files))


def tables_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if has_ending(path, (".txt",))]


def find_tables(paths: Paths, root: Path = Path()) -> list[Path]:
    return find_files(paths, root, tables_in)


def find_files(
    paths: Paths, root: Path = Path(), content_of: Callable[[Path], list[Path]] = data_in
) -> list[Path]:
    """The files that names, globs and folders stand for."""
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        pattern = os.path.expanduser(given)
        path = root / pattern
        if path.is_dir():
            matches = content_of(path)
        elif path.exists():
            matches = [path]
        else:
            matches = [root / match for match in glob.glob(pattern, root_dir=root, recursive=True)]
            matches = [match for match in matches if not match.is_dir()]
        if not matches:
            wanted = "FITS file or other cube" if content_of is data_in else "*.txt table"
            lack = f"holds no {wanted}" if path.is_dir() else "no such file"
            raise InputError(f"{path}: {lack}")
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
    except (tomli.TOMLDecodeError, InputError) as error:
        raise InputError("\n".join(f"{path}: {line}" for line in str(error).split("\n"))) from None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_toml(path: PathLike, content: Model) -> None:
    import tomlkit  # slow to import, and only writers need it

    write_text(path, tomlkit.dumps(content.model_dump(mode="json", exclude_none=True)))
