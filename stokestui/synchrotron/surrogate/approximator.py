"""What all surrogates share: physical units, and points that are out of range."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.parallel import in_order
from stokestui.settings.synchrotron import check_names
from stokestui.synchrotron.calculation.scaling import broadcast, points_of
from stokestui.synchrotron.surrogate.description import Description

Outside = Literal["nan", "clip", "raise"]
CHUNK = 16_384  # points, whose arrays stay in the cache
SLACK = 1e-6  # of a range's end, since s is found from B by constants that codes round


class Evaluation(NamedTuple):
    coefficients: np.ndarray
    out_of_range: np.ndarray


class Approximator(ABC):
    description: Description

    def __repr__(self) -> str:
        ranges = (
            f"{n} {own.range[0]:.4g} to {own.range[1]:.4g}"
            for n, own in self.description.inputs.items()
        )
        return f"<{type(self).__name__}: {', '.join(ranges)}>"

    @checked_keywords
    def coefficients(
        self,
        *,
        nu: ArrayLike,
        B: ArrayLike,
        n_e: ArrayLike,
        theta: ArrayLike,
        outside: Outside = "nan",
        threads: int | None = None,
        **parameters: ArrayLike,
    ) -> np.ndarray:
        """The eight coefficients (..., 8) in cgs units, in the order of `exact`.

        nu (Hz), B (G), n_e (cm⁻³), theta (rad) and the distribution's parameters all broadcast.
        A point outside the table's ranges is NaN. `outside` may instead "clip" it, or "raise".
        """
        return self.evaluate(
            nu=nu, B=B, n_e=n_e, theta=theta, outside=outside, threads=threads, **parameters
        ).coefficients

    @checked_keywords
    def evaluate(
        self,
        *,
        nu: ArrayLike,
        B: ArrayLike,
        n_e: ArrayLike,
        theta: ArrayLike,
        outside: Outside = "nan",
        threads: int | None = None,
        **parameters: ArrayLike,
    ) -> Evaluation:
        """What `coefficients` gives, with a flag for each point that is out of range."""
        inputs = self.description.inputs
        check_names(parameters, (name for name in inputs if name not in ("s", "theta")))
        if outside not in ("nan", "clip", "raise"):
            raise InputError(f"outside = {outside!r}: choose from nan, clip, raise")
        arrays, shape = broadcast({"nu": nu, "B": B, "n_e": n_e, "theta": theta, **parameters})
        result = Evaluation(np.empty((*shape, 8)), np.zeros(shape, bool))
        coefficients, flags = result.coefficients.reshape(-1, 8), result.out_of_range.reshape(-1)

        def compute(start: int) -> None:
            span = slice(start, start + CHUNK)
            points, kept = points_of({name: a[span] for name, a in arrays.items()}), {}
            for name, own in inputs.items():
                given, (low, high) = points.parameters[name], own.range
                kept[name] = np.fmax(np.fmin(given, high), low)
                beyond = ~((abs(kept[name] - given) <= SLACK * abs(kept[name])) | points.empty)
                if outside == "raise" and beyond.any():
                    raise InputError(
                        f"{name} = {given[beyond][0]:g} is outside {low:g} to {high:g}"
                    )
                flags[span] |= beyond
            unit = self.unit_coefficients(kept)
            unit[flags[span] if outside == "nan" else np.isnan(sum(points.parameters.values()))] = (
                np.nan
            )
            coefficients[span] = points.scale(unit)

        list(in_order(compute, range(0, len(flags), CHUNK), threads))
        return result

    @abstractmethod
    def unit_coefficients(self, parameters: Mapping[str, np.ndarray]) -> np.ndarray:
        """Coefficients (point, 8) at 1 Hz and 1 cm⁻³, of parameters within range."""
