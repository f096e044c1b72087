"""The fit of one tile: its start, second tries, flags and errors."""

import numpy as np

from stokestui.maps import components
from stokestui.milne import solver
from stokestui.milne.guess import guess_atmosphere, window_of
from stokestui.milne.physics import COS_GAMMA, FIELDS, PHI, Atmosphere, B, Stokes
from stokestui.milne.stepping import MAX_COS, MIN_FIELD
from stokestui.milne.synthesis import from_rows
from stokestui.milne.zeeman import spectrum_of
from stokestui.observation import Observation, Spectra
from stokestui.quantities import COMPONENTS, FIELD, PARAMETERS, Flag
from stokestui.settings import Bounds

MAX_EVALUATIONS = 60
SLOW = 8  # evaluations; a fit that heads straight for its minimum takes four or five
MIN_LINEAR_SIGNAL = 3  # noise levels in the fitted Q and U; below it, φ is unknown to 10° or more
# Second tries, as factors on the guess's width and η0, with a floor for its field in G.
RESTARTS = ((1.5, 0.4, 0), (0.6, 2.0, 1500))


class Fitter:
    """Fits the tiles of one observation. Any thread may use it."""

    def __init__(self, observation: Observation, bounds: Bounds) -> None:
        lines = list(observation.lines.values())
        self._window = window_of(observation.wavelength, lines)
        self._problem = solver.Problem(
            spectrum=spectrum_of(observation.wavelength, lines, np.float32),
            gain=Stokes(*(1 / observation.noise).astype(np.float32)),
            bounds=_kernel_bounds(bounds),
            splitting=np.float32(max(1e-6, *(abs(line.splitting) for line in lines))),
        )
        # With a row for each field of an Atmosphere: the azimuth has two.
        self._low, self._high = np.insert(self._problem.bounds, PHI, [-np.inf, np.inf], 1)[
            ..., None
        ]
        self._noise_floor = 1 + 3 * np.sqrt(2 / (4 * len(observation.wavelength)))

    def guess(self, spectra: Spectra) -> np.ndarray:
        return guess_atmosphere(spectra.stokes, spectra.continuum, self._window)

    def evaluate(self, spectra: Spectra, atmosphere: np.ndarray) -> np.ndarray:
        """The solution that takes the atmosphere as it is, only within the bounds."""
        solution = self._solve(spectra, spectra.valid, atmosphere, 1)
        solution[solver.CONVERGED] = 1
        return solution

    def fit_around(self, spectra: Spectra, field: np.ndarray) -> np.ndarray:
        """The fields of an Atmosphere, of which the first four are given and the others fitted."""
        start = np.vstack([field, self.guess(spectra)[len(field) :]])
        return self._solve(spectra, spectra.valid, start, MAX_EVALUATIONS, holds_field=True)[
            :FIELDS
        ]

    def fit(self, spectra: Spectra, start: np.ndarray) -> np.ndarray:
        solution = self._solve(spectra, spectra.valid, start, MAX_EVALUATIONS)
        # Real profiles never fit to the noise, so a high χ² alone does not call for another try.
        struggled = (solution[solver.EVALUATIONS] >= SLOW) | self._at_bound(solution)
        for width, eta0, field in RESTARTS:
            poor = struggled & (solution[solver.CHI2] > self._noise_floor)
            again = spectra.valid & (poor | (solution[solver.CONVERGED] == 0))
            if not again.any():
                break
            at = Atmosphere(*start)
            other = at._replace(
                b=np.maximum(at.b, field), width=at.width * width, eta0=at.eta0 * eta0
            )
            second = self._solve(spectra, again, np.array(other), MAX_EVALUATIONS)
            spent = solution[solver.EVALUATIONS, again] + second[solver.EVALUATIONS, again]
            better = again & ~(solution[solver.CHI2] <= second[solver.CHI2])
            solution[:, better] = second[:, better]
            solution[solver.EVALUATIONS, again] = spent
        return solution

    def _solve(
        self,
        spectra: Spectra,
        chosen: np.ndarray,
        start: np.ndarray,
        limit: int,
        holds_field: bool = False,
    ) -> np.ndarray:
        start = np.array(start, np.float32, order="C")
        start[0], start[1] = np.maximum(start[0], MIN_FIELD), start[1].clip(-MAX_COS, MAX_COS)
        solution = np.full((solver.ROWS, len(chosen)), np.nan, np.float32)
        pixels, start = np.flatnonzero(chosen), start.clip(self._low, self._high)
        solver.solve(
            self._problem._replace(holds_field=holds_field),
            spectra.stokes,
            pixels,
            start,
            limit,
            solution,
        )
        return solution

    def _at_bound(self, solution: np.ndarray) -> np.ndarray:
        free = (self._low < self._high)[:, 0]
        rows, low, high = solution[:FIELDS][free], self._low[free], self._high[free]
        margin = 1e-5 * np.maximum(abs(rows), 0.1)
        return ((rows - low < margin) | (high - rows < margin)).any(axis=0)

    def fitted_maps(self, spectra: Spectra, start: np.ndarray) -> dict[str, np.ndarray]:
        solution = self.fit(spectra, start)
        maps = self.maps(spectra, solution)
        return maps | errors(solution, maps, maps["CHI2"])

    def maps(self, spectra: Spectra, solution: np.ndarray) -> dict[str, np.ndarray]:
        """One value for each pixel of every map but the errors."""
        parameters = from_rows(solution)
        field = {name: parameters[name] for name in FIELD}
        flags = (
            (solution[solver.CONVERGED] == 0) * Flag.NOT_CONVERGED.value
            + self._at_bound(solution) * Flag.AT_BOUND.value
            + (solution[solver.AZIMUTH_CURVATURE] < 4 * MIN_LINEAR_SIGNAL**2)
            * Flag.WEAK_AZIMUTH.value
        )
        return (
            field
            | components(*field.values())
            | parameters
            | {
                "CHI2": solution[solver.CHI2],
                **spectra.brightness_maps(),
                "FLAGS": np.where(spectra.valid, flags, Flag.NO_DATA.value).astype(np.int16),
            }
        )


