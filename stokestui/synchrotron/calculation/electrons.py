"""Distributions of electrons, all in one form. Momenta are in mc.

f = N γ^−a p^−b exp(−(γ − 1)/T) (1 + (γ − 1)/w)^−κ sin^k(pitch), with ∫f d³p = 1.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stokestui.kernels.compiling import inline

LOG_NORM, A, B, COLDNESS, KAPPA, PER_WIDTH, PITCH = range(7)  # the columns of a row of shapes
CUTOFF = 1e10  # in γ
STEP = 0.3  # of the trapezoid rule in ln p, which is then good to 1e-6


class Momentum(NamedTuple):
    gamma: float
    kinetic: float  # γ − 1
    p_squared: float
    log_gamma: float
    log_p: float
    log_sin: float  # of the pitch angle
    steering: float  # what sin^k adds to Df/f, for k = 1


def shapes_of(distribution: str, given: Mapping[str, np.ndarray]) -> np.ndarray:
    """A row for each distribution, not yet normalised."""
    shapes = np.zeros((len(next(iter(given.values()))), PITCH + 1))
    shapes[:, COLDNESS] = 1 / given["theta_e"] if distribution == "thermal" else 1 / CUTOFF
    if distribution == "kappa":
        shapes[:, KAPPA] = given["kappa"] + 1
        shapes[:, PER_WIDTH] = 1 / (given["kappa"] * given["width"])
    elif "p" in given:  # γ^−p is the number for each unit of γ, and d³p = 4πγp dγ
        shapes[:, A], shapes[:, B], shapes[:, PITCH] = given["p"] + 1, 1, given.get("k", 0)
    return shapes


@inline
def momentum(along: float, across_squared: float, approach: float) -> Momentum:
    """Along and across the field. `approach` is γ(γ cos θ − along) − cos θ, or γp(β cos θ − μ)."""
    p_squared = along * along + across_squared
    gamma, log_p = math.sqrt(1 + p_squared), 0.5 * math.log(p_squared)
    return Momentum(
        gamma,
        p_squared / (1 + gamma),
        p_squared,
        math.log(gamma),
        log_p,
        0.5 * math.log(across_squared) - log_p,
        -along * approach / (p_squared * across_squared),
    )


@inline
def log_density(shape: np.ndarray, at: Momentum) -> float:
    tail = shape[KAPPA] * math.log1p(at.kinetic * shape[PER_WIDTH]) if shape[KAPPA] else 0.0
    powers = shape[PITCH] * at.log_sin - shape[A] * at.log_gamma - shape[B] * at.log_p
    return shape[LOG_NORM] + powers - shape[COLDNESS] * at.kinetic - tail


@inline
def gradient(shape: np.ndarray, at: Momentum) -> float:
    """Df/f, where D = ∂/∂γ + (β cos θ − μ)/(γβ²) ∂/∂μ."""
    tail = shape[KAPPA] * shape[PER_WIDTH] / (1 + at.kinetic * shape[PER_WIDTH])
    powers = shape[A] / at.gamma + shape[B] * at.gamma / at.p_squared
    return shape[PITCH] * at.steering - powers - shape[COLDNESS] - tail


@inline
def slowest(shapes: np.ndarray) -> float:
    """The ln p below which no distribution has electrons that count."""
    coldness = (shapes[:, COLDNESS] + shapes[:, KAPPA] * shapes[:, PER_WIDTH]).max()
    return -9.0 if shapes[0, B] else -3.5 - 0.5 * math.log(max(coldness, 1.0))


@inline
def normalise(shapes: np.ndarray) -> None:
    totals, log_p = np.zeros(len(shapes)), slowest(shapes) - 2
    while log_p < math.log(50 / shapes[:, COLDNESS].min() + 10):
        at = momentum(0.0, math.exp(2 * log_p), 0.0)
        for d in range(len(shapes)):
            totals[d] += math.exp(3 * log_p + log_density(shapes[d], at))
        log_p += STEP
    for d in range(len(shapes)):
        half = shapes[d, PITCH] / 2
        sphere = 2 * math.pi**1.5 * math.gamma(1 + half) / math.gamma(1.5 + half)
        shapes[d, LOG_NORM] -= math.log(sphere * totals[d] * STEP)
