"""Spectra with no header: NumPy files, and single profiles in text."""

import re

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.cube import Cube
from stokestui.data.storage import RawArray, Stored
from stokestui.instruments.columns import read_columns
from stokestui.instruments.layout import Source, cube_of, inferred_axes
from stokestui.instruments.wavelengths import among, angstroms, lacking, load_arrays

# "I/Ic" and "Stokes_V" name a column as well as "I" and "V" do. The wavelengths' name gives "".
_COLUMN_NAME = re.compile(r"(?<![A-Z/])(?:([IQUV])(?![A-Z])|wav|lam|wl|λ)", re.I)


def open_numpy(source: Source) -> Cube:
    arrays = load_arrays(path := source.path)
    cubes = [name for name, array in arrays.items() if array.ndim > 1 and 4 in array.shape]
    name = "stokes" if "stokes" in arrays else cubes[0] if len(cubes) == 1 else None
    if name is None or arrays[name].dtype.kind not in "fiu":
        found = ", ".join(f"{name} {array.shape} {array.dtype}" for name, array in arrays.items())
        raise InputError(
            f"{path}: needs one array of numbers with an axis of four Stokes parameters, or one"
            f" named stokes; it holds {found or 'nothing'}"
        )
    array, wavelength = arrays.pop(name), source.wavelength
    if wavelength is None:
        if not arrays:
            raise lacking(path)
        wavelength = among(path, arrays)
    axes = source.axes or inferred_axes(path, array.shape, len(wavelength))
    stored: Stored = array
    if isinstance(array, np.memmap) and array.flags.c_contiguous:
        stored = RawArray(path, array.offset, array.shape, array.dtype)
    return cube_of(path, "generic", stored, axes, wavelength, source.scan)


def open_profile(source: Source) -> Cube:
    columns, wavelength = read_columns(path := source.path), source.wavelength
    width = columns.values.shape[1]
    if width not in (4, 5):
        raise InputError(f"{path}: has {width} columns, where a profile has wavelength, I, Q, U, V")
    order = _stokes_columns(columns.headings, width)
    if wavelength is None:
        if width == 4:
            raise lacking(path, " (it has four columns)")
        wavelength = angstroms(path, np.delete(columns.values, order, axis=1), columns.unit())
    stokes = columns.values[:, order]
    return cube_of(path, "generic", stokes, ("wavelength", "stokes"), wavelength, source.scan)


def _stokes_columns(headings: list[str], width: int) -> list[int]:
    """Where I, Q, U and V are, by the last heading that names them: a row of units may follow."""
    for heading in reversed(headings):
        names = [name.upper() for name in _COLUMN_NAME.findall(heading)]
        if sorted(filter(None, names)) == list("IQUV"):
            if len(names) != width:  # it does not place the wavelengths, so they are first
                names = [""] * (width - 4) + list(filter(None, names))
            return [names.index(name) for name in "IQUV"]
    return list(range(width - 4, width))
