"""The exact coefficients, with one set of Bessel functions for all points that share s and θ."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.parallel import in_order
from stokestui.kernels.compiling import kernel
from stokestui.settings.synchrotron import LEAST_FARADAY_S, PARAMETERS, check_names, parameters_of
from stokestui.synchrotron.calculation.electrons import normalise, shapes_of
from stokestui.synchrotron.calculation.faraday import add_faraday
from stokestui.synchrotron.calculation.harmonics import Sight, add_harmonics
from stokestui.synchrotron.calculation.scaling import (
    CHARGE,
    LIGHT_SPEED,
    MASS,
    broadcast,
    points_of,
)

LEAST_THETA = 1e-4  # the formulas divide by sin θ
BATCH = 100  # rows in one task


def exact(
    distribution: str,
    *,
    nu: ArrayLike,
    B: ArrayLike,
    n_e: ArrayLike,
    theta: ArrayLike,
    threads: int | None = None,
    **parameters: ArrayLike,
) -> np.ndarray:
    """j_I, α_I, j_Q, α_Q, j_V, α_V, ρ_Q and ρ_V along a last axis, in cgs units.

    nu is in Hz, B in G, n_e in cm⁻³ and theta in radians. "power-law" takes p, "pitchy-power-law"
    p and k, "thermal" theta_e, and "kappa" kappa and width. All broadcast, and NaN gives NaN.
    So does s < 2, for ρ.
    """
    check_names(parameters, parameters_of(distribution))
    flat, shape = broadcast({"nu": nu, "B": B, "n_e": n_e, "theta": theta, **parameters})
    points = points_of(flat)
    wanted = ~(points.empty | np.isnan(sum(points.parameters.values())))
    coefficients = np.full((len(wanted), 8), np.nan)
    chosen = {name: values[wanted] for name, values in points.parameters.items()}
    coefficients[wanted] = unit_coefficients(distribution, chosen, threads)
    return points.scale(coefficients).reshape(*shape, 8)


def unit_coefficients(
    distribution: str, parameters: Mapping[str, np.ndarray], threads: int | None = None
) -> np.ndarray:
    """Coefficients (row, 8) at 1 Hz and 1 cm⁻³, from s, theta and the distribution's parameters."""
    for name, values in parameters.items():
        low, high = PARAMETERS[name].limits
        if (outside := values[(values < low) | (values > high * (1 + 1e-4))]).size:
            raise InputError(f"{name} = {outside[0]:g}: the calculation takes {low:g} to {high:g}")
    order = np.lexsort((parameters["theta"], parameters["s"]))
    s, theta = parameters["s"][order], np.maximum(parameters["theta"][order], LEAST_THETA)
    shapes, coefficients = shapes_of(distribution, parameters)[order], np.empty((len(order), 8))

    def compute(start: int) -> None:
        rows = slice(start, start + BATCH)
        coefficients[order[rows]] = _compute(s[rows], theta[rows], shapes[rows])

    list(in_order(compute, range(0, len(order), BATCH), threads))
    coefficients[parameters["s"] < LEAST_FARADAY_S, 6:] = np.nan
    return coefficients


@kernel
def _compute(s: np.ndarray, theta: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    sums, first = np.zeros((len(s), 8)), 0
    for end in range(1, len(s) + 1):
        if end < len(s) and s[end] == s[first] and theta[end] == theta[first]:
            continue
        sin = math.sin(theta[first])
        sight, own = Sight(s[first], math.cos(theta[first]), sin, s[first] * sin), sums[first:end]
        normalise(shapes[first:end])
        add_harmonics(sight, shapes[first:end], own)
        add_faraday(sight, shapes[first:end], own)
        emission = 4 * math.pi**2 * CHARGE**2 / (LIGHT_SPEED * sight.s0**3 * sin)
        for row in own:
            for c in range(8):
                row[c] *= emission if c in (0, 2, 4) else emission / MASS
        first = end
    return sums