def errors(
    solution: np.ndarray, maps: dict[str, np.ndarray], chi2: np.ndarray
) -> dict[str, np.ndarray]:
    """One standard deviation of each map, widened by √χ² where that is above 1."""
    variance = list(solution[solver.VARIANCES : solver.NEXT])
    b, cos = solution[B], solution[COS_GAMMA]
    sin_squared = np.maximum((1 - cos) * (1 + cos), 1e-6)

    def propagated(by_b: np.ndarray, by_cos: np.ndarray, by_phi: np.ndarray | int) -> np.ndarray:
        own = by_b**2 * variance[B] + by_cos**2 * variance[COS_GAMMA] + by_phi**2 * variance[PHI]
        shared = by_b * (by_cos * solution[solver.B_COS] + by_phi * solution[solver.B_PHI])
        return own + 2 * (shared + by_cos * by_phi * solution[solver.COS_PHI])

    with np.errstate(all="ignore"):
        bx, by = maps["BX"], maps["BY"]
        of_components = [
            propagated(bx / b, -bx * cos / sin_squared, -by),
            propagated(by / b, -by * cos / sin_squared, bx),
            propagated(cos, b, 0),
        ]
        variance[COS_GAMMA] = variance[COS_GAMMA] / sin_squared
        sigma = np.sqrt(abs(np.array(variance + of_components)) * np.maximum(chi2, 1))
    # Past a quarter turn, an angle is simply unknown.
    sigma[[COS_GAMMA, PHI]] = np.minimum(np.degrees(sigma[[COS_GAMMA, PHI]]), 90)
    return {f"{name}_ERR": row for name, row in zip(PARAMETERS + COMPONENTS, sigma, strict=True)}


def _kernel_bounds(bounds: Bounds) -> np.ndarray:
    """(2, 9), in the solver's parameters. A step may pass through B = 0 and through the poles."""
    low_angle, high_angle = bounds.inclination
    cosines = np.cos(np.radians([high_angle, low_angle])).clip(-MAX_COS, MAX_COS)
    if low_angle < high_angle:
        cosines = np.where([high_angle == 180, low_angle == 0], [-np.inf, np.inf], cosines)
    field = np.maximum(bounds.b, MIN_FIELD)
    field[0] = field[0] if bounds.b[0] or not bounds.b[1] else -np.inf
    # The equations divide by these three.
    width, eta0, s1 = np.maximum([bounds.doppler_width, bounds.eta0, bounds.s1], 1e-4)
    rows = (
        field,
        cosines,
        (-np.inf, np.inf),
        bounds.vlos,
        width,
        eta0,
        bounds.damping,
        bounds.s0,
        s1,
    )
    return np.array(rows, np.float32).T.copy()
