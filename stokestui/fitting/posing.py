"""A problem that is ready to be solved for any pixels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from stokestui.data.observation import Spectra
from stokestui.solver.iteration import Problem
from stokestui.solver.optics import Optics
from stokestui.solver.solution import length_for


class Posed(NamedTuple):
    solver: Callable[..., np.ndarray]  # like `cpu.solve`
    problem: Problem
    optics: Optics | None
    # For the pixels that start with a filling factor below 1. The others are spared its cost.
    partial: "Posed | None" = None

    def but(self, **changes: Any) -> "Posed":
        """With other values for some fields of the problem."""
        partial = self.partial and self.partial.but(**changes)
        return self._replace(problem=self.problem._replace(**changes), partial=partial)

    def holding(self, parameters: int) -> "Posed":
        """With so many leading parameters left at their start."""
        free = tuple(is_free and i >= parameters for i, is_free in enumerate(self.problem.free))
        partial = self.partial and self.partial.holding(parameters)
        return self._replace(problem=self.problem._replace(free=free), partial=partial)

    def solve(
        self, spectra: Spectra, chosen: np.ndarray, given: np.ndarray, more: int = 0
    ) -> np.ndarray:
        """The solution, and so many `more` rows of each pixel's `outcome`. NaN unless chosen.

        `given` is the rows to start from, which the two blocks of a prior may follow.
        """
        width = len(self.problem.free) + 1
        length, groups = length_for(width) + more, [(self, chosen)]
        if self.partial and (partly := chosen & (given[width - 1] < 1)).any():
            groups = [(self.partial, partly), (self, chosen & ~partly)]
        if (first := groups[0])[1].all():
            return first[0]._solved(spectra, given, length)
        solution = np.full((length, len(chosen)), np.nan, np.float32)
        for posed, among in groups:
            if (pixels := np.flatnonzero(among)).size:
                some = spectra.take(pixels), given.take(pixels, axis=1)
                solution[:, pixels] = posed._solved(*some, length)
        return solution

    def _solved(self, spectra: Spectra, given: np.ndarray, length: int) -> np.ndarray:
        return self.solver(self.problem, self.optics, spectra.measured(), given, length)
