"""The spectra of atmospheres that are given at every depth of a grid."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from stokestui.atmospheres.lte import hsra
from stokestui.atmospheres.lte.layers import add_pressure_response, balance_weight, fill_layers
from stokestui.atmospheres.lte.medium import Medium, bands_of, medium_of
from stokestui.atmospheres.lte.transfer import emergent_light, fill_responses
from stokestui.atmospheres.lte.work import LN_P, QUANTITIES, RESPONSE, row_length
from stokestui.data.strata import spline_weights
from stokestui.kernels.compiling import kernel
from stokestui.kernels.lanes import WIDTH, as_lanes, load, room_for, store
from stokestui.settings.lines import CATALOGUE, Line
from stokestui.solver.stokes import Stokes

FINE_STEP = 0.05  # in log τ
MOST_STEPS = 1200
ANY_LINE = CATALOGUE["FeI-6302"]  # for what does not depend on the lines


def quantities_of(atmosphere: Mapping[str, np.ndarray]) -> np.ndarray:
    """(quantity, depth, pixel) as `work` has them, from (depth, pixel) in the units of the maps."""
    angles = np.cos(np.radians(atmosphere["INCLINATION"])), np.radians(atmosphere["AZIMUTH"])
    field = atmosphere["B"], *angles, atmosphere["VLOS"]
    pressure = [np.log(atmosphere["GAS_PRESSURE"])] if "GAS_PRESSURE" in atmosphere else []
    gas = np.log(atmosphere["TEMPERATURE"]), atmosphere["VMIC"], *pressure
    return np.array([*field, *gas], np.float32)


def light_of(medium: Medium, quantities: np.ndarray, mu: np.ndarray | float) -> np.ndarray:
    """(4, wavelength, pixel)"""
    return solved(medium, quantities, mu, with_responses=False)[0]


def solved(
    medium: Medium, quantities: np.ndarray, mu: np.ndarray | float, with_responses: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The light, its responses (wavelength, depth, quantity, 4, pixel), and ln P (depth, pixel).

    The pressure is hydrostatic, unless it is among the quantities.
    """
    (_, depths, pixels), points = quantities.shape, len(medium.band)
    light, ln_p = np.empty((4, points, pixels), np.float32), np.empty((depths, pixels), np.float32)
    shape = points if with_responses else 0, depths, QUANTITIES, 4, pixels
    responses, room = np.empty(shape, np.float32), room_for(depths, row_length(medium))
    cosines = np.full(pixels, mu, np.float32)
    _solve(medium, np.ascontiguousarray(quantities), cosines, room, light, responses, ln_p)
    return light, responses, ln_p


def _solve_columns(
    medium: Medium,
    quantities: np.ndarray,
    mu: np.ndarray,
    room: np.ndarray,
    light: np.ndarray,
    responses: np.ndarray,
    ln_p: np.ndarray,
) -> None:
    work, hydrostatic = as_lanes(room, (len(ln_p), row_length(medium))), len(quantities) == LN_P
    for pixel in range(0, len(mu), WIDTH):
        for k in range(len(work)):
            for quantity in range(len(quantities)):
                work[k, quantity] = load(quantities[quantity, k], pixel)
        if hydrostatic:
            balance_weight(medium, work)
        for k in range(len(work)):
            store(ln_p[k], pixel, work[k, LN_P])
        fill_layers(medium, load(mu, pixel), work)
        for w in range(light.shape[1]):
            stokes = emergent_light(medium, w, work, len(responses) > 0)
            for s in range(4):
                store(light[s, w], pixel, stokes[s])
            if len(responses):
                fill_responses(medium, w, work)
                if hydrostatic:
                    add_pressure_response(medium, work)
                for k in range(len(work)):
                    for i in range(4 * QUANTITIES):
                        store(responses[w, k, i // 4, i % 4], pixel, work[k, RESPONSE + i])


_solve = kernel(_solve_columns, Stokes, allocates=False)


def even_depths(log_tau: np.ndarray) -> np.ndarray:
    """A grid that is fine enough for an atmosphere given at these depths, which ascend."""
    steps = np.ceil(np.ptp(log_tau) / min(FINE_STEP, np.diff(log_tau).min()) - 0.01)
    return np.linspace(log_tau[0], log_tau[-1], int(min(steps, MOST_STEPS)) + 1)


def _field_free(log_tau: np.ndarray, temperature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An even grid, and the quantities on it, for temperatures (depth, pixel)."""
    grid = even_depths(log_tau)
    on_grid = np.exp(spline_weights(log_tau, grid) @ np.log(temperature))
    calm = dict.fromkeys(("B", "INCLINATION", "AZIMUTH", "VLOS", "VMIC"), np.zeros_like(on_grid))
    return grid, quantities_of(calm | {"TEMPERATURE": on_grid})


def hydrostatic_pressure(log_tau: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """In dyn/cm², for temperatures (..., depth) at depths that ascend."""
    grid, quantities = _field_free(log_tau, np.reshape(temperature, (-1, len(log_tau))).T)
    medium = medium_of(grid, np.array([ANY_LINE.wavelength]), [ANY_LINE])
    ln_p = solved(medium, quantities, 1, with_responses=False)[2]
    return np.exp(spline_weights(grid, log_tau) @ ln_p).T.reshape(np.shape(temperature))


@lru_cache(256)
def quiet_continuum(wavelength: float, mu: float) -> np.float32:
    """That of HSRA, as it is seen at this μ."""
    grid, quantities = _field_free(hsra.LOG_TAU, hsra.TEMPERATURE[:, None])
    medium = medium_of(grid, np.array([wavelength]), [ANY_LINE])
    return light_of(medium._replace(groups=0 * medium.groups), quantities, mu)[0, 0, 0]


def over_quiet_sun(
    log_tau: np.ndarray, wavelength: np.ndarray, lines: Sequence[Line], mu: float = 1
) -> Medium:
    """A medium whose spectra are over the continuum of HSRA, as it is seen at this μ."""
    medium = medium_of(log_tau, wavelength, lines)
    continuum = [quiet_continuum(middle, mu) for middle in bands_of(wavelength)[0].tolist()]
    return medium._replace(source=1 / np.array(continuum))
