"""Between coefficients and the smooth, unbounded numbers that a network learns.

Q and V are taken as shares of I, and stretched from the unit disc over the whole plane, so any
numbers map back to a polarisation below 1. The V terms are divided by cos θ. Each number is then
mapped to a logarithmic scale, and has a power law in the inputs taken out, with its bend.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.validation import Model
from stokestui.settings.kinds import Range
from stokestui.settings.synchrotron import MappingName
from stokestui.synchrotron.surrogate.bends import Bend, fit_bent_law

ROUNDING = 1e-3  # by which a table's polarisation may exceed 1
MOST_STRETCH = 1e5
LEAST_ANGLE = 1e-6  # from 0 and from π/2
LEAST_LOG = -690  # a j_I that a double cannot hold stays just above zero
BENT = 0.6  # the rms of e-folds from its power law, above which a number is given a bend
SIGN_WEIGHT = 4  # of a number that changes sign, which is the hardest to learn
NEAR_ZERO = 0.1  # the share of its usual size below which its weight grows no more
EXTRA_FEATURES = 3  # beside the parameters
_PAIRS = ((0, 2, 4), (1, 3, 5))  # I, Q and V, of j and of α
_ODD = [4, 5, 7]


class Input(Model):
    range: Range
    log: bool

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """The values, moved so that the range runs from −1 to 1."""
        return (
            _centred(np.log(values), *np.log(self.range))
            if self.log
            else _centred(values, *self.range)
        )


def _centred(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return (values - (low + high) / 2) * (2 / (high - low) if high > low else 0)


def features_of(inputs: Mapping[str, Input], parameters: Mapping[str, np.ndarray]) -> np.ndarray:
    """(feature, point): two that stretch the lowest harmonics, ln sin θ, and each parameter."""
    s, angles = parameters["s"], (parameters["theta"], inputs["theta"].range)
    sine, limits = (np.sin(np.maximum(theta, LEAST_ANGLE)) for theta in angles)
    low = 4 / np.sqrt(1 + s * sine / 2) - 1, 3 * np.sqrt(inputs["s"].range[0] / s) - 1
    scaled = [own.scaled(parameters[name]) for name, own in inputs.items()]
    return np.array([*low, _centred(np.log(sine), *np.log(limits)), *scaled])


def terms_of(features: np.ndarray) -> np.ndarray:
    """(term, point) of a power law whose exponents vary: the logarithms, their products, and 1."""
    plain = features[EXTRA_FEATURES - 1 :]
    first, second = np.triu_indices(len(plain), 1)
    return np.vstack([plain, plain[first] * plain[second], np.ones_like(plain[:1])])


def unbounded(coefficients: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """The numbers (8, row) of coefficients (row, 8), with NaN for what is not physical."""
    values = coefficients.T.copy()
    with np.errstate(all="ignore"):
        for i, q, v in _PAIRS:
            shares = values[[q, v]] / values[i]
            polarised = np.nansum(np.square(shares), axis=0)
            sound = (values[i] > np.exp(LEAST_LOG)) & (polarised < (1 + ROUNDING) ** 2)
            values[[q, v]] = shares / np.sqrt(np.maximum(1 - polarised, MOST_STRETCH**-2))
            values[[i, q, v]] = np.where(sound, values[[i, q, v]], np.nan)
        values[_ODD] /= np.where(np.cos(theta) > LEAST_ANGLE, np.cos(theta), np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def physical(values: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Turn unbounded numbers (8, point) back into coefficients, in place."""
    values[_ODD] *= np.cos(theta)
    for i, q, v in _PAIRS:
        squares = np.nan_to_num(values[q] * values[q]) + np.nan_to_num(values[v] * values[v])
        # A shade less, so that rounding cannot take the polarisation above 1.
        share = (1 - 1e-12) / np.sqrt(1 + squares)
        values[q], values[v] = values[q] * share * values[i], values[v] * share * values[i]
    return values


class Output(Model):
    """How one of the unbounded numbers is mapped."""

    mapping: MappingName
    reference: tuple[float, ...]  # by term: the logarithm of the size that it is measured in
    bend: Bend | None = None  # of that size
    trend: tuple[float, ...] = ()  # by term

    @classmethod
    def of(
        cls, name: str, values: np.ndarray, terms: np.ndarray, mapping: MappingName | None
    ) -> Self:
        sized = np.isfinite(values) & (values != 0)
        logs = np.log(abs(values[sized]))
        law = np.linalg.lstsq(terms[:, sized].T, logs)[0]
        if mapping is None:
            signs = set(np.sign(values[np.isfinite(values)]).tolist())
            mapping = "log" if signs == {1} else "neg_log" if signs == {-1} else "asinh"
        bend = None
        if mapping == "log_log":  # the depth below a ceiling
            law = np.append(0 * law[:-1], logs.max() + 1)
        elif np.std(logs - law @ terms[:, sized]) > BENT:
            law, bend, _ = fit_bent_law(logs, terms[:, sized])
        output = cls(mapping=mapping, reference=tuple(law), bend=bend, trend=(0,) * len(law))
        mapped = output.to_target(values, terms)
        if not (known := np.isfinite(mapped)).any():
            raise InputError(f"mappings.{name}: {mapping} fits none of its values")
        trend = np.linalg.lstsq(terms[:, known].T, mapped[known])[0]
        return output.model_copy(update={"trend": tuple(trend.tolist())})

    def _log_size(self, terms: np.ndarray) -> np.ndarray:
        law = np.dot(self.reference, terms)
        return law - self.bend.drop(terms) if self.bend else law

    def to_target(self, values: np.ndarray, terms: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            ratio = values / np.exp(self._log_size(terms))
            mapped = {
                "log": lambda: np.log(ratio),
                "neg_log": lambda: np.log(-ratio),
                "log_log": lambda: np.log(-np.log(ratio)),
                "asinh": lambda: np.arcsinh(ratio),
                "direct": lambda: ratio,
            }[self.mapping]()
        return np.where(np.isfinite(mapped), mapped, np.nan) - np.dot(self.trend, terms)

    def weight(self, target: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """What an error in the target counts for: more near a zero, where it is a larger share."""
        if self.mapping != "asinh":
            return np.ones_like(target)
        return SIGN_WEIGHT / np.hypot(np.tanh(target + np.dot(self.trend, terms)), NEAR_ZERO)

    def from_target(self, target: np.ndarray, terms: np.ndarray) -> np.ndarray:
        size, mapped = self._log_size(terms), target + np.dot(self.trend, terms)
        if self.mapping in ("asinh", "direct"):
            return np.exp(size) * (
                np.sinh(mapped.clip(-200, 200)) if self.mapping == "asinh" else mapped
            )
        size += -np.exp(np.minimum(mapped, 10)) if self.mapping == "log_log" else mapped
        values = np.exp(size.clip(LEAST_LOG, 200, out=size), out=size)
        return -values if self.mapping == "neg_log" else values
