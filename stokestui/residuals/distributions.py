"""The four laws that residuals are tested against. All are centred on zero."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import lambertw, ndtr, ndtri

from stokestui.base.errors import InputError

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
MAX_S = 4
TABLE = 3000  # knots; more values than this are interpolated


class Law(ABC):
    """A distribution, with the parameters that a fit is free to move as a vector."""

    @abstractmethod
    def pdf(self, x: ArrayLike) -> np.ndarray: ...

    @abstractmethod
    def cdf(self, x: ArrayLike) -> np.ndarray: ...

    @property
    def vector(self) -> np.ndarray:
        """The free parameters: unless a law says otherwise, the logarithms of its fields."""
        return np.log(list(vars(self).values()))

    def moved(self, vector: np.ndarray) -> Self:
        """The law of the same kind that has this vector."""
        return type(self)(*map(math.exp, vector))

    def sf(self, x: ArrayLike) -> np.ndarray:
        return self.cdf(np.negative(x))

    def ppf(self, probability: ArrayLike) -> np.ndarray:
        """Quantiles."""
        q, unit = np.asarray(probability, float), 1 / float(self.pdf(0))
        # A table of normal scores gives the start, and Newton's method on them the last digits.
        grid = unit * np.sinh(np.linspace(0, 45, 181))
        grid = grid[: 2 + np.count_nonzero((self.cdf(-grid) + self.sf(grid))[1:] > 1e-200)]
        grid, score = np.r_[-grid[:0:-1], grid], ndtri(q)
        x = np.interp(score, self._normal_score(grid).clip(-40, 40), grid)
        for _ in range(30):
            reached = self._normal_score(x)
            with np.errstate(all="ignore"):
                step = np.nan_to_num(
                    (score - reached) * normal_pdf(reached) / self.pdf(x), posinf=0, neginf=0
                )
            x = x + step.clip(-(abs(x) + unit) / 8, (abs(x) + unit) / 8)
            if np.all(abs(step) <= 1e-7 * (abs(x) + unit)):
                break
        return np.where(np.isinf(score), score, x)[()]

    def _normal_score(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.less(x, 0), ndtri(self.cdf(x)), -ndtri(self.sf(x)))

    def between(self, edges: np.ndarray) -> np.ndarray:
        """The probability below, between and above ascending edges, exact in both tails."""
        below, above = self.cdf(edges[edges < 0]), self.sf(edges[edges >= 0])
        below, above = np.r_[0, below], np.r_[above, 0]
        return np.r_[np.diff(below), 1 - below[-1] - above[0], -np.diff(above)]


@dataclass(frozen=True)
class Gaussian(Law):
    sigma: float

    def pdf(self, x: ArrayLike) -> np.ndarray:
        return normal_pdf(np.divide(x, self.sigma)) / self.sigma

    def cdf(self, x: ArrayLike) -> np.ndarray:
        return ndtr(np.divide(x, self.sigma))


@dataclass(frozen=True)
class Laplace(Law):
    scale: float

    def pdf(self, x: ArrayLike) -> np.ndarray:
        return np.exp(-np.abs(x) / self.scale) / (2 * self.scale)

    def cdf(self, x: ArrayLike) -> np.ndarray:
        tail = self.scale * self.pdf(x)
        return np.where(np.less(x, 0), tail, 1 - tail)[()]


@dataclass(frozen=True)
class LognormalMixture(Law):
    """x = σ·exp(s·Z1)·Z2 for independent standard normals, so σ is the median scale."""

    sigma: float
    s: float

    def __post_init__(self) -> None:
        if not (0 < self.sigma < math.inf and 0 <= self.s <= MAX_S + 0.01):
            raise InputError(f"sigma must be positive, and s from 0 to {MAX_S}")

    def pdf(self, x: ArrayLike) -> np.ndarray:
        return np.exp(self.logpdf(x))

    def logpdf(self, x: ArrayLike) -> np.ndarray:
        def log_density(
            ratio: np.ndarray, log_scale: np.ndarray, log_weight: np.ndarray
        ) -> np.ndarray:
            terms = log_weight - ratio * ratio / 2 - log_scale - LOG_ROOT_TWO_PI
            largest = terms.max(axis=1)
            return largest + np.log(np.exp(terms - largest[:, None]).sum(axis=1))

        return self._mixed(x, log_density) - math.log(self.sigma)

    def cdf(self, x: ArrayLike) -> np.ndarray:
        def log_tail(ratio: np.ndarray, _: np.ndarray, log_weight: np.ndarray) -> np.ndarray:
            return np.log(ndtr(-ratio) @ np.exp(log_weight) + 5e-324)

        tail = np.exp(self._mixed(x, log_tail))
        return np.where(np.less(x, 0), tail, 1 - tail)[()]

    def rvs(
        self, size: int | tuple[int, ...], seed: int | np.random.Generator | None = None
    ) -> np.ndarray:
        """Random values."""
        random = np.random.default_rng(seed)
        return (
            self.sigma
            * np.exp(self.s * random.standard_normal(size))
            * random.standard_normal(size)
        )

    def std(self) -> float:
        return self.sigma * math.exp(self.s**2)

    @property
    def vector(self) -> np.ndarray:
        # s², because the law changes only to second order in s near 0. At 0 it is held.
        return np.array([math.log(self.sigma), self.s**2][: 2 if self.s else 1])

    def moved(self, vector: np.ndarray) -> Self:
        return type(self)(math.exp(vector[0]), math.sqrt(vector[1]) if len(vector) > 1 else 0)

    def _mixed(self, x: ArrayLike, log_sum: Callable[..., np.ndarray]) -> np.ndarray:
        """`log_sum` of |x| / scale at the nodes, or from a table of it if there are many x."""
        size = np.abs(x) / self.sigma
        finite = np.isfinite(size)
        values, result = size[finite], np.where(np.isnan(size), np.nan, -np.inf)
        z, log_weight = self._nodes(values.max(initial=0))

        def summed(sizes: np.ndarray) -> np.ndarray:
            return log_sum(sizes[:, None] * np.exp(-self.s * z), self.s * z, log_weight)

        if len(values) <= TABLE or len(z) == 1 or not values.any():
            result[finite] = summed(values)
        else:
            core = math.exp(-self.s * (3 + self.s))  # the narrowest scale that shapes the peak
            knots = np.linspace(0, np.arcsinh(values.max() / core), TABLE)
            result[finite] = CubicSpline(knots, summed(core * np.sinh(knots)))(
                np.arcsinh(values / core)
            )
        return result[()]

    def _nodes(self, farthest: float) -> tuple[np.ndarray, np.ndarray]:
        """The trapezoid rule in z, out to the scale that best explains the farthest value."""
        s = self.s
        if s == 0:
            return np.zeros(1), np.zeros(1)
        peak = min(lambertw(2 * min(s * farthest, 1e100) ** 2).real / (2 * s), 100)
        step = min(0.5, 0.15 / s, 0.6 / math.sqrt(1 + 2 * s * peak))
        z = np.arange(-7 - s, max(8, peak + 7), step)
        return z, math.log(step) - z * z / 2 - LOG_ROOT_TWO_PI


@dataclass(frozen=True)
class FiniteMixture(Law):
    weights: np.ndarray
    sigmas: np.ndarray
    means: np.ndarray | None = None  # None holds them at zero

    def standardised(self, x: ArrayLike) -> np.ndarray:
        """The distance of x from each component's mean in its own σ, as (..., component)."""
        return (np.asarray(x)[..., None] - (0 if self.means is None else self.means)) / self.sigmas

    def pdf(self, x: ArrayLike) -> np.ndarray:
        return normal_pdf(self.standardised(x)) @ (self.weights / self.sigmas)

    def cdf(self, x: ArrayLike) -> np.ndarray:
        return ndtr(self.standardised(x)) @ self.weights

    def sf(self, x: ArrayLike) -> np.ndarray:
        return ndtr(-self.standardised(x)) @ self.weights

    @property
    def vector(self) -> np.ndarray:
        odds = np.log(self.weights[1:] / self.weights[0])
        return np.concatenate([np.log(self.sigmas), odds, [] if self.means is None else self.means])

    def moved(self, vector: np.ndarray) -> Self:
        count = len(self.weights)
        sigmas, weights = np.exp(vector[:count]), np.exp([0, *vector[count : 2 * count - 1]])
        return type(self)(
            weights / weights.sum(), sigmas, None if self.means is None else vector[-count:]
        )


def normal_pdf(z: np.ndarray) -> np.ndarray:
    return np.exp(-z * z / 2 - LOG_ROOT_TWO_PI)
