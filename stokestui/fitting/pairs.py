"""The fit of two components, which are kept where they are justified."""

from functools import partial

import numpy as np

from stokestui.atmospheres.pair import ADDED, PairPhysics
from stokestui.data.observation import Spectra
from stokestui.data.quantities import SECOND, Images
from stokestui.fitting.fitter import Fitter
from stokestui.fitting.limits import row_bounds
from stokestui.fitting.pair_maps import PairMaps, joined, split
from stokestui.fitting.posing import Posed
from stokestui.fitting.shares import as_kilogauss, concentrated
from stokestui.fitting.solving import MAX_EVALUATIONS, keep_better
from stokestui.fitting.stratified.fitter import StratifiedFitter
from stokestui.solver.optics import MOST_SUMS
from stokestui.solver.solution import CHI2, CONVERGED, COST, best_rows, length_for, next_rows
from stokestui.solver.stepping import MAX_COS, MIN_FIELD
from stokestui.solver.stokes import COS_GAMMA, OWN, OWN_ROWS, B, field_in

LEAST_GAIN = 30  # in the sum of squares; noise gives five more parameters as much in 1 of 10,000
SHARES = 0.02, 0.98
SHARE_SPREAD = 0.3  # of the prior, which keeps a component from becoming a sliver
TRIAL = 6  # evaluations of each start
FLOW = 1.5  # km/s between the components of a start


class PairFitter:
    """Any thread may use it. Its `rows` are those of `atmospheres.pair`."""

    def __init__(self, single: Fitter) -> None:
        self.single, self._maps = single, PairMaps(single)
        self._slabs = PairFitter(single.slab) if isinstance(single, StratifiedFitter) else None
        solver, problem, *_ = single.posed
        own = len(problem.free) - 1
        second = problem.bounds[:, :OWN].copy()
        second[:, B] = second[:, B].clip(MIN_FIELD)
        second[:, COS_GAMMA] = second[:, COS_GAMMA].clip(-MAX_COS, MAX_COS)
        share = np.array(SHARES, np.float32)[:, None]
        bounds = np.hstack([problem.bounds[:, :own], second, share, problem.bounds[:, own:]])
        free = np.r_[problem.free[:own], problem.free[:OWN], True, problem.free[own:]]
        physics = PairPhysics(problem.physics, own)
        optics = single.forward.optics(partly_filled=True)
        assert optics is not None
        zeros = (np.float32(0),) * min(len(free) + 1, MOST_SUMS)
        self._posed = Posed(
            solver,
            problem._replace(physics=physics, bounds=bounds, free=free),
            optics._replace(field_free=False, zeros=zeros),
        )
        self._low, self._high = row_bounds(bounds)

    def fitted_maps(self, spectra: Spectra) -> Images:
        one = self.single.fitted(spectra)
        maps = self._maps.of_one(one)
        spectra, pixels = one.spectra, np.flatnonzero(one.spectra.valid)
        some, single = spectra.take(pixels), one.solution.take(pixels, axis=1)
        solution = self.fit(some, best_rows(single))
        noise = 1 if self.single.is_tempered else np.maximum(solution[CHI2], 1)
        gain = (single[COST] - solution[COST]) * self._posed.problem.values / noise
        kept = np.flatnonzero(gain > LEAST_GAIN)
        some, width = some.take(kept), len(self._low)
        rows = _in_order(best_rows(solution).take(kept, axis=1))
        outcome = self._solve(some, some.valid, rows, 1, more=width**2)
        outcome[CONVERGED] = solution[CONVERGED, kept]
        solution, root = np.split(outcome, [length_for(width)])
        for name, values in self._maps.of_two(
            some, solution, root.reshape(width, width, -1)
        ).items():
            maps[name][pixels[kept]] = values
        maps["COMPONENTS"] = np.where(spectra.valid, 1 + (maps[SECOND] > 0), np.float32(np.nan))
        return maps

    def fit(self, spectra: Spectra, single: np.ndarray) -> np.ndarray:
        """The best solution, from several ways to split the rows of a `single` component."""
        trials = [
            self._solve(spectra, spectra.valid, s, TRIAL) for s in self._starts(spectra, single)
        ]
        order = np.argsort([trial[COST] for trial in trials], axis=0)
        starts = np.take_along_axis(np.array([*map(next_rows, trials)]), order[:, None], axis=0)
        solution = self._solve(spectra, spectra.valid, starts[0])
        for start in starts[1:]:
            poor = spectra.valid & ~(solution[CHI2] <= self.single.noise_floor)
            keep_better(solution, self._solve(spectra, poor, start), poor)
        return solution

    def _starts(self, spectra: Spectra, single: np.ndarray) -> list[np.ndarray]:
        is_partial = self.single.light.finds_shares & (single[-1] < 1)
        filled = concentrated(single, 1) if self.single.light.finds_shares else single
        if self._slabs:
            found = self._slabs.fit(spectra, best_rows(self._slabs.single.fitted(spectra).solution))
            first, second, share = split(best_rows(found))
            usual = self.single.expected(spectra)
            assert usual is not None
            # With the gradients that one component had, and without.
            rests = filled[OWN_ROWS:], np.vstack([usual[OWN_ROWS : len(single) - 1], filled[-1]])
            return [joined(np.vstack([first[:OWN_ROWS], rest]), second, share) for rest in rests]
        at, half = field_in(filled), np.full_like(single[-1], 0.5)

        def changed(rows: np.ndarray, **field: np.ndarray) -> np.ndarray:
            return np.vstack([field_in(rows)._replace(**field), filled[OWN_ROWS:]])

        upright = changed(filled, b=1.15 * at.b, cos_gamma=np.tanh(2 * at.cos_gamma))
        starts = [
            joined(upright, changed(filled, b=0.8 * at.b, cos_gamma=cos, vlos=at.vlos + flow), half)
            for cos in (0.2 * at.cos_gamma, -0.5 * at.cos_gamma)
            for flow in (-FLOW, FLOW)
        ]
        strong = np.where(is_partial, single, as_kilogauss(filled))
        return [*starts, joined(changed(strong), changed(filled, b=0.1 * at.b), 1 - strong[-1])]

    def _solve(
        self,
        spectra: Spectra,
        chosen: np.ndarray,
        rows: np.ndarray,
        limit: int = MAX_EVALUATIONS,
        more: int = 0,
    ) -> np.ndarray:
        first, second, share = split(rows)
        admitted = partial(self.single.admitted, spectra)
        start = joined(admitted(first), admitted(second), share)
        prior = np.zeros((2, *start.shape), np.float32)
        if (own := self.single.expected(spectra)) is not None:
            prior[:, : -ADDED - 1] = np.array(np.split(own, 2))[:, :-1]
            prior[1, -ADDED - 2] = 0
        prior[0, -2], prior[1, -3] = 0.5, 1 / SHARE_SPREAD
        given = np.vstack([start.clip(self._low, self._high), *prior])
        return self._posed.but(max_evaluations=limit).solve(spectra, chosen, given, more)


def _in_order(rows: np.ndarray) -> np.ndarray:
    """The first component is the one whose own Bz is the stronger."""
    first, second, share = split(rows)
    is_swapped = abs(second[B] * second[COS_GAMMA]) > abs(first[B] * first[COS_GAMMA])
    return np.where(is_swapped, joined(second, first, 1 - share), rows)
