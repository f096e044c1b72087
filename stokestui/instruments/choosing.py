"""Which wavelengths and lines of a cube are fitted, and with what weight."""

from collections.abc import Sequence

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.cube import Cube, describe_range
from stokestui.settings.instruments import Described, SpectralSettings
from stokestui.settings.lines import CATALOGUE, LIGHT_SPEED, Line, LineChoice, find_lines

MIN_WAVELENGTHS, MAX_WAVELENGTHS = 4, 20_000
MAX_RATIO = 10  # of the longest wavelength to the shortest
LINE_REACH = 15  # km/s from its rest wavelength, within which a line must be seen


def kept_wavelengths(
    cube: Cube, lines: dict[str, Line], settings: SpectralSettings, own: SpectralSettings
) -> np.ndarray:
    """Their indices, ascending in wavelength. Only an instrument's ranges may miss the scan."""
    wavelength = cube.wavelength
    for key in "exclude", "weights":
        for low, high, *_ in getattr(own, key) or ():
            if high < wavelength.min() or low > wavelength.max():
                span = describe_range(wavelength)
                raise InputError(f"{cube.name}: {key} = [{low}, {high}] lies outside {span}")
    excluded = [(low, high, 0) for low, high in settings.exclude or ()]
    kept = weights_of(wavelength, [*(settings.weights or ()), *excluded]).max(axis=0) > 0
    if settings.window:
        kept &= _speed_from(lines, wavelength) <= settings.window
    order = np.argsort(wavelength)
    return order[kept[order]]


def clear_of_others(
    wavelength: np.ndarray, profile: np.ndarray, fitted: dict[str, Line], known: dict[str, Line]
) -> np.ndarray:
    """Which wavelengths are clear of known lines that the spectra show, but that are not fitted.

    Left in, those would bend the fit of their neighbours.
    """
    own, depth = _speed_from(fitted, wavelength), 1 - profile / profile.max()
    clear = np.ones(len(wavelength), bool)
    for name, line in known.items():
        speed = _speed_from({name: line}, wavelength)
        apart = _speed_from(fitted, np.array(line.wavelength)) > LINE_REACH
        if apart and depth[speed < 3].max(initial=0) > 0.05:
            clear &= speed > np.minimum(2 * LINE_REACH, own)
    return clear


def weights_of(wavelength: np.ndarray, ranges: Sequence[Sequence[float]]) -> np.ndarray:
    """(4, wavelength). Where ranges overlap, the last one holds."""
    weights = np.ones((4, len(wavelength)))
    for low, high, *values in ranges:
        weights[:, (wavelength >= low) & (wavelength <= high)] = np.reshape(values, (-1, 1))
    return weights


def _speed_from(lines: dict[str, Line], wavelength: np.ndarray) -> np.ndarray:
    """km/s to the nearest line."""
    shifts = [abs(wavelength / line.wavelength - 1) * LIGHT_SPEED for line in lines.values()]
    return np.min(shifts, axis=0)


def check_grid(cube: Cube) -> None:
    if 0 in cube.shape:
        raise InputError(f"{cube.name}: has no pixels")
    if not MIN_WAVELENGTHS <= (points := len(cube.wavelength)) <= MAX_WAVELENGTHS:
        raise InputError(
            f"{cube.name}: has {points} wavelengths to fit, and it takes {MIN_WAVELENGTHS} to"
            f" {MAX_WAVELENGTHS:,}"
        )
    if not np.isfinite(cube.wavelength).all() or len(np.unique(cube.wavelength)) < points:
        raise InputError(f"{cube.name}: the wavelengths must be finite and all different")
    if cube.wavelength.max() / MAX_RATIO > cube.wavelength.min():
        span = f"{cube.wavelength.min():g} to {cube.wavelength.max():g} Å"
        raise InputError(f"{cube.name}: the wavelengths, {span}, are not those of one spectrum")


def covered_lines(lines: dict[str, Line], wavelength: np.ndarray) -> dict[str, Line]:
    low, high = wavelength.min(), wavelength.max()
    return {name: line for name, line in lines.items() if low <= line.wavelength <= high}


def choose_lines(given: LineChoice | None, cube: Cube, instrument: Described) -> dict[str, Line]:
    """The given lines, or those of the instrument's that the wavelengths cover."""
    wavelength, catalogue = cube.wavelength, CATALOGUE | instrument.lines
    grid = f"{cube.name}: its wavelengths, {describe_range(wavelength)},"
    if given is not None:
        lines = find_lines(given, catalogue)
    elif usual := instrument.usual_lines():
        lines = covered_lines(usual, wavelength) or usual
    else:
        found = ", ".join(covered_lines(catalogue, wavelength)) or "no line of the catalogue"
        raise InputError(f"{grid} cover {found}; a generic cube needs `lines`")
    if missed := [name for name in lines if name not in covered_lines(lines, wavelength)]:
        places = " and ".join(f"{name} at {lines[name].wavelength} Å" for name in missed)
        raise InputError(f"{grid} miss {places}")
    return lines


def check_absorption(cube: Cube, lines: dict[str, Line], profile: np.ndarray) -> None:
    """Refuse a grid that has only continuum where the lines should be."""
    depth, sampled = 1 - profile / profile.max(), _speed_from(lines, cube.wavelength) < LINE_REACH
    # In an umbra, all of a line may lie in σ components on either side of it.
    centred = _speed_from(lines, np.average(cube.wavelength, weights=depth**2 + 1e-20)) < LINE_REACH
    if (
        not sampled.any()
        or depth.max() < 1e-4
        or not (centred or depth[sampled].max() > 0.1 * depth.max())
    ):
        raise InputError(
            f"{cube.name}: the spectra have no line within {LINE_REACH} km/s of"
            f" {' or '.join(lines)}; check the wavelengths, `lines` and `exclude`"
        )
