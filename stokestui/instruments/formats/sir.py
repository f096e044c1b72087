"""SIR's .per files: one pixel each, and several become a row."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.cube import Cube
from stokestui.instruments.layout import Source, choose_scan, matching
from stokestui.instruments.sir.grids import MILLI
from stokestui.instruments.sir.profiles import Profiles, read_profiles
from stokestui.instruments.sir.referring import Indexed, blends_of, by_index, lines_of
from stokestui.settings.lines import Line

SAME_OFFSET = 0.1  # mÅ


def open_sir(source: Source) -> Cube:
    files = in_numbered_order(source.files)
    choose_scan(path := source.path, 1, source.scan)
    first = read_profiles(path)
    if source.axes:
        raise InputError(f"{path}: has fixed columns, so `axes` does not apply")
    measured = np.zeros(first.stokes.shape, bool)
    for file in files:
        measured |= np.isfinite(_like(first, file, path))
    lines, wavelength = _lines_and_wavelengths(path, first, source)

    # SIR's users pad a spectrum with masked rows, and the ranges of two lines may overlap.
    usable = np.flatnonzero(measured.any(axis=0))
    kept = np.sort(usable[np.unique(wavelength[usable].round(6), return_index=True)[1]])
    lacking = ~measured.any(axis=1, keepdims=True)  # which is handed over as zeros

    def read(span: slice) -> np.ndarray:
        spectra = [np.where(lacking, 0, _like(first, file, path)[:, kept]) for file in files[span]]
        with np.errstate(over="ignore"):
            return np.stack(spectra, axis=-1, dtype=np.float32)[:, :, None]

    return Cube(
        name=str(path) if len(files) == 1 else f"{path} and {len(files) - 1} more",
        instrument="sir",
        shape=(1, len(files)),
        wavelength=wavelength[kept],
        read=read,
        axis=1,
        files=tuple(files),
        lines=tuple(lines),
        line_data=lines,
        continuum=1,
        masks=True,
    )


def in_numbered_order(files: Sequence[Path]) -> list[Path]:
    """Those of a folder or a glob by their numbers, so that 9.per comes before 10.per."""
    if list(files) != sorted(files):
        return list(files)
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _like(first: Profiles, file: Path, path: Path) -> np.ndarray:
    """The spectra of a file, which must have the rows of the first."""
    indices, offsets, stokes = read_profiles(file)
    if (
        not np.array_equal(indices, first.indices)
        or abs(offsets - first.offsets).max() > SAME_OFFSET
    ):
        raise InputError(f"{file}: has other lines or wavelengths than {path.name}")
    return stokes


def _lines_and_wavelengths(
    path: Path, profiles: Profiles, source: Source
) -> tuple[dict[str, Line], np.ndarray]:
    """The lines that the files name, unless the user has, and the wavelengths in Å."""
    indices, given = list(dict.fromkeys(profiles.indices.tolist())), source.lines()
    if given and source.wavelength is not None:
        return dict(given), matching(path, source.wavelength, len(profiles.offsets))
    origins = (
        _origins(path, profiles, indices, given)
        if given
        else lines_of(path, blends_of(path, indices))
    )
    centres = [origins[index].wavelength for index in profiles.indices.tolist()]
    lines = dict(given or {f"LINES:{index}": line for index, line in origins.items()})
    return lines, source.wavelength_or(centres + profiles.offsets / MILLI, str(path))


def _origins(
    path: Path, profiles: Profiles, indices: list[int], given: Mapping[str, Line]
) -> Indexed:
    """The lines from which offsets count: by index, by the files beside, or by their order."""
    numbered, lines = by_index(given), list(given.values())
    if not (others := [index for index in indices if index not in numbered]):
        return numbered
    with suppress(InputError):
        return numbered | lines_of(path, others)
    if len(lines) == len(indices) and not numbered:
        return dict(zip(indices, lines, strict=True))
    low, high = profiles.offsets.min() / MILLI, profiles.offsets.max() / MILLI
    for origin in lines if len(indices) == 1 and not numbered else ():
        if all(low <= line.wavelength - origin.wavelength <= high for line in lines):
            return {indices[0]: origin}
    raise InputError(
        f"{path}: `lines` does not say which line has the index {others[0]}, and no LINES file"
        f" beside it does; name one as FOLDER/LINES:{others[0]}, or one line for each index"
    )
