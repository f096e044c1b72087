"""The fit of one tile: its starts, its shares, and its maps with their flags and errors."""

from typing import NamedTuple

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.maps import components, flux_densities
from stokestui.data.observation import Spectra
from stokestui.data.quantities import FIELD, INTRINSIC, SHARE, Flag, Images, stem_of
from stokestui.fitting.errors import errors, without_polarity
from stokestui.fitting.forward import stray_cards
from stokestui.fitting.judging import harmful_bounds
from stokestui.fitting.posing import Posed
from stokestui.fitting.shares import DOUBTED, add_doubt, as_kilogauss, concentrated, widened
from stokestui.fitting.solving import Solving
from stokestui.fitting.spikes import without_spikes
from stokestui.solver.solution import (
    AZIMUTH_CURVATURE,
    CHI2,
    CONVERGED,
    COST,
    EVALUATIONS,
    best_rows,
)

SLOW = 8  # evaluations; a fit that heads straight for its minimum takes four or five
MIN_LINEAR_SIGNAL = 3  # noise levels in the fitted Q and U; below it, φ is unknown to 10° or more
FILLINGS = (0.4, 0.12)  # further starts of a fitted filling factor
RESTLESS = 0.4  # of the misfit that is flagged, above which a share is given further starts


class Fitted(NamedTuple):
    spectra: Spectra  # without their spikes
    solution: np.ndarray
    maps: Images  # with the errors of that solution alone
    doubt: Images  # the variances that an unproved share adds to some of them

    def all_maps(self) -> Images:
        return widened(self.maps, self.doubt)


