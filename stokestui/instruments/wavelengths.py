"""Wavelengths in Å: from the `wavelength` key, or from a file in its own unit."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.base.finding import NUMPY, SIR_GRID, has_ending, is_fits
from stokestui.base.units import factor
from stokestui.base.validation import LARGEST
from stokestui.data.fits.images import Image, first_image, named_image
from stokestui.data.storage import require_memory
from stokestui.instruments.columns import read_columns
from stokestui.instruments.headings import unit_in
from stokestui.instruments.sir.grids import is_grid
from stokestui.instruments.sir.referring import grid_wavelengths
from stokestui.settings.files import FileSettings, Grid, expanded

_NAMES = re.compile(r"wav|lam|wl", re.I)
# Without a unit: no line that is fitted lies below 2500 Å, or above 2500 nm.
LOWEST_ANGSTROMS, LOWEST_NANOMETRES = 2500, 250
METRES = 2.5e-7, 2.5e-5  # the standard's unit for a spectral axis with no CUNIT


def given_wavelengths(settings: FileSettings) -> np.ndarray | None:
    given = settings.wavelength
    if isinstance(given, str):
        return read_wavelengths(expanded(given))
    return None if given is None else np.array(given.values() if isinstance(given, Grid) else given)


def lacking(path: Path, cause: str = "") -> InputError:
    return InputError(f"{path}: has no wavelengths{cause}; give them with the `wavelength` key")


def angstroms(path: Path, values: ArrayLike, unit: object = "") -> np.ndarray:
    grid, unit = np.squeeze(values), str(unit or "").strip()
    if grid.ndim != 1 or grid.dtype.kind not in "fiu" or not grid.size:
        raise InputError(f"{path}: the wavelengths are not a list of numbers: shape {grid.shape}")
    if not np.all(abs(grid := grid.astype(float)) < LARGEST):
        raise InputError(f"{path}: the wavelengths must be finite, with no gaps")
    if not unit and METRES[0] < grid.min() and grid.max() < METRES[1]:
        unit = "m"
    grid *= factor(unit, "Angstrom", f"{path}: the wavelengths")
    if grid.min() < (LOWEST_NANOMETRES if unit else LOWEST_ANGSTROMS):
        kind = "offsets" if grid.min() < LOWEST_NANOMETRES else "nm, but have no unit"
        raise InputError(
            f"{path}: the wavelengths, {grid.min():g} to {grid.max():g}, look like {kind}; give"
            " absolute ones in Å with the `wavelength` key"
        )
    return grid


def read_wavelengths(path: Path) -> np.ndarray:
    if is_fits(path):
        return of_image(named_image(path, "WAVELENGTH") or first_image(path))
    if has_ending(path, (".sav", ".idlsave")):
        from scipy.io import readsav  # slow to import

        with named_errors(path, "it is damaged or not an IDL save file"):
            return among(path, readsav(str(path)))
    if has_ending(path, NUMPY):
        return among(path, load_arrays(path))
    if has_ending(path, SIR_GRID) and is_grid(path):
        return grid_wavelengths(path)
    columns = read_columns(path)
    return angstroms(path, columns.values, columns.unit())


def of_image(image: Image) -> np.ndarray:
    return angstroms(image.path, image.read(dtype=np.float64), image.bunit)


def among(path: Path, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """The only list of numbers, or else the only one that is named like wavelengths."""
    lists = [name for name, values in arrays.items() if np.squeeze(values).ndim == 1]
    chosen = lists if len(lists) == 1 else list(filter(_NAMES.search, lists))
    if len(chosen) != 1:
        raise lacking(path, f" that stand out among its arrays ({', '.join(arrays)})")
    return angstroms(path, arrays[chosen[0]], unit_in(chosen))


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a .npz by name, or the one of a .npy, memory-mapped."""
    with named_errors(path, "it is damaged, cut short, or holds Python objects"):
        if path.suffix.lower() == ".npy":
            return {path.stem: np.lib.format.open_memmap(path, "r")}
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            require_memory(path, sum(member.file_size for member in arrays.zip.infolist()))
            return {name: np.asarray(array) for name, array in arrays.items()}
