"""From a cube in counts to an observation: recognise it, choose its lines, measure its levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stokestui.errors import InputError
from stokestui.files import Paths, find_files
from stokestui.instruments.levels import Levels, measure
from stokestui.instruments.opening import open_cube
from stokestui.lines import CATALOGUE, LIGHT_SPEED, Line, LineChoice, find_lines
from stokestui.observation import Cube, Observation, describe_range
from stokestui.presets import PRESETS
from stokestui.settings import ReadSettings

MIN_WAVELENGTHS, MAX_WAVELENGTHS = 4, 20_000
LINE_REACH = 15  # km/s from its rest wavelength, within which a line must be seen


def read(path: Paths, lines: LineChoice | None = None, **settings: Any) -> Observation:
    """Open a file, a glob, a folder or a list of files as one observation.

    The settings are the keys of an observation in workspace.toml. Spectra stay on disk.
    """
    checked = ReadSettings.parse(settings)
    return observe(open_cube(find_files(path), checked, checked.instrument), lines, checked)


def from_array(
    stokes: ArrayLike, wavelength: ArrayLike, lines: LineChoice, **settings: Any
) -> Observation:
    """An observation of spectra in memory, shaped as `synthesize` returns them.

    That is (4, wavelength), (pixel, 4, wavelength) or (y, x, 4, wavelength); `axes` gives another
    order for four axes.
    """
    checked = ReadSettings.parse(settings)
    given, grid = np.asarray(stokes), np.asarray(wavelength, float)
    axes = checked.axes or ("y", "x", "stokes", "wavelength")
    padded = given.reshape((1,) * (4 - given.ndim) + given.shape)
    order = [axes.index(name) for name in ("stokes", "wavelength", "y", "x")]
    if padded.ndim != 4 or (counts := padded.transpose(order)).shape[:2] != (4, *grid.shape):
        raise InputError(
            f"spectra of shape {given.shape} are not ({', '.join(axes)}) with 4 Stokes parameters"
            f" and {grid.size} wavelengths; see `axes`"
        )
    axis = int(counts.shape[2] == 1)  # a list of pixels is one row, cut into tiles along it

    def read_span(span: slice) -> np.ndarray:
        return (counts[..., span] if axis else counts[..., span, :]).astype(np.float32, order="C")

    rows, columns = counts.shape[2:]
    cube = Cube("the array", "generic", (rows, columns), grid, read_span, axis)
    return observe(cube, lines, checked)


def observe(cube: Cube, lines: LineChoice | None, settings: ReadSettings) -> Observation:
    _check_grid(cube)
    chosen = choose_lines(
        lines, cube.lines or PRESETS[cube.instrument].lines, cube.wavelength, cube.name
    )
    cube = cube.with_wavelengths(settings.exclude)
    _check_grid(cube)
    # Before the crop, so that a box inside a sunspot keeps the quiet Sun's continuum.
    levels = measure(cube)
    _check_absorption(cube, chosen, levels)
    continuum = settings.continuum or levels.continuum
    if not 0.1 < continuum / levels.continuum < 30:
        raise InputError(
            f"{cube.name}: continuum = {continuum:g} is far from the {levels.continuum:.5g} counts"
            " that the data have"
        )
    noise = levels.noise / continuum
    noise[0] = max(noise[0], PRESETS[cube.instrument].intensity_noise * noise[3])
    return Observation(
        cube=cube.with_pixels(settings.crop, settings.stride),
        lines=chosen,
        continuum=continuum,
        noise=np.array(settings.noise or noise),
        continuum_points=levels.continuum_points,
        mean_profile=levels.mean_profile / continuum,
        frame=cube.shape,
        settings=settings,
    )


def _check_grid(cube: Cube) -> None:
    if 0 in cube.shape:
        raise InputError(f"{cube.name}: has no pixels")
    if not MIN_WAVELENGTHS <= (points := len(cube.wavelength)) <= MAX_WAVELENGTHS:
        raise InputError(
            f"{cube.name}: has {points} wavelengths to fit, and it takes {MIN_WAVELENGTHS} to"
            f" {MAX_WAVELENGTHS:,}"
        )
    if not np.isfinite(cube.wavelength).all() or len(np.unique(cube.wavelength)) < points:
        raise InputError(f"{cube.name}: the wavelengths must be finite and all different")


def covered_lines(lines: dict[str, Line], wavelength: np.ndarray) -> dict[str, Line]:
    low, high = wavelength.min(), wavelength.max()
    return {name: line for name, line in lines.items() if low <= line.wavelength <= high}


def choose_lines(
    given: LineChoice | None, usual: Sequence[str], wavelength: np.ndarray, owner: str
) -> dict[str, Line]:
    """The given lines, or those of the usual ones that the wavelengths cover."""
    grid = f"{owner}: its wavelengths, {describe_range(wavelength)},"
    if given is None and not usual:
        found = ", ".join(covered_lines(CATALOGUE, wavelength)) or "no line of the catalogue"
        raise InputError(f"{grid} cover {found}; a generic cube needs `lines`")
    lines = find_lines(usual if given is None else given)
    if given is None:
        lines = covered_lines(lines, wavelength) or lines
    if missed := [name for name in lines if name not in covered_lines(lines, wavelength)]:
        places = " and ".join(f"{name} at {lines[name].wavelength} Å" for name in missed)
        raise InputError(f"{grid} miss {places}")
    return lines


def _check_absorption(cube: Cube, lines: dict[str, Line], levels: Levels) -> None:
    """Refuse a grid that has only continuum where the lines should be."""

    def near(wavelength: np.ndarray) -> np.ndarray:
        shifts = [abs(wavelength / line.wavelength - 1) * LIGHT_SPEED for line in lines.values()]
        return np.min(shifts, axis=0) < LINE_REACH

    depth, sampled = 1 - levels.mean_profile / levels.mean_profile.max(), near(cube.wavelength)
    # In an umbra, all of a line may lie in σ components on either side of it.
    centred = near(np.average(cube.wavelength, weights=depth**2 + 1e-20))
    if (
        not sampled.any()
        or depth.max() < 1e-4
        or not (centred or depth[sampled].max() > 0.1 * depth.max())
    ):
        raise InputError(
            f"{cube.name}: the spectra have no line within {LINE_REACH} km/s of"
            f" {' or '.join(lines)}; check the wavelengths, `lines` and `exclude`"
        )
