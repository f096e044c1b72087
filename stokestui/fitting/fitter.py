"""The fit of one tile: its start, second tries, flags and errors."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import ATMOSPHERES
from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.maps import components, flux_densities
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import FIELD, Flag
from stokestui.fitting.errors import errors, without_polarity
from stokestui.fitting.forward import Forward
from stokestui.fitting.judging import Judge, harmful_bounds
from stokestui.fitting.limits import kernel_bounds, row_bounds, walls_of
from stokestui.fitting.spikes import without_spikes
from stokestui.settings import FitSettings
from stokestui.settings.lines import LIGHT_SPEED
from stokestui.solver import cpu
from stokestui.solver.iteration import Pace, Problem
from stokestui.solver.optics import Optics
from stokestui.solver.solution import (
    AZIMUTH_CURVATURE,
    CHI2,
    CONVERGED,
    COST,
    EVALUATIONS,
    best_rows,
    length_for,
)
from stokestui.solver.stepping import MAX_COS, MIN_FIELD
from stokestui.solver.stokes import Stokes

Images = dict[str, np.ndarray]  # by name, each with one value for each pixel

MAX_EVALUATIONS, BRISK = 60, Pace()
SLOW = 8  # evaluations; a fit that heads straight for its minimum takes four or five
MIN_LINEAR_SIGNAL = 3  # noise levels in the fitted Q and U; below it, φ is unknown to 10° or more
FILLINGS = (0.4, 0.12)  # further starts of a fitted filling factor
KILOGAUSS = 1500  # what an unresolved field is taken to be, at most


class Posed(NamedTuple):
    """What the solver is given for all pixels."""

    problem: Problem
    optics: Optics | None


class Fitter:
    """Fits the tiles of one observation. Any thread may use it.

    `rows` are an atmosphere's, as (row, pixel), and a `solution` is as `solver.solution` has it.
    """

    def __init__(
        self,
        observation: Observation,
        settings: FitSettings,
        on_gpu: bool = False,
        atmosphere: Atmosphere | None = None,
        pace: Pace = BRISK,
    ) -> None:
        self._solver: Callable[..., np.ndarray] = cpu.solve
        if on_gpu:
            from stokestui.solver.gpu import Solver  # numba-cuda is optional

            self._solver = Solver()
        self.atmosphere = atmosphere or ATMOSPHERES[settings.atmosphere]
        self.light = settings.over(observation.instrument.instrument)
        if self.light.stray_light is True:
            # No pixel's stray light has just the mean profile, and I must not bend the field to it.
            noise = np.hypot(observation.noise, [observation.scatter, 0, 0, 0])
            observation = replace(observation, noise=noise)
        self.observation, self.judge = observation, Judge(observation)
        self.forward = Forward(observation, self.atmosphere, self.light)
        if self.light.filling_factor and not hasattr(self.forward.physics, "field_free"):
            raise InputError(f"the {self.atmosphere.name} atmosphere takes no `filling_factor`")
        self._azimuth = settings.fixed.get("azimuth")
        bounds = kernel_bounds(settings, self.light, self.atmosphere.extra_rows)
        free, lines = bounds[0] < bounds[1], observation.lines.values()
        problem = Problem(
            physics=self.forward.physics,
            gain=Stokes(*(1 / observation.noise).astype(np.float32)),
            values=int(np.count_nonzero(observation.weights)),
            bounds=bounds,
            free=free if self.atmosphere.extra_rows else tuple(free.tolist()),
            splitting=np.float32(max(1e-6, *(abs(line.splitting) for line in lines))),
            doppler=np.float32(observation.response.wavelength[0] / LIGHT_SPEED),
            max_evaluations=MAX_EVALUATIONS,
            pace=pace,
        )
        self._posed = Posed(problem, self.forward.optics())
        self._low, self._high = row_bounds(bounds)
        self._walls = walls_of(self._low, self._high)
        self._noise_floor = 1 + 3 * np.sqrt(2 / problem.values)

    def cards(self) -> Cards:
        return {**self.light.cards(), **self.atmosphere.cards()}

    def on_disc(self, spectra: Spectra) -> Spectra:
        """With only those pixels valid that the atmosphere can describe."""
        return spectra

    def guess(self, spectra: Spectra) -> np.ndarray:
        rows, fullest = self.atmosphere.guess(self.observation, spectra), self._high[-1].item()
        return rows if fullest == 1 else concentrated(rows, fullest)

    def prior(
        self, spectra: Spectra, expected: Images, spreads: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """A Gaussian for each pixel about `expected` maps, with standard deviations for some of
        them, in the maps' units. `fit` takes it."""
        rows = self.atmosphere.to_rows(spectra.frame.to_spectra(expected))
        weights = np.zeros_like(rows)
        for index, name in enumerate([*self.atmosphere.names, "FILLING_FACTOR"]):
            weights[index] = 1 / spreads.get(name, np.inf)
        # The solver has cos γ, and φ in radians.
        weights[1:3] = np.degrees(weights[1:3])
        weights[1] /= np.sqrt(np.maximum(1 - rows[1] ** 2, 1e-4))
        prior = np.vstack([rows, weights])
        return np.where(np.isfinite(prior).all(axis=0), prior, np.float32(0))

    def evaluate(self, spectra: Spectra, rows: np.ndarray, times: int = 1) -> np.ndarray:
        """The solution that takes the rows as they are, or after `times` − 1 steps."""
        solution = self._solve(spectra, spectra.valid, rows, limit=times)
        solution[CONVERGED] = 1
        return solution

    def fit_around(self, spectra: Spectra, given: np.ndarray) -> np.ndarray:
        """All the rows, of which the first are given and the others fitted."""
        if len(given) == len(self._low) - 1 and not self._posed.problem.free[-1]:
            return np.vstack([given, np.full_like(given[0], self._low[-1].item())])
        start = np.vstack([given, self.guess(spectra)[len(given) :]])
        return best_rows(self._solve(spectra, spectra.valid, start, held=len(given)))

    def fit(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> np.ndarray:
        """The solution, from the atmosphere's own guess unless a `start` is given."""
        start = self.guess(spectra) if start is None else start
        solution = self._solve(spectra, spectra.valid, start, prior)
        for filling in FILLINGS if self._posed.problem.free[-1] else ():
            # A weak field everywhere and a strong one in part of the pixel are separate minima.
            hidden = (solution[CHI2] > self._noise_floor) | (filling == FILLINGS[0])
            self._try_again(solution, spectra, hidden, concentrated(start, filling), prior)
        # Real profiles never fit to the noise, so a high χ² alone does not call for another try.
        struggled = (solution[EVALUATIONS] >= SLOW) | self._at_bound(solution).any(axis=0)
        for other in self.atmosphere.other_starts(start):
            again = struggled & (solution[CHI2] > self._noise_floor) | (solution[CONVERGED] == 0)
            if not again.any():
                break
            self._try_again(solution, spectra, again, other, prior)
        return solution

    def _try_again(
        self,
        solution: np.ndarray,
        spectra: Spectra,
        chosen: np.ndarray,
        start: np.ndarray,
        prior: np.ndarray | None,
        posed: Posed | None = None,
    ) -> None:
        """Improve the solution of the chosen pixels, where another start does."""
        chosen = chosen & spectra.valid
        second = self._solve(spectra, chosen, start, prior, posed=posed)
        spent = solution[EVALUATIONS, chosen] + second[EVALUATIONS, chosen]
        better = chosen & ~(solution[COST] <= second[COST])
        solution[:, better] = second[:, better]
        solution[EVALUATIONS, chosen] = spent

    def _solve(
        self,
        spectra: Spectra,
        chosen: np.ndarray,
        start: np.ndarray,
        prior: np.ndarray | None = None,
        limit: int = MAX_EVALUATIONS,
        held: int = 0,
        posed: Posed | None = None,
        more: int = 0,
    ) -> np.ndarray:
        """The solution, and so many `more` rows of each pixel's `outcome`."""
        start = np.array(start, np.float32, order="C")
        start[0], start[1] = np.maximum(start[0], MIN_FIELD), start[1].clip(-MAX_COS, MAX_COS)
        if self._azimuth is not None:
            turn = np.radians(2 * spectra.frame.to_spectra_azimuth(self._azimuth))
            start[2], start[3] = np.cos(turn), np.sin(turn)
        np.clip(start, self._low, self._high, out=start)
        given = start if prior is None else np.vstack([start, prior])
        problem, optics = posed or self._posed
        problem = problem._replace(held=held, max_evaluations=limit)
        length = length_for(len(start)) + more
        if chosen.all():
            return self._solver(problem, optics, spectra.measured(), given, length)
        solution = np.full((length, len(chosen)), np.nan, np.float32)
        if (pixels := np.flatnonzero(chosen)).size:
            some = spectra.take(pixels).measured(), given.take(pixels, axis=1)
            solution[:, pixels] = self._solver(problem, optics, *some, length)
        return solution

    def _at_bound(self, solution: np.ndarray) -> np.ndarray:
        """(row, pixel)"""
        rows, (low, high) = best_rows(solution), self._walls
        return (rows < low) | (rows > high)

    def fitted_maps(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> Images:
        """Every map of a fit, with the errors."""

        def fit_some(some: Spectra, pixels: np.ndarray) -> np.ndarray:
            return self.fit(some, prior=None if prior is None else prior.take(pixels, axis=1))

        solution = self.fit(spectra, start, prior)
        return self.finished(*without_spikes(self.forward, spectra, solution, fit_some), prior)

    def finished(self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None) -> Images:
        maps = self.maps(spectra, solution)
        widening = (
            np.ones_like(maps["CHI2"]) if self._posed.problem.pace.noise_chi2 else maps["CHI2"]
        )
        found = errors(solution, maps, widening, spectra.frame.sense)
        return maps | without_polarity(found, maps, self.judge.lacks_circular(spectra))

    def parameters(self, spectra: Spectra, rows: np.ndarray) -> Images:
        """The maps that follow from the rows alone."""
        return self.completed(spectra, self.atmosphere.from_rows(rows), rows[-1])

    def completed(self, spectra: Spectra, seen: Images, filling: np.ndarray) -> Images:
        """An atmosphere that the spectra show, in the maps' frame and with its components."""
        parameters = spectra.frame.to_maps(seen)
        field = {name: parameters[name] for name in FIELD}
        maps = field | components(*field.values()) | parameters
        return maps | flux_densities(maps, filling) if self.light.is_partly_filled else maps

    def maps(self, spectra: Spectra, solution: np.ndarray) -> Images:
        """Every map but the errors."""
        dropped, values = self.judge.dropped(spectra), self._posed.problem.values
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


def concentrated(rows: np.ndarray, filling: float) -> np.ndarray:
    """The rows that give about the same weak signals from another share of the pixel."""
    b, cos_gamma, *between, share = rows
    with np.errstate(all="ignore"):
        gain = share / np.float32(filling)
        bz, bt = b * cos_gamma * gain, b * np.sqrt((1 - cos_gamma**2) * gain)
        strength = np.hypot(bz, bt)
        capped = np.minimum(strength, np.maximum(b, KILOGAUSS))
        return np.array([capped, bz / strength, *between, share / gain])
