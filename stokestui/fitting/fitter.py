"""The fit of one tile: its start, second tries, flags and errors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stokestui.atmospheres.milne.guess import guess_atmosphere, window_of
from stokestui.atmospheres.milne.physics import FIELDS, FILLING, Atmosphere, Stokes
from stokestui.atmospheres.zeeman import spectrum_of
from stokestui.data.maps import components, flux_densities
from stokestui.data.observation import Observation, Spectra, is_trusted
from stokestui.data.quantities import FIELD, Flag
from stokestui.fitting.errors import errors, without_polarity
from stokestui.fitting.forward import optics_of
from stokestui.fitting.judging import Judge, harmful_bounds
from stokestui.fitting.limits import field_bounds, kernel_bounds, walls_of
from stokestui.fitting.spikes import without_spikes
from stokestui.fitting.synthesis import from_rows
from stokestui.settings import FitSettings
from stokestui.settings.light import Light
from stokestui.solver import cpu
from stokestui.solver import iteration as solver
from stokestui.solver.stepping import MAX_COS, MIN_FIELD

MAX_EVALUATIONS = 60
SLOW = 8  # evaluations; a fit that heads straight for its minimum takes four or five
MIN_LINEAR_SIGNAL = 3  # noise levels in the fitted Q and U; below it, φ is unknown to 10° or more
# Second tries, as factors on the guess's width and η0, with a floor for its field in G.
RESTARTS = ((1.5, 0.4, 0), (0.6, 2.0, 1500))
FILLINGS = (0.4, 0.12)  # further starts of a fitted filling factor
KILOGAUSS = 1500  # what an unresolved field is taken to be, at most


class Fitter:
    """Fits the tiles of one observation. Any thread may use it."""

    def __init__(
        self, observation: Observation, settings: FitSettings, on_gpu: bool = False
    ) -> None:
        self._solver: Callable[..., np.ndarray] = cpu.solve
        if on_gpu:
            from stokestui.solver.gpu import Solver  # numba-cuda is optional

            self._solver = Solver()
        self.light = settings.over(observation.instrument.instrument)
        if self.light.stray_light is True:
            # No pixel's stray light has just the mean profile, and I must not bend the field to it.
            noise = np.hypot(observation.noise, [observation.scatter, 0, 0, 0])
            observation = replace(observation, noise=noise)
        self.noise, self._observation = observation.noise, observation
        self.judge = Judge(observation)
        lines, weights = list(observation.lines.values()), observation.weights
        self._window = window_of(observation.wavelength, lines, is_trusted(weights).min(axis=0))
        self._optics, self._azimuth = (
            optics_of(observation, self.light),
            settings.fixed.get("azimuth"),
        )
        self._problem = solver.Problem(
            spectrum=spectrum_of(observation.response.wavelength, lines, np.float32),
            gain=Stokes(*(1 / observation.noise).astype(np.float32)),
            max_evaluations=MAX_EVALUATIONS,
            values=int(np.count_nonzero(weights)),
            bounds=kernel_bounds(settings.model_copy(update=self.light.part(Light))),
            splitting=np.float32(max(1e-6, *(abs(line.splitting) for line in lines))),
        )
        self._low, self._high = field_bounds(self._problem.bounds)
        self._walls = walls_of(self._low, self._high)
        self._fillings = self._problem.bounds[:, FILLING].tolist()
        self._noise_floor = 1 + 3 * np.sqrt(2 / self._problem.values)

    def guess(self, spectra: Spectra) -> np.ndarray:
        guess = guess_atmosphere(spectra.stokes, spectra.continuum, self._window)
        return guess if self._fillings[1] == 1 else concentrated(guess, self._fillings[1])

    def evaluate(self, spectra: Spectra, atmosphere: np.ndarray, times: int = 1) -> np.ndarray:
        """The solution that takes the atmosphere as it is, or after `times` − 1 steps."""
        solution = self._solve(spectra, spectra.valid, atmosphere, times)
        solution[solver.CONVERGED] = 1
        return solution

    def fit_around(self, spectra: Spectra, given: np.ndarray) -> np.ndarray:
        """The fields of an Atmosphere, of which the first are given and the others fitted."""
        if len(given) == FIELDS - 1 and self._fillings[0] == self._fillings[1]:
            return np.vstack([given, np.full_like(given[0], self._fillings[0])])
        start = np.vstack([given, self.guess(spectra)[len(given) :]])
        return self._solve(spectra, spectra.valid, start, held=len(given))[:FIELDS]

    def fit(self, spectra: Spectra, start: np.ndarray) -> np.ndarray:
        solution = self._solve(spectra, spectra.valid, start)
        for filling in FILLINGS if self._fillings[0] < self._fillings[1] else ():
            # A weak field everywhere and a strong one in part of the pixel are separate minima.
            hidden = (solution[solver.CHI2] > self._noise_floor) | (filling == FILLINGS[0])
            self._try(spectra, hidden, concentrated(start, filling), solution)
        # Real profiles never fit to the noise, so a high χ² alone does not call for another try.
        struggled = (solution[solver.EVALUATIONS] >= SLOW) | self._at_bound(solution).any(axis=0)
        for width, eta0, field in RESTARTS:
            poor = struggled & (solution[solver.CHI2] > self._noise_floor)
            if (again := poor | (solution[solver.CONVERGED] == 0)).any():
                at = Atmosphere(*start)
                other = at._replace(
                    b=np.maximum(at.b, field), width=at.width * width, eta0=at.eta0 * eta0
                )
                self._try(spectra, again, np.array(other), solution)
        return solution

    def _try(
        self, spectra: Spectra, chosen: np.ndarray, start: np.ndarray, solution: np.ndarray
    ) -> None:
        """Fit some pixels again, and keep what is better."""
        chosen = chosen & spectra.valid
        second = self._solve(spectra, chosen, start)
        spent = solution[solver.EVALUATIONS, chosen] + second[solver.EVALUATIONS, chosen]
        better = chosen & ~(solution[solver.COST] <= second[solver.COST])
        solution[:, better] = second[:, better]
        solution[solver.EVALUATIONS, chosen] = spent

    def _solve(
        self,
        spectra: Spectra,
        chosen: np.ndarray,
        start: np.ndarray,
        limit: int = MAX_EVALUATIONS,
        held: int = 0,
    ) -> np.ndarray:
        start = np.array(start, np.float32, order="C")
        start[0], start[1] = np.maximum(start[0], MIN_FIELD), start[1].clip(-MAX_COS, MAX_COS)
        if self._azimuth is not None:
            turn = np.radians(2 * spectra.frame.to_spectra_azimuth(self._azimuth))
            start[2], start[3] = np.cos(turn), np.sin(turn)
        np.clip(start, self._low, self._high, out=start)
        problem = self._problem._replace(held=held, max_evaluations=limit)
        if chosen.all():
            return self._solver(problem, self._optics, spectra.measured(), start)
        solution = np.full((solver.ROWS, len(chosen)), np.nan, np.float32)
        if (pixels := np.flatnonzero(chosen)).size:
            given = spectra.take(pixels).measured(), start.take(pixels, axis=1)
            solution[:, pixels] = self._solver(problem, self._optics, *given)
        return solution

    def _at_bound(self, solution: np.ndarray) -> np.ndarray:
        """(field, pixel)"""
        low, high = self._walls
        return (solution[:FIELDS] < low) | (solution[:FIELDS] > high)

    def fitted_maps(self, spectra: Spectra, start: np.ndarray) -> dict[str, np.ndarray]:
        spectra, solution = without_spikes(
            self._observation,
            self.light,
            spectra,
            self.fit(spectra, start),
            lambda some: self.fit(some, self.guess(some)),
        )
        maps = self.maps(spectra, solution)
        found = errors(solution, maps, maps["CHI2"], spectra.frame.sense)
        return maps | without_polarity(found, maps, self.judge.lacks_circular(spectra))

    def parameters(self, spectra: Spectra, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The maps that follow from the fields of an Atmosphere."""
        parameters = spectra.frame.to_maps(from_rows(rows))
        field = {name: parameters[name] for name in FIELD}
        maps = field | components(*field.values()) | parameters
        if self.light.is_partly_filled:
            maps |= flux_densities(maps, rows[FIELDS - 1])
        return maps

    def maps(self, spectra: Spectra, solution: np.ndarray) -> dict[str, np.ndarray]:
        """One value for each pixel of every map but the errors."""
        dropped = self.judge.dropped(spectra)
        chi2 = solution[solver.CHI2] * (self._problem.values / (self._problem.values - dropped))
        bound = harmful_bounds(solution, self._at_bound(solution), chi2)
        flags = (
            (solution[solver.CONVERGED] == 0) * Flag.NOT_CONVERGED.value
            + (bound > 0) * Flag.AT_BOUND.value
            + (solution[solver.AZIMUTH_CURVATURE] < 4 * MIN_LINEAR_SIGNAL**2)
            * Flag.WEAK_AZIMUTH.value
            + ~(self.judge.badness(spectra, solution).max(axis=0) <= 1) * Flag.POOR_FIT.value
        )
        return self.parameters(spectra, solution) | {
            "CHI2": chi2,
            **spectra.brightness_maps(),
            "FLAGS": np.where(spectra.valid, flags, Flag.NO_DATA.value).astype(np.int16),
            "BOUND": np.where(spectra.valid, bound, np.float32(np.nan)),
            "DROPPED": np.where(spectra.valid, dropped, np.float32(np.nan)),
        }


def concentrated(rows: np.ndarray, filling: float) -> np.ndarray:
    """The atmosphere that gives about the same weak signals from another share of the pixel."""
    at = Atmosphere(*rows)
    with np.errstate(all="ignore"):
        gain = at.filling / np.float32(filling)
        bz, bt = at.b * at.cos_gamma * gain, at.b * np.sqrt((1 - at.cos_gamma**2) * gain)
        b = np.hypot(bz, bt)
        strength = np.minimum(b, np.maximum(at.b, KILOGAUSS))
        return np.array(at._replace(b=strength, cos_gamma=bz / b, filling=at.filling / gain))
