"""Faraday conversion and rotation, as an integral over all electrons (Heyvaerts et al. 2013).

It runs over ln p and t = arsinh(w/s0), where w = s(γ cos θ − p∥).
"""

import math

import numpy as np

from stokestui.kernels.compiling import inline, routine
from stokestui.synchrotron.calculation.bessel import product
from stokestui.synchrotron.calculation.electrons import (
    PITCH,
    STEP,
    gradient,
    log_density,
    momentum,
    slowest,
)
from stokestui.synchrotron.calculation.harmonics import Sight

NEGLIGIBLE = 1e-7  # of all that has been added
_PANEL = np.array(np.polynomial.legendre.leggauss(8)) / 2 + [[0.5], [0]]


@routine
def _add_arc(
    sight: Sight, p: float, low: float, high: float, shapes: np.ndarray, terms: np.ndarray
) -> None:
    """Add ∫ k Df r dt from `low` to `high`. The nodes crowd toward both ends, as a sine's do."""
    gamma, panels = math.sqrt(1 + p * p), int(2 + 0.6 * (high - low))
    isotropic, plain_q, plain_v = not shapes[:, PITCH].any(), 0.0, 0.0
    for panel in range(panels):
        for k in range(_PANEL.shape[1]):
            angle = math.pi * ((panel + _PANEL[0, k]) / panels - 0.5)
            w = sight.s0 * math.sinh((low + high + (high - low) * math.sin(angle)) / 2)
            along, r = gamma * sight.cos - w / sight.s, math.sqrt(w * w + sight.s0**2)
            across_squared = (p - along) * (p + along)
            if across_squared <= 0:
                continue
            excess, slope, curvature = product(sight.s0 * math.sqrt(across_squared), r)
            weight = r * _PANEL[1, k] * math.cos(angle) * math.pi * (high - low) / (2 * panels)
            q, v = weight * (curvature / 2 - (r * r + w * w) * excess), -weight * w * slope
            if isotropic:
                plain_q, plain_v = plain_q + q, plain_v + v
                continue
            at = momentum(along, across_squared, gamma * w / sight.s - sight.cos)
            for d in range(len(shapes)):
                change = math.exp(log_density(shapes[d], at)) * gradient(shapes[d], at)
                terms[d, 0] += q * change
                terms[d, 1] += v * change
    at = momentum(0.0, p * p, 0.0)
    for d in range(len(shapes) if isotropic else 0):
        change = math.exp(log_density(shapes[d], at)) * gradient(shapes[d], at)
        terms[d, 0] += plain_q * change
        terms[d, 1] += plain_v * change


@inline
def add_faraday(sight: Sight, shapes: np.ndarray, sums: np.ndarray) -> None:
    """Add to the last two columns, in the units of the harmonics' sums."""
    terms, gross = np.zeros((len(shapes), 2)), np.zeros((len(shapes), 2))
    log_p, quiet = slowest(shapes), 0
    while quiet < 2 and log_p < 28:
        p = math.exp(log_p)
        gamma = math.sqrt(1 + p * p)
        low = math.asinh((gamma * sight.cos - p) / sight.sin)
        high = math.asinh((gamma * sight.cos + p) / sight.sin)
        terms[:] = 0
        if low < 0:  # an arc that is symmetric about w = 0, so that the errors of k_V cancel too
            _add_arc(sight, p, low, -low, shapes, terms)
        _add_arc(sight, p, abs(low), high, shapes, terms)
        quiet, scale = quiet + 1, STEP * p * p / gamma * sight.s0 * sight.sin / (2 * math.pi)
        for d in range(len(shapes)):
            for c in range(2):
                term = scale * terms[d, c]
                sums[d, 6 + c] += term
                gross[d, c] += abs(term)
                # At right angles to the field, ρ_V is only rounding.
                if abs(term) > NEGLIGIBLE * (gross[d, c] + 1e-6 * gross[d, 0]):
                    quiet = 0
        log_p += STEP
