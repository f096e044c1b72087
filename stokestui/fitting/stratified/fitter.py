"""The fit of a stratified atmosphere: from a Milne-Eddington fit, roughly, and then exactly."""

from collections.abc import Mapping

import numpy as np

from stokestui.atmospheres.lte.atmosphere import QUIET_SUN, Lte
from stokestui.atmospheres.lte.physics import MU, VMAC
from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import Flag
from stokestui.data.strata import as_maps, unconstrained_bits
from stokestui.data.viewing import Viewing, viewing_of
from stokestui.fitting.errors import without_polarity
from stokestui.fitting.fitter import FILLINGS, Fitter, Images, Posed, concentrated
from stokestui.fitting.forward import Forward
from stokestui.fitting.spikes import is_suspect
from stokestui.fitting.stratified.choosing import atmosphere_for, for_slab
from stokestui.fitting.stratified.errors import errors_by_depth
from stokestui.fitting.stratified.prior import prior_of, tilted
from stokestui.settings import FitSettings
from stokestui.settings.depths import LEAST_MU
from stokestui.settings.lines import as_card
from stokestui.solver.iteration import Pace
from stokestui.solver.solution import CHI2, CONVERGED, COST, GAIN, best_rows, length_for, next_rows
from stokestui.solver.stokes import OWN_ROWS

PACE = Pace(
    first=np.float32(2e-4),
    least=np.float32(2e-5),
    after_failure=np.float32(2e-3),
    factor=np.float32(4.5),
    on_prior=np.float32(1000),
)
# A gain in the sum of squares that is not worth a step, at most, and for each value.
ENOUGH, ENOUGH_SHARE = 4, 0.01
ROUGHLY = np.float32(1.75)  # times that
LEAST_NOISE = 5e-4  # of I that the fit believes: below it, float32 loses the prior
# A gradient of either sign broadens a line, so these lead to separate minima.
FIRST_TILTS, OTHER_TILTS = {"B": -0.15, "VLOS": -0.8}, {"B": 0.1, "VLOS": 0.8}
TRIAL = 4  # evaluations, after which a second start must promise to be better
# A field is unresolved if a slab in at most this share of the pixel leaves at most so many times
# the χ², after so many evaluations.
UNRESOLVED_SHARE, UNRESOLVED_CHI2, UNRESOLVED_TRIAL = 0.85, 1.1, 8
SKY = 0.3  # of the quiet Sun's continuum
OUT_OF_LTE = "Na I", "Mg I", "Si I", "K I", "Ca II", "Sr I", "Sr II", "Ba II"  # their strong lines