class Fitter(Solving):
    """Fits the tiles of one observation."""

    def cards(self) -> Cards:
        return {**self.light.cards(), **self.atmosphere.cards(), **stray_cards(self.given.stray)}

    def fit(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> np.ndarray:
        """The solution, from the atmosphere's own guess unless a `start` is given."""
        start = self.guess(spectra) if start is None else start
        solution = self._solve(spectra, spectra.valid, start, prior)
        if self.given.start is not None:  # no one start suits every pixel
            poor = ~(solution[CHI2] <= self.noise_floor)
            self._try_again(solution, spectra, poor, self._own_guess(spectra), prior)
        for filling in FILLINGS if self.posed.problem.free[-1] else ():
            # A weak field everywhere and a strong one in part of the pixel are separate minima.
            hidden = (solution[CHI2] > self.noise_floor) | (filling == FILLINGS[0])
            self._try_again(solution, spectra, hidden, concentrated(start, filling), prior)
        # Real profiles never fit to the noise, so a high χ² alone does not call for another try.
        struggled = (solution[EVALUATIONS] >= SLOW) | self._at_bound(solution).any(axis=0)
        for other in self.atmosphere.other_starts(start):
            again = struggled & (solution[CHI2] > self.noise_floor) | (solution[CONVERGED] == 0)
            if not again.any():
                break
            self._try_again(solution, spectra, again, other, prior)
        return solution

    def fitted(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> Fitted:
        """The whole fit."""
        prior = self.expected(spectra) if prior is None else prior

        def fit_some(some: Spectra, pixels: np.ndarray) -> np.ndarray:
            own = None if prior is None else prior.take(pixels, axis=1)
            return self._fit_with_shares(some, None, own)[0]

        # Shares come first: in a coarse scan, the misfit of a missing one looks like a spike.
        solution, doubt = self._fit_with_shares(spectra, start, prior)
        spectra, solution = without_spikes(self.forward, spectra, solution, fit_some)
        return Fitted(spectra, *self._finished(spectra, solution, prior), doubt)

    def _fit_with_shares(
        self, spectra: Spectra, start: np.ndarray | None, prior: np.ndarray | None
    ) -> tuple[np.ndarray, Images]:
        solution = self.fit(spectra, start, prior)
        return solution, self.with_shares(
            spectra, solution, prior
        ) if self.light.finds_shares else {}

    def fitted_maps(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> Images:
        """Every map of a fit, with the errors."""
        return self.fitted(spectra, start, prior).all_maps()

    def _finished(
        self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None
    ) -> tuple[np.ndarray, Images]:
        return solution, self.described(spectra, solution)

    def pulled(self, spectra: Spectra, start: np.ndarray, prior: np.ndarray) -> Fitted:
        """The fit from rows near their minimum, with a prior whose field is `priors.signals`."""
        posed = self.posed.but(on_signals=True)

        def fit_some(some: Spectra, pixels: np.ndarray) -> np.ndarray:
            given = start.take(pixels, axis=1), prior.take(pixels, axis=1)
            return self._solve(some, some.valid, *given, posed=posed)

        solution = self._solve(spectra, spectra.valid, start, prior, posed=posed)
        spectra, solution = without_spikes(self.forward, spectra, solution, fit_some)
        self._drop_needless(spectra, solution, prior, posed)
        return Fitted(spectra, solution, self.described(spectra, solution), {})

    def with_shares(
        self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None
    ) -> Images:
        """Give the solution a share where it needs one, and only there. Returns the doubt."""
        self._drop_needless(spectra, solution, prior, self.posed)
        pixels = np.flatnonzero(self.shares.worth_trying(spectra, solution))
        guess = self.atmosphere.guess(self.observation, some := spectra.take(pixels))
        starts = [as_kilogauss(guess), *(concentrated(guess, f) for f in self.shares.other_shares)]
        return self._try_share(some, solution, pixels, starts, prior, self.posed)

    def _drop_needless(
        self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None, posed: Posed
    ) -> None:
        if self.light.finds_shares and (needless := self.shares.is_needless(solution)).any():
            start = concentrated(best_rows(solution), 1)
            filled = self._solve(spectra, needless, start, prior, posed=posed)
            solution[:, needless] = filled[:, needless]

    def _try_share(
        self,
        some: Spectra,
        solution: np.ndarray,
        pixels: np.ndarray,
        starts: list[np.ndarray],
        prior: np.ndarray | None,
        posed: Posed,
    ) -> Images:
        """For `some` spectra, which are those of these pixels."""
        doubt = {name: np.zeros(solution.shape[1], np.float32) for name in DOUBTED}
        if not pixels.size:
            return doubt
        filled = solution.take(pixels, axis=1)
        prior = None if prior is None else prior.take(pixels, axis=1)
        to_beat = filled[COST] - self.shares.least_gain(some, filled)
        partial = self._tried(some, starts[0], prior, to_beat, posed.partial, self.shares.trial)
        for start in starts[1:]:
            poor = partial[CHI2] > self.noise_floor
            if not poor.any():
                break
            poor &= self.judge.badness(some, partial)[1] > RESTLESS
            self._try_again(partial, some, poor, start, prior, posed.partial)
        rival = self.shares.decide(some, solution, pixels, partial)
        if rival.pixels.size:
            some = some.take(pixels.searchsorted(rival.pixels))
            own = self._with_errors(some, solution.take(rival.pixels, axis=1))
            add_doubt(doubt, own, self._with_errors(some, rival.solution), rival)
        return doubt

    def described(self, spectra: Spectra, solution: np.ndarray) -> Images:
        """Every map of a solution, with the errors."""
        maps = self.maps(spectra, solution)
        found = self._errors(spectra, solution, maps, maps["CHI2"])
        return maps | without_polarity(found, maps, self.judge.lacks_circular(spectra))

    def _with_errors(self, spectra: Spectra, solution: np.ndarray) -> Images:
        maps = self.parameters(spectra, best_rows(solution))
        return maps | self._errors(spectra, solution, maps, solution[CHI2])

    def _errors(
        self, spectra: Spectra, solution: np.ndarray, maps: Images, chi2: np.ndarray
    ) -> Images:
        widening = np.ones_like(chi2) if self.is_tempered else chi2
        return errors(solution, maps, widening, spectra.frame.sense)

    def parameters(self, spectra: Spectra, rows: np.ndarray) -> Images:
        """The maps that follow from the rows alone."""
        return self.completed(spectra, self.atmosphere.from_rows(rows), rows[-1])

    def completed(self, spectra: Spectra, seen: Images, filling: np.ndarray) -> Images:
        """An atmosphere that the spectra show, in the maps' frame and with its components."""
        parameters = spectra.frame.to_maps(seen)
        if self.light.finds_shares:
            averages = {n: filling * own for n, own in parameters.items() if stem_of(n) == "B"}
            parameters |= {SHARE: filling, INTRINSIC: parameters["B"]} | averages
        field = {name: parameters[name] for name in FIELD}
        maps = field | components(*field.values()) | parameters
        return maps | flux_densities(maps, filling) if self.light.is_partly_filled else maps

    def maps(self, spectra: Spectra, solution: np.ndarray) -> Images:
        """Every map but the errors."""
        dropped, values = self.judge.dropped(spectra), self.posed.problem.values
        chi2 = solution[CHI2] * (values / (values - dropped))
        named = np.r_[: len(self.atmosphere.names) + 1, -1]
        bound = harmful_bounds(solution, self._at_bound(solution)[named], chi2)
        raised = {
            Flag.NOT_CONVERGED: solution[CONVERGED] == 0,
            Flag.AT_BOUND: bound > 0,
            Flag.WEAK_AZIMUTH: solution[AZIMUTH_CURVATURE] < 4 * MIN_LINEAR_SIGNAL**2,
            Flag.POOR_FIT: ~(self.judge.badness(spectra, solution).max(axis=0) <= 1),
        }
        flags = sum(where * np.int16(flag) for flag, where in raised.items())
        return self.parameters(spectra, best_rows(solution)) | {
            "CHI2": chi2,
            **spectra.brightness_maps(),
            "FLAGS": np.where(spectra.valid, flags, np.int16(Flag.NO_DATA)),
            "BOUND": np.where(spectra.valid, bound, np.float32(np.nan)),
            "DROPPED": np.where(spectra.valid, dropped, np.float32(np.nan)),
        }
