"""Where a coefficient leaves its power law: at a knee to a steeper one, or at a cutoff.

A network's error grows with what it has to learn, so the bend is fitted and taken out first.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from stokestui.base.validation import Model

Shape = Literal["knee", "cutoff"]
FITTED_ROWS = 3000
LEAST_STRENGTH = 1  # a weaker knee turns as far only by being a kink, which is hard to learn
OUTLYING = 0.3  # e-folds from the fit, beyond which a row counts less, as one near a zero does


class Bend(Model):
    shape: Shape
    place: tuple[float, ...]  # by term: a number that passes 0 at the bend
    strength: float

    def drop(self, terms: np.ndarray) -> np.ndarray:
        """The e-folds by which it lies below the power law."""
        return self.strength * _profile(self.shape, np.dot(self.place, terms))


def _profile(shape: Shape, beyond: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(beyond, 10)) if shape == "cutoff" else beyond + np.sqrt(beyond**2 + 1)


class BentLaw(NamedTuple):
    law: np.ndarray  # by term
    bend: Bend
    cost: float


def fit_bent_law(logs: np.ndarray, terms: np.ndarray) -> BentLaw:
    """The power law and the bend that together best fit logarithms (row), on terms (term, row)."""
    rows = np.random.default_rng(0).permutation(len(logs))[:FITTED_ROWS]
    fits = (_fit(shape, logs[rows], terms[:, rows].T) for shape in get_args(Shape))
    return min(fits, key=lambda fit: fit.cost)


def _fit(shape: Shape, logs: np.ndarray, design: np.ndarray) -> BentLaw:
    from scipy.optimize import least_squares  # slow to import, and only training needs it

    def misfit(numbers: np.ndarray) -> np.ndarray:
        law, place = numbers[:-1].reshape(2, -1)
        return design @ law - numbers[-1] * _profile(shape, design @ place) - logs

    # Coefficients fall beyond their bend, so their depth tells which way it lies.
    depth = np.log(logs.max() + 1 - logs)
    place = np.linalg.lstsq(design, depth if shape == "cutoff" else 2 * (depth - depth.mean()))[0]
    law = np.linalg.lstsq(design, logs + LEAST_STRENGTH * _profile(shape, design @ place))[0]
    start = np.concatenate([law, place, [1.1 * LEAST_STRENGTH]])
    least = np.append(np.full(len(start) - 1, -np.inf), LEAST_STRENGTH)
    found = least_squares(
        misfit, start, bounds=(least, np.inf), loss="soft_l1", f_scale=OUTLYING, max_nfev=100
    )
    law, place = found.x[:-1].reshape(2, -1)
    bend = Bend(shape=shape, place=tuple(place.tolist()), strength=float(found.x[-1]))
    return BentLaw(law, bend, found.cost)
