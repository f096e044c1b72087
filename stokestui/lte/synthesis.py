"""The spectra of stratified atmospheres that are given on any depths."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from stokestui.atmospheres.lte import work
from stokestui.atmospheres.lte.columns import even_depths, over_quiet_sun, quantities_of, solved
from stokestui.atmospheres.lte.opacity import LONGEST, SHORTEST, require_atomic_data
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.parallel import in_order
from stokestui.base.units import in_unit
from stokestui.kernels.devices import checked_threads
from stokestui.kernels.lanes import WIDTH
from stokestui.lte.given import columns_of
from stokestui.settings.lines import LineChoice, find_lines

BATCH = 4_000_000  # values that one thread works on at a time
MAX_RESPONSES = 2_000_000_000  # values, which take 8 GB
_LOGARITHMIC = "TEMPERATURE", "GAS_PRESSURE"
_ORDER = "B", "INCLINATION", "AZIMUTH", "VLOS", "TEMPERATURE", "VMIC", "GAS_PRESSURE"  # of `work`


class Response(NamedTuple):
    stokes: np.ndarray  # (..., 4, wavelength)
    derivatives: dict[str, np.ndarray]  # by quantity: (..., depth, 4, wavelength)


@checked_keywords
def synthesize(
    atmosphere: Mapping[str, ArrayLike],
    wavelength: ArrayLike,
    lines: LineChoice,
    mu: ArrayLike = 1,
    *,
    threads: int | None = None,
) -> np.ndarray:
    """Stokes spectra (..., 4, wavelength), over the continuum of HSRA at the centre of the disc.

    The atmosphere maps LOG_TAU (depth,), in either order, and TEMPERATURE (K), B (G), INCLINATION,
    AZIMUTH (deg), VLOS and VMIC (km/s) to values that broadcast to (..., depth). Without a
    GAS_PRESSURE (dyn/cm²), that is hydrostatic. Wavelengths are in Å, in air.
    """
    return _computed(atmosphere, wavelength, lines, mu, threads, with_responses=False).stokes


@checked_keywords
def response(
    atmosphere: Mapping[str, ArrayLike],
    wavelength: ArrayLike,
    lines: LineChoice,
    mu: ArrayLike = 1,
    *,
    threads: int | None = None,
) -> Response:
    """The spectra of `synthesize`, and their derivatives by each value of the atmosphere.

    A change of δ at each depth changes the spectra by the sum over depth of δ × derivative. That
    of TEMPERATURE includes the change of the hydrostatic pressure, unless a GAS_PRESSURE is given.
    """
    return _computed(atmosphere, wavelength, lines, mu, threads, with_responses=True)


def _computed(
    atmosphere: Mapping[str, ArrayLike],
    wavelength: ArrayLike,
    lines: LineChoice,
    mu: ArrayLike,
    threads: int | None,
    with_responses: bool,
) -> Response:
    log_tau, values, cosines, shape = columns_of(atmosphere, mu)
    points = np.ravel(in_unit(wavelength, "Angstrom", "wavelength")).astype(float)
    if not (points.size and np.all((points >= SHORTEST) & (points <= LONGEST))):
        raise InputError(f"wavelength must be from {SHORTEST:,} to {LONGEST:,} Å")
    require_atomic_data(chosen := find_lines(lines))
    order = np.argsort(log_tau)
    grid = even_depths(log_tau[order])
    weights = CubicSpline(log_tau[order], np.eye(len(log_tau))[order])(grid)
    medium = over_quiet_sun(grid, points, list(chosen.values()))

    stokes = np.empty((len(cosines), 4, len(points)), np.float32)
    names = [name for name in _ORDER if name in values and with_responses]
    if stokes.size * len(log_tau) * len(names) > MAX_RESPONSES:
        raise InputError("so many response functions would take over 8 GB; ask for fewer pixels")
    derivatives = {
        name: np.empty((len(stokes), len(log_tau), *stokes.shape[1:]), np.float32) for name in names
    }

    def fill(pixels: slice) -> None:
        given = {name: np.array(array[pixels].T, float) for name, array in values.items()}
        lacking = ~np.isfinite(sum(given.values()) + cosines[pixels]).all(axis=0)
        given["AZIMUTH"] = np.unwrap(given["AZIMUTH"], period=180, axis=0)
        on_grid = {
            name: np.exp(weights @ np.log(array)) if name in _LOGARITHMIC else weights @ array
            for name, array in given.items()
        }
        light, responses, _ = solved(medium, quantities_of(on_grid), cosines[pixels], bool(names))
        stokes[pixels] = np.moveaxis(np.where(lacking, np.nan, light), -1, 0)
        slopes = {work.COS_GAMMA: -np.radians(np.sin(np.radians(on_grid["INCLINATION"])))}
        slopes[work.PHI] = np.full_like(on_grid["B"], np.radians(1))
        for index, name in enumerate(names):
            to_grid = weights.T * slopes.get(index, np.ones_like(on_grid["B"])).T[:, None]
            if name in _LOGARITHMIC:
                to_grid /= given[name].T[..., None]
            to_grid[lacking] = np.nan
            by_depth = responses[:, :, index].transpose(3, 1, 2, 0)  # pixel, depth, 4, wavelength
            summed = to_grid.astype(np.float32) @ by_depth.reshape(*by_depth.shape[:2], -1)
            derivatives[name][pixels] = summed.reshape(derivatives[name][pixels].shape)

    count = WIDTH * max(BATCH // (WIDTH * len(grid) * len(points) * (1 + 4 * len(names))), 1)
    batches = [slice(start, start + count) for start in range(0, len(stokes), count)]
    list(in_order(fill, batches, checked_threads(threads)))
    return Response(
        stokes.reshape(*shape, *stokes.shape[1:]),
        {name: array.reshape(*shape, *array.shape[1:]) for name, array in derivatives.items()},
    )
