"""The spectra of one pixel: .per files."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, write_text
from stokestui.instruments.sir.records import as_text, numbered_rows, records_of
from stokestui.settings.files import expanded

COLUMNS = ("a line's index", "the offset in mÅ", "I", "Q", "U", "V")
MASKED_BELOW, MASK = -0.99, -10  # SIR's manual says -1, and its code also leaves out -1 itself


class Profiles(NamedTuple):
    indices: np.ndarray  # (wavelength,): of the line from which each offset is counted
    offsets: np.ndarray  # mÅ
    stokes: np.ndarray  # (4, wavelength) over the quiet Sun's continuum, with NaN where masked


def read_profiles(path: PathLike) -> Profiles:
    """The columns of a .per file. `stokestui.read` makes an observation of it."""
    file = expanded(str(path))
    table = records_of(file, numbered_rows(file), COLUMNS)
    indices, offsets, stokes = table[:, 0], table[:, 1], table[:, 2:6].T
    if not np.all(abs(table[:, :2]) < 1e9) or np.any(indices != np.round(indices)):
        raise InputError(f"{file}: each row must start with {COLUMNS[0]} and {COLUMNS[1]}")
    return Profiles(indices.astype(int), offsets, np.where(stokes < MASKED_BELOW, np.nan, stokes))


def write_profiles(
    path: PathLike, indices: ArrayLike, offsets: ArrayLike, stokes: ArrayLike
) -> None:
    """Write a .per file from the parts of `Profiles`. One index may stand for every row."""
    places = np.ravel(offsets)
    values: np.ndarray = np.ma.filled(np.ma.asarray(stokes, float), np.nan)
    if values.shape != (4, len(places)) or np.size(indices) not in (1, len(places)):
        raise InputError(
            f"{len(places)} offsets need spectra of shape (4, {len(places)}), and one index or as"
            f" many; these are {values.shape} and {np.size(indices)}"
        )
    masked = np.where(np.isfinite(values), values, MASK)
    table = np.column_stack([np.resize(indices, len(places)), places, *masked])
    write_text(expanded(str(path)), as_text(table, ("6.0f", "11.4f", *["14.7e"] * 4)))
