"""The lines and blends that the indices in SIR's files stand for."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from stokestui.base.controls import referred_by
from stokestui.base.errors import InputError
from stokestui.instruments.sir.grids import read_grid
from stokestui.instruments.sir.lines import read_lines
from stokestui.settings.lines import Line, line_in_file

Found = TypeVar("Found")
Indexed = dict[int, Line]


def blends_of(path: Path, indices: Sequence[int]) -> list[int]:
    """The indices with those of their blends, by the grid file that has them all, if one does."""

    def blended(file: Path) -> list[int] | None:
        regions = {region.indices[0]: region.indices for region in read_grid(file)[::-1]}
        if regions.keys() >= set(indices):
            return list(dict.fromkeys(each for index in indices for each in regions[index]))
        return None

    return _agreed(path, referred_by(path).grids, blended, "its blends") or list(indices)


def lines_of(path: Path, indices: Sequence[int]) -> Indexed:
    """From the LINES file that has them all."""

    def listed(file: Path) -> Indexed | None:
        lines = read_lines(file)
        if lines.keys() | lines.faults >= set(indices):
            return {index: lines[index] for index in indices}
        return None

    files = referred_by(path).lines
    if lines := _agreed(path, files, listed, "its lines"):
        return lines
    wanted = f"line{'s' if indices[1:] else ''} {', '.join(map(str, indices))}"
    lack = f"{_names(files)} cannot supply" if files else "no LINES file beside it has"
    raise InputError(
        f"{path}: needs {wanted}, which {lack}; put its LINES file or a .trol file that names it"
        f" there, or give `lines`, as in FOLDER/LINES:{indices[0]}"
    )


def _agreed(
    path: Path, files: list[Path], read: Callable[[Path], Found | None], what: str
) -> Found | None:
    """What the files say, of those that say anything. One may only seem to be of SIR's."""
    found, faults = {}, []
    for file in files:
        if not os.path.isfile(file):  # which, unlike `is_file`, takes a name of any length
            raise InputError(f"{path}: {what} are in {file}, says a .trol file, and it is missing")
        try:
            found[file] = read(file)
        except InputError as error:
            faults.append(error)
    said = {file: answer for file, answer in found.items() if answer}
    if faults and not said:
        raise faults[0]
    first = next(iter(said.values()), None)
    if any(answer != first for answer in said.values()):
        raise InputError(
            f"{path}: {_names(said)} disagree on {what}; keep only one, name this file in a .trol"
            " file, or give `lines`"
        )
    return first


def _names(files: Iterable[Path]) -> str:
    return " and ".join(file.name for file in files)


def by_index(lines: Mapping[str, Line]) -> Indexed:
    """Those of the user's lines that are named by an index, as LINES:200 or 200."""
    places = ((line_in_file(f"LINES:{name}"), line) for name, line in lines.items())
    return {place[1]: line for place, line in places if place}


def grid_wavelengths(path: Path) -> np.ndarray:
    """Those of a grid file, in Å."""
    regions = read_grid(path)
    lines = lines_of(path, [region.indices[0] for region in regions])
    return np.concatenate([region.wavelength(lines) for region in regions])
