"""The solver, set up for one observation and one atmosphere."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import ATMOSPHERES
from stokestui.base.errors import InputError
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import Images, defining
from stokestui.fitting.forward import Forward
from stokestui.fitting.given import NOTHING, Given
from stokestui.fitting.judging import Judge
from stokestui.fitting.limits import kernel_bounds, row_bounds, walls_of
from stokestui.fitting.posing import Posed
from stokestui.fitting.shares import Shares, concentrated
from stokestui.settings.fits import FitSettings
from stokestui.settings.lines import LIGHT_SPEED
from stokestui.solver import cpu
from stokestui.solver.iteration import Pace, Problem
from stokestui.solver.solution import CONVERGED, COST, EVALUATIONS, GAIN, best_rows, next_rows
from stokestui.solver.stepping import MAX_COS, MIN_FIELD
from stokestui.solver.stokes import Stokes

MAX_EVALUATIONS, BRISK = 60, Pace()
TRIAL = 4  # evaluations, after which a further start must promise to be worth more


class Solving:
    """Any thread may use it.

    `rows` are an atmosphere's, as (row, pixel), and a `solution` is as `solver.solution` has it.
    """

    def __init__(
        self,
        observation: Observation,
        settings: FitSettings,
        on_gpu: bool = False,
        given: Given = NOTHING,
        atmosphere: Atmosphere | None = None,
        pace: Pace = BRISK,
    ) -> None:
        solver: Callable[..., np.ndarray] = cpu.solve
        if on_gpu:
            from stokestui.solver.gpu import Solver  # numba-cuda is optional

            solver = Solver(math.prod(observation.shape))
        self.atmosphere = atmosphere or ATMOSPHERES[settings.atmosphere]
        self.light = settings.light(
            observation.instrument.instrument, self.atmosphere.can_be_partial
        )
        if self.light.filling_factor and not self.atmosphere.can_be_partial:
            raise InputError(f"the {self.atmosphere.name} atmosphere takes no `filling_factor`")
        if self.light.stray_light is True and given.stray is None:
            # No pixel's stray light has just the mean profile, and I must not bend the field to it.
            scatter = np.reshape([observation.scatter, 0, 0, 0], (4, 1))
            observation = observation.with_noise(np.hypot(observation.noise_by_wavelength, scatter))
        self.observation, self.judge = observation, Judge(observation)
        stray = observation.mean_profile if given.stray is None else given.stray
        self.forward = Forward(
            replace(observation, mean_profile=stray), self.atmosphere, self.light
        )
        held = {key.upper(): value for key, value in settings.fixed_values.items()}
        self.given = given._replace(fixed=held | dict(given.fixed))
        bounds = kernel_bounds(settings, self.light, self.atmosphere.extra_rows)
        free, lines = bounds[0] < bounds[1], observation.lines.values()
        free[[self.atmosphere.names.index(name) for name in self.given.fixed]] = False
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
        self.posed = self._posed_with(Posed(solver, problem, None), self.forward)
        self._low, self._high = row_bounds(bounds)
        self._walls = walls_of(self._low, self._high)
        self.is_tempered = bool(pace.noise_chi2)  # it counts a χ² above 1 as noise
        self.noise_floor = 1 + 3 * np.sqrt(2 / problem.values) + max(pace.noise_chi2 - 1, 0)
        self.shares = Shares(observation, self.noise_floor, self.is_tempered)

    def _posed_with(self, posed: Posed, forward: Forward) -> Posed:
        """The same problem, for the spectra of another model."""
        posed = (posed.partial or posed).but(physics=forward.physics)
        if not self.light.finds_shares:
            return posed._replace(optics=forward.optics())
        free = posed.problem.free
        held = (*free[:-1], False) if isinstance(free, tuple) else np.r_[free[:-1], False]
        partial = posed._replace(optics=forward.optics(partly_filled=True))
        return posed.but(free=held)._replace(optics=forward.optics(), partial=partial)

    def usable(self, spectra: Spectra) -> Spectra:
        """With only those pixels valid that are wanted, and that the atmosphere can describe."""
        return self.given.usable(spectra)

    def guess(self, spectra: Spectra) -> np.ndarray:
        return self.given.started(self.atmosphere, spectra, self._own_guess(spectra))

    def _own_guess(self, spectra: Spectra) -> np.ndarray:
        rows, fullest = self.atmosphere.guess(self.observation, spectra), self._high[-1].item()
        return rows if fullest == 1 else concentrated(rows, fullest)

    def rows_of(self, spectra: Spectra, maps: Images) -> np.ndarray:
        return self.atmosphere.to_rows(spectra.frame.to_spectra(defining(maps)))

    def prior(
        self, spectra: Spectra, expected: Images, spreads: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """A Gaussian for each pixel about `expected` maps, with standard deviations for some of
        them, in the maps' units. `fit` takes it."""
        rows = self.rows_of(spectra, expected)
        weights = np.zeros_like(rows)
        for index, name in enumerate([*self.atmosphere.names, "FILLING_FACTOR"]):
            weights[index] = 1 / spreads.get(name, np.inf)
        # The solver has cos γ, and φ in radians.
        weights[1:3] = np.degrees(weights[1:3])
        weights[1] /= np.sqrt(np.maximum(1 - rows[1] ** 2, 1e-4))
        prior = np.vstack([rows, weights])
        return np.where(np.isfinite(prior).all(axis=0), prior, np.float32(0))

    def expected(self, spectra: Spectra) -> np.ndarray | None:
        """The atmosphere's own prior."""
        return None

    def evaluate(self, spectra: Spectra, rows: np.ndarray, times: int = 1) -> np.ndarray:
        """The solution that takes the rows as they are, or after `times` − 1 steps."""
        solution = self._solve(spectra, spectra.valid, rows, self.expected(spectra), limit=times)
        solution[CONVERGED] = 1
        return solution

    def fit_around(self, spectra: Spectra, given: np.ndarray) -> np.ndarray:
        """All the rows, of which the first are given and the others fitted."""
        if len(given) == len(self._low):
            return given
        if len(given) == len(self._low) - 1 and not self.posed.problem.free[-1]:
            return np.vstack([given, np.full_like(given[0], self._high[-1].item())])
        start = np.vstack([given, self.guess(spectra)[len(given) :]])
        posed = self.posed.holding(len(given) - 1)
        return best_rows(self._solve(spectra, spectra.valid, start, posed=posed))

    def admitted(self, spectra: Spectra, rows: np.ndarray) -> np.ndarray:
        """A copy that has the fixed values, and lies within the bounds."""
        rows = np.array(rows, np.float32, order="C")
        self.given.hold(self.atmosphere, spectra, rows)
        rows[0], rows[1] = np.maximum(rows[0], MIN_FIELD), rows[1].clip(-MAX_COS, MAX_COS)
        return np.clip(rows, self._low, self._high, out=rows)

    def _solve(
        self,
        spectra: Spectra,
        chosen: np.ndarray,
        start: np.ndarray,
        prior: np.ndarray | None = None,
        limit: int = MAX_EVALUATIONS,
        posed: Posed | None = None,
        more: int = 0,
    ) -> np.ndarray:
        """The solution, and so many `more` rows of each pixel's `outcome`."""
        start = self.admitted(spectra, start)
        given = start if prior is None else np.vstack([start, prior])
        return (posed or self.posed).but(max_evaluations=limit).solve(spectra, chosen, given, more)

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
        if (chosen := chosen & spectra.valid).any():
            keep_better(solution, self._solve(spectra, chosen, start, prior, posed=posed), chosen)

    def _tried(
        self,
        spectra: Spectra,
        start: np.ndarray,
        prior: np.ndarray | None,
        to_beat: np.ndarray,
        posed: Posed | None = None,
        first: int = TRIAL,
    ) -> np.ndarray:
        """A solution, finished only where `first` evaluations promise a cost below `to_beat`."""
        trial = self._solve(spectra, spectra.valid, start, prior, first, posed)
        promised = trial[COST] - trial[GAIN] / self.posed.problem.values
        going = (trial[CONVERGED] == 0) & ~(promised > to_beat)
        self._try_again(trial, spectra, going, next_rows(trial), prior, posed)
        return trial

    def _at_bound(self, solution: np.ndarray) -> np.ndarray:
        """(row, pixel)"""
        rows, (low, high) = best_rows(solution), self._walls
        return (rows < low) | (rows > high)


def keep_better(solution: np.ndarray, second: np.ndarray, chosen: np.ndarray) -> None:
    spent = solution[EVALUATIONS, chosen] + second[EVALUATIONS, chosen]
    better = chosen & ~(solution[COST] <= second[COST])
    solution[:, better] = second[:, better]
    solution[EVALUATIONS, chosen] = spent
