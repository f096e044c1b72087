"""Bessel functions of real order n and argument x < n. Throughout, r² = n² − x² and D = x d/dx.

Small orders use power series, and large ones Olver's expansion in Airy functions (DLMF 10.20).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from stokestui.kernels.compiling import inline

SMALL = 16  # the order up to which the series keep ten digits
FAR = 11  # the decay beyond which J·Y is given by its asymptotic series
FAR_TERMS = 7
AIRY_SERIES = 5.6  # beyond it, the series of Ai cancels too much
AI_0, AI_SLOPE_0 = 0.3550280538878172, -0.2588194037928068


class Product(NamedTuple):
    """The product P = −πJY, and its derivatives."""

    excess: float  # P − 1/r
    slope: float  # DP
    curvature: float  # D²P


def _far_series() -> np.ndarray:
    """P = Σ T(q)/r^(2k+1), with q = x²/r², from D³P = 4r²(DP − qP).

    It is (k, power of q, derivative).
    """
    q, table, term = (
        Polynomial([0, 1]),
        np.zeros((FAR_TERMS, 3 * FAR_TERMS + 3, 3)),
        Polynomial([1]),
    )
    for k in range(FAR_TERMS):
        for order in range(3):
            table[k, : len(term), order] = term.coef
            term = 2 * q * (1 + q) * term.deriv() + (2 * k + 1) * q * term
        coefficients = [0.0]
        for j, value in enumerate(term.coef[1:-1], 1):
            coefficients.append((value / 8 - (j + k) * coefficients[-1]) / j)
        term = Polynomial(coefficients)
    return table


_FAR = _far_series()


@inline
def decay(n: float, x: float, r: float) -> float:
    """n(artanh ξ − ξ) with ξ = r/n: J falls as exp(−decay)."""
    if r > 0.15 * n:
        return n * math.log((n + r) / x) - r
    square, total = (r / n) ** 2, 0.0
    for k in range(17, 1, -2):
        total = square * (total + 1 / k)
    return r * total


@inline
def _airy(y: float, exponent: float, both: bool) -> tuple[float, float, float, float]:
    """Ai, Ai′ and, if `both`, Bi and Bi′. `exponent` is ⅔y^1.5."""
    ai = ai_slope = bi = bi_slope = 0.0
    if both or y < AIRY_SERIES:
        cube, even, odd = y * y * y, y * y / 6, y * y * y / 12
        f, g, f_slope, g_slope, k = 1.0, 1.0, 0.0, 1.0, 3
        while even > 1e-18 * f_slope:
            f, f_slope, g, g_slope = (
                f + even * y,
                f_slope + k * even,
                g + odd,
                g_slope + (k + 1) * odd,
            )
            k += 3
            even, odd = even * cube / (k * (k - 1)), odd * cube / (k * (k + 1))
        ai, ai_slope = AI_0 * f + AI_SLOPE_0 * y * g, AI_0 * f_slope + AI_SLOPE_0 * g_slope
        bi = math.sqrt(3) * (AI_0 * f - AI_SLOPE_0 * y * g)
        bi_slope = math.sqrt(3) * (AI_0 * f_slope - AI_SLOPE_0 * g_slope)
    if y >= AIRY_SERIES:
        term, plain, sloped = 1.0, 1.0, 1.0
        for k in range(1, 15):
            term *= -(6 * k - 5) * (6 * k - 1) / (72 * k * exponent)
            plain, sloped = plain + term, sloped - term * (6 * k + 1) / (6 * k - 1)
        scale, root = math.exp(-exponent) / (2 * math.sqrt(math.pi)), math.sqrt(math.sqrt(y))
        ai, ai_slope = scale * plain / root, -scale * sloped * root
    return ai, ai_slope, bi, bi_slope


@inline
def _uniform(n: float, r: float, exponent: float, both: bool) -> tuple[float, float, float, float]:
    """J, DJ and, if `both`, Y and DY."""
    y = np.cbrt(1.5 * exponent) ** 2
    ai, ai_slope, bi, bi_slope = _airy(y, exponent, both)
    # The corrections are smooth in ξ, but their terms cancel toward ξ = 0.
    p, t = min(n / r, 30.0), 1 / max(exponent / n, decay(1.0, 1.0, 1 / 30))
    square, root = p * p, np.cbrt(1.5 * n / t)
    u1, u2 = p * (3 - 5 * square) / 24, square * (81 - square * (462 - 385 * square)) / 1152
    v1, v2 = p * (7 * square - 9) / 24, square * (square * (594 - 455 * square) - 135) / 1152
    a = 1 + (u2 - 7 / 72 * t * u1 - 455 / 10368 * t * t) / (n * n)
    b = -(u1 + 5 / 72 * t) / (n * root)
    c = -(v1 - 7 / 72 * t) * root / n
    d = 1 + (v2 + 5 / 72 * t * v1 + 385 / 10368 * t * t) / (n * n)
    scale = math.sqrt(2 * math.sqrt(y) / r)
    j, dj = scale * (a * ai + b * ai_slope), -2 / scale * (c * ai + d * ai_slope)
    return j, dj, -scale * (a * bi + b * bi_slope), 2 / scale * (c * bi + d * bi_slope)


@inline
def _series(n: float, x: float) -> tuple[float, float]:
    term, j, dj, k = 1.0, 1.0, n, 0
    while abs(term) > 1e-15:
        k += 1
        term *= -x * x / (4 * k * (n + k))
        j, dj = j + term, dj + (n + 2 * k) * term
    scale = math.exp(n * math.log(x / 2) - math.lgamma(n + 1))
    return scale * j, scale * dj


@inline
def first_kind(n: float, x: float, r: float, exponent: float) -> tuple[float, float]:
    """J and DJ, given their `decay`."""
    return _series(n, x) if n < SMALL else _uniform(n, r, exponent, False)[:2]


@inline
def _near_product(n: float, x: float, r: float) -> Product:
    """P at a small order, from the series of π J_n J_−n / sin πn, which is P + π cot(πn) J²."""
    offset = n - round(n)
    if abs(offset) < 1e-6 < n - 0.5:  # both have a pole at each integer
        n += 2e-6
        offset, r = n - round(n), math.sqrt((n - x) * (n + x))
    term, k, excess, slope, curvature = 1 / n, 0, -x * x / (n * r * (n + r)), 0.0, 0.0
    while abs(term) > 1e-19 * x * x or k < min(n, 3):
        k += 1
        term *= x * x * (2 * k - 1) / (2 * k * (n - k) * (n + k))
        excess, slope, curvature = excess + term, slope + 2 * k * term, curvature + 4 * k * k * term
    (j, dj), pole = _series(n, x), math.pi / math.tan(math.pi * offset)
    return Product(
        excess - pole * j * j,
        slope - 2 * pole * j * dj,
        curvature - 2 * pole * (dj * dj + r * r * j * j),
    )


@inline
def _far_product(x: float, r: float) -> Product:
    q, power, excess, slope, curvature = (x / r) ** 2, 1 / r, 0.0, 0.0, 0.0
    for k in range(FAR_TERMS):
        plain = once = twice = 0.0
        for j in range(3 * k + 2, 0, -1):
            plain, once = q * (plain + _FAR[k, j, 0]), q * (once + _FAR[k, j, 1])
            twice = q * (twice + _FAR[k, j, 2])
        excess, slope, curvature = (
            excess + power * plain,
            slope + power * once,
            curvature + power * twice,
        )
        if k and power * twice < 1e-9 * curvature:
            break
        power /= r * r
    return Product(excess, slope, curvature)


@inline
def product(x: float, r: float) -> Product:
    n = math.sqrt(x * x + r * r)
    if n < SMALL:
        return _near_product(n, x, r)
    exponent = decay(n, x, r)
    if exponent > FAR:
        return _far_product(x, r)
    j, dj, y, dy = _uniform(n, r, exponent, True)
    return Product(
        -math.pi * j * y - 1 / r,
        -math.pi * (dj * y + j * dy),
        -2 * math.pi * (dj * dy + r * r * j * y),
    )
