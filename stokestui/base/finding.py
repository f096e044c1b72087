"""Finding input files, by their names alone."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from stokestui.base.controls import referred_by
from stokestui.base.errors import InputError
from stokestui.base.files import Paths
from stokestui.base.segments import hmi_product

WORKSPACE_FILE = "workspace.toml"
_FITS_ENDINGS = tuple(
    f".{kind}{zipped}" for kind in ("fits", "fts", "fit") for zipped in ("", ".gz")
)
NUMPY, HDF5, LA_PALMA = (".npy", ".npz"), (".h5", ".hdf5"), (".fcube", ".icube")
ASDF, SIR_PROFILES, SIR_GRID = (".asdf",), (".per",), (".grid",)
HMI_STOKES = tuple(f"{stokes}{tuning}" for stokes in "IQUV" for tuning in range(6))
_SEGMENT = re.compile(r"(.*\.|)(\w+)(\.fits(?:\.gz)?)")


def has_ending(path: Path, endings: tuple[str, ...]) -> bool:
    # macOS leaves a hidden "._" twin beside each file that it copies.
    return path.name.lower().endswith(endings) and not path.name.startswith(".")


def is_fits(path: Path) -> bool:
    return has_ending(path, _FITS_ENDINGS)


def is_cube(path: Path) -> bool:
    """By its name, a cube that is not FITS. An `_sp` cube is only another one, transposed."""
    is_array = has_ending(path, NUMPY + HDF5 + LA_PALMA) and not path.stem.endswith("_sp")
    return is_array or has_ending(path, SIR_PROFILES)


def hmi_name(path: Path) -> tuple[str, str, str]:
    """The record, segment and ending of a name such as hmi.S_720s.20160729_000000_TAI.I0.fits."""
    match = _SEGMENT.fullmatch(path.name)
    return (match[1], match[2], match[3]) if match else ("", "", "")


def wavelength_files(path: Path) -> list[Path]:
    """Those beside a Hazel2 file."""
    return sorted(file for file in path.parent.iterdir() if has_ending(file, (".wavelength",)))


def companions(files: Sequence[Path]) -> list[Path]:
    """The other files that reading these will use."""
    found: list[Path] = []
    profiles = [path for path in files if has_ending(path, SIR_PROFILES)]
    for path in [*profiles[:1], *(path for path in files if has_ending(path, SIR_GRID))]:
        found += filter(os.path.isfile, chain(*referred_by(path)))
    for path in files:
        if has_ending(path, HDF5):
            found += wavelength_files(path)
        elif has_ending(path, ASDF):
            found += filter(is_fits, path.parent.iterdir())
        elif "_phi-" in path.name:  # its header may name a cavity map
            found += filter(is_fits, path.parent.glob("*[Cc]av*"))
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
    """A compressed table is left out where it has been unpacked."""
    endings = (".txt", ".txt.gz", ".txt.bz2", ".txt.xz")
    found = {path for path in folder.iterdir() if has_ending(path, endings)}
    return [path for path in found if path.with_suffix("") not in found]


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
            matches = [root / match for match in matching(pattern, root)]
            matches = [match for match in matches if not match.is_dir()]
        if not matches:
            wanted = "FITS file or other cube" if content_of is data_in else "*.txt table"
            lack = f"holds no {wanted}" if path.is_dir() else "no such file"
            raise InputError(f"{path}: {lack}")
        found += sorted(matches)
    if not found:
        raise InputError("no file was given")
    return list(dict.fromkeys(found))


def matching(pattern: str, root: Path) -> list[str]:
    """In a workspace, wildcards do not lead into outputs/, or each run would add to its inputs."""
    matches = sorted(glob.glob(pattern, root_dir=root, recursive=True))

    def is_output(path: str) -> bool:
        return f"{os.path.abspath(root / path)}/".startswith(f"{os.path.abspath(root)}/outputs/")

    if is_output(pattern) or not (root / WORKSPACE_FILE).exists():
        return matches
    return [match for match in matches if not is_output(match)]