class StratifiedFitter(Fitter):
    atmosphere: Lte

    def __init__(
        self,
        observation: Observation,
        settings: FitSettings,
        on_gpu: bool = False,
        model: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """A `model` to start from has each of `STRATIFIED` at `DEPTHS`."""
        self._model, self._viewing = model, Viewing(None, settings.mu or 1, "given")
        if settings.mu is None:
            frame = observation.whole_cards, observation.whole
            self._viewing = viewing_of(observation.cube.cards, *frame)
        lte = atmosphere_for(observation, settings, model or QUIET_SUN, self._viewing)
        believed = max(1, (LEAST_NOISE * observation.weights[0].max() / observation.noise[0]) ** 2)
        enough = min(ENOUGH, ENOUGH_SHARE * np.count_nonzero(observation.weights))
        pace = PACE._replace(enough=np.float32(enough), noise_chi2=np.float32(believed))
        super().__init__(observation, settings, on_gpu, lte, pace)
        self._noise_floor += believed - 1
        self._slab = Fitter(observation, for_slab(settings), on_gpu)
        partial = FitSettings(filling_factor=True, stray_light=self.light.veil)
        self._partial_slab = Fitter(observation, partial, on_gpu)
        rough = self._rough_forward = Forward(self.observation, lte.rough(), self.light)
        problem = self._posed.problem._replace(
            physics=rough.physics, pace=pace._replace(enough=ROUGHLY * pace.enough)
        )
        self._rough = Posed(problem, rough.optics())

    def cards(self) -> Cards:
        cards, lines = {**super().cards(), "MUFROM": self._viewing.source}, self.observation.lines
        doubtful = [name for name, line in lines.items() if line.ion in OUT_OF_LTE]
        return cards | {"NOTLTE": as_card(doubtful)} if doubtful else cards

    def mu(self, spectra: Spectra) -> np.ndarray:
        return np.full(len(spectra.valid), self._viewing.mu(spectra.place), np.float32)

    def on_disc(self, spectra: Spectra) -> Spectra:
        """Without the dim pixels beyond the limb. Bright ones show that the pointing is off."""
        if self._viewing.pointing is None:
            return spectra
        is_sky = (self.mu(spectra) <= LEAST_MU) & (spectra.continuum < SKY)
        return spectra._replace(valid=spectra.valid & ~is_sky)

    def guess(self, spectra: Spectra) -> np.ndarray:
        if self._model is None:
            return tilted(self.atmosphere, self._from_slab(spectra), {"B": 0})
        expected, maps = self._expected(spectra), Images()
        for name, planes in self._model.items():
            maps |= as_maps(name, np.repeat(planes[:, None], len(spectra.valid), axis=1))
        maps |= {"VMAC": expected[VMAC + 1], "MU": expected[MU + 1]}
        return self.atmosphere.to_rows(spectra.frame.to_spectra(maps))

    def evaluate(self, spectra: Spectra, rows: np.ndarray, times: int = 1) -> np.ndarray:
        solution = self._solve(spectra, spectra.valid, rows, self._expected(spectra), times)
        solution[CONVERGED] = 1
        return solution

    def fit(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> np.ndarray:
        """The rough solution, which `finished` makes exact."""
        if start is None:
            start = tilted(self.atmosphere, self.guess(spectra), {} if self._model else FIRST_TILTS)
        prior = self._expected(spectra) if prior is None else prior
        solution = self._solve(spectra, spectra.valid, start, prior, posed=self._rough)
        if self._model is not None:  # no one model suits every pixel
            poor = self._is_poor(spectra, solution)
            start = self._from_slab(spectra._replace(valid=poor))
            self._try_again(solution, spectra, poor, start, prior, self._rough)
        poor, other = self._is_poor(spectra, solution), tilted(self.atmosphere, start, OTHER_TILTS)
        trial = self._solve(spectra, poor, other, prior, TRIAL, posed=self._rough)
        promised = trial[COST] - trial[GAIN] / self._posed.problem.values
        promising = poor & ~(promised > solution[COST])
        self._try_again(solution, spectra, promising, next_rows(trial), prior, self._rough)
        return solution

    def bounds_of(self, name: str, spectra: Spectra) -> tuple[float, float]:
        """Of a map of the atmosphere at any depth, in the frame of the spectra."""
        if name == "AZIMUTH" and self._azimuth is not None:
            return (held := spectra.frame.to_spectra_azimuth(self._azimuth) % 180), held
        rows = {"VMAC": VMAC + 1, "FILLING_FACTOR": -1}
        if name in rows:
            return self._low[rows[name]].item(), self._high[rows[name]].item()
        return self.atmosphere.bounds.get(name, (-np.inf, np.inf))

    def refined_maps(self, spectra: Spectra, start: np.ndarray) -> Images:
        """The fit from rows that are already near their minimum, such as a network's.

        What the rough spectra lack hardly changes over so short a way. So it is taken out of the
        observed ones, and the rough fit alone is enough.
        """
        start = np.clip(start, self._low, self._high)
        lacking = self.forward.spectra(start) - self._rough_forward.spectra(start)
        mended, prior = spectra._replace(stokes=spectra.stokes - lacking), self._expected(spectra)
        pace = self._posed.problem.pace._replace(first=PACE.least)
        posed = self._rough._replace(problem=self._rough.problem._replace(pace=pace))
        solution, root = self._with_root(mended, start, prior, posed)
        maps = self._all_maps(spectra, solution, root)
        doubted = is_suspect(self.observation, solution) | (solution[CONVERGED] == 0)
        return self.refitted(spectra, maps, doubted)

    def finished(self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None) -> Images:
        prior = self._expected(spectra) if prior is None else prior
        return self._all_maps(spectra, *self._with_root(spectra, next_rows(solution), prior))

    def refitted(self, spectra: Spectra, maps: Images, chosen: np.ndarray) -> Images:
        """The maps, with the chosen pixels fitted afresh."""
        if (pixels := np.flatnonzero(chosen & spectra.valid)).size:
            maps = {name: np.array(values) for name, values in maps.items()}
            for name, values in self.fitted_maps(spectra.take(pixels)).items():
                maps[name][pixels] = values
        return maps

    def _with_root(
        self, spectra: Spectra, start: np.ndarray, prior: np.ndarray, posed: Posed | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A solution, and the root of its covariance as (row, column, pixel)."""
        width = len(self._low)
        outcome = self._solve(spectra, spectra.valid, start, prior, posed=posed, more=width**2)
        solution, root = np.split(outcome, [length_for(width)])
        return solution, root.reshape(width, width, -1)

    def _all_maps(self, spectra: Spectra, solution: np.ndarray, root: np.ndarray) -> Images:
        maps = super().finished(spectra, solution, None)
        by_depth = errors_by_depth(self.atmosphere, root, maps, spectra.frame.sense)
        maps |= without_polarity(by_depth, maps, self.judge.lacks_circular(spectra))
        if not self.light.is_partly_filled:
            maps["FLAGS"] |= self._is_unresolved(spectra, solution) * np.int16(Flag.POOR_FIT)
        if self._viewing.pointing:
            maps["FLAGS"] |= (maps["MU"] <= LEAST_MU) * np.int16(Flag.AT_BOUND)
        return maps | {"UNCONSTRAINED": unconstrained_bits(maps)}

    def _is_unresolved(self, spectra: Spectra, solution: np.ndarray) -> np.ndarray:
        """Gradients mimic a field in part of the pixel, and its flux then comes out wrong."""
        slab, poor = self._partial_slab, spectra._replace(valid=self._is_poor(spectra, solution))
        found = slab.evaluate(poor, concentrated(slab.guess(poor), FILLINGS[0]), UNRESOLVED_TRIAL)
        is_partial = best_rows(found)[-1] < UNRESOLVED_SHARE
        return is_partial & (found[CHI2] < UNRESOLVED_CHI2 * solution[CHI2])

    def _is_poor(self, spectra: Spectra, solution: np.ndarray) -> np.ndarray:
        return spectra.valid & ~(solution[CHI2] <= self._noise_floor)

    def _expected(self, spectra: Spectra) -> np.ndarray:
        """The prior, which also holds μ in place."""
        wavelength = self.observation.wavelength[self.observation.continuum_points].mean()
        seen = np.nan_to_num(spectra.continuum), self.mu(spectra), wavelength
        rows, weights = prior_of(self.atmosphere, *seen, keeps_shapes=self._model is not None)
        return np.vstack([rows.clip(self._low, self._high), weights])

    def _from_slab(self, spectra: Spectra) -> np.ndarray:
        rows, slab = self._expected(spectra)[: len(self._low)], best_rows(self._slab.fit(spectra))
        rows[:OWN_ROWS], rows[-1] = slab[:OWN_ROWS], slab[-1]
        return rows
