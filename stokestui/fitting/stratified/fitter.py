"""The fit of a stratified atmosphere: from a Milne-Eddington fit, roughly, and then exactly."""

from collections.abc import Mapping

import numpy as np

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.lte.atmosphere import QUIET_SUN, Lte
from stokestui.atmospheres.lte.physics import MU, VMAC
from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import OWN_TO_EACH, SHARE, Flag, Images
from stokestui.data.strata import as_maps, is_stratified, unconstrained_bits
from stokestui.data.viewing import Viewing, viewing_of
from stokestui.fitting.errors import without_polarity
from stokestui.fitting.fitter import Fitted, Fitter
from stokestui.fitting.given import NOTHING, Given
from stokestui.fitting.posing import Posed
from stokestui.fitting.shares import as_kilogauss, widened
from stokestui.fitting.solving import keep_better
from stokestui.fitting.spikes import is_suspect
from stokestui.fitting.stratified.choosing import atmosphere_for, for_slab
from stokestui.fitting.stratified.errors import errors_by_depth
from stokestui.fitting.stratified.prior import prior_of, tilted
from stokestui.settings.depths import LEAST_MU
from stokestui.settings.fits import FitSettings
from stokestui.settings.lines import as_card
from stokestui.solver.iteration import Pace
from stokestui.solver.solution import CHI2, CONVERGED, COST, best_rows, length_for, next_rows
from stokestui.solver.stokes import OWN_ROWS, Real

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
UNRESOLVED = 0.85  # the most that a slab may fill, for the same to be tried with depth
AS_GOOD = 1.1  # times the χ² of a network's refined answer, from which such a slab overrules it
SKY = 0.3  # of the quiet Sun's continuum
OUT_OF_LTE = "Na I", "Mg I", "Si I", "K I", "Ca II", "Sr I", "Sr II", "Ba II"  # their strong lines


class StratifiedFitter(Fitter):
    atmosphere: Lte

    def __init__(
        self,
        observation: Observation,
        settings: FitSettings,
        on_gpu: bool = False,
        given: Given = NOTHING,
        model: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """A `model` to start from has each of `STRATIFIED` at `DEPTHS`."""
        self._model, self._viewing = model, Viewing(None, settings.mu or 1, "given")
        if settings.mu is None:
            frame = observation.whole_cards, observation.whole
            self._viewing = viewing_of(observation.cube.cards, *frame)
        lte = atmosphere_for(observation, settings, model or QUIET_SUN, self._viewing)
        sharpest = observation.fit_weights[0].max() / observation.noise[0]
        believed = max(1, (LEAST_NOISE * sharpest) ** 2)
        enough = min(ENOUGH, ENOUGH_SHARE * np.count_nonzero(observation.weights))
        pace = PACE._replace(enough=np.float32(enough), noise_chi2=np.float32(believed))
        super().__init__(observation, settings, on_gpu, given, lte, pace)
        shared = {name: given.fixed[name] for name in OWN_TO_EACH if name in given.fixed}
        for_it = given._replace(start=None, fixed=shared)
        self.slab = Fitter(observation, for_slab(settings, self.light), on_gpu, for_it)
        self._rough_forward = self.forward.of(lte.rough())
        self._rough = self._posed_with(self.posed, self._rough_forward).but(
            pace=pace._replace(enough=ROUGHLY * pace.enough)
        )

    def cards(self) -> Cards:
        cards, lines = {**super().cards(), "MUFROM": self._viewing.source}, self.observation.lines
        doubtful = [name for name, line in lines.items() if line.ion in OUT_OF_LTE]
        return cards | {"NOTLTE": as_card(doubtful)} if doubtful else cards

    def mu(self, spectra: Spectra) -> np.ndarray:
        return np.full(len(spectra.valid), self._viewing.mu(spectra.place), np.float32)

    def usable(self, spectra: Spectra) -> Spectra:
        """Without the dim pixels beyond the limb. Bright ones show that the pointing is off."""
        spectra = super().usable(spectra)
        if self._viewing.pointing is None:
            return spectra
        is_sky = (self.mu(spectra) <= LEAST_MU) & (spectra.continuum < SKY)
        return spectra._replace(valid=spectra.valid & ~is_sky)

    def guess(self, spectra: Spectra) -> np.ndarray:
        if self._model is None:
            rows = tilted(self.atmosphere, self._from_slab(spectra), {"B": 0})
            started = self.given.started(self.atmosphere, spectra, rows)
            started[MU + 1] = rows[MU + 1]
            return started
        expected, maps = self.expected(spectra), Images()
        for name, planes in self._model.items():
            maps |= as_maps(name, np.repeat(planes[:, None], len(spectra.valid), axis=1))
        maps |= {"VMAC": expected[VMAC + 1], "MU": expected[MU + 1]}
        return self.atmosphere.to_rows(spectra.frame.to_spectra(maps))

    def fit(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> np.ndarray:
        """The rough solution, which `fitted` makes exact."""
        if start is None:
            is_chosen = self._model or is_stratified(self.given.start or ())
            start = tilted(self.atmosphere, self.guess(spectra), {} if is_chosen else FIRST_TILTS)
        prior = self.expected(spectra) if prior is None else prior
        solution = self._solve(spectra, spectra.valid, start, prior, posed=self._rough)
        if self._model or self.given.start:  # no one start suits every pixel
            poor = self._is_poor(spectra, solution)
            start = self._from_slab(spectra._replace(valid=poor))
            self._try_again(solution, spectra, poor, start, prior, self._rough)
        poor, other = self._is_poor(spectra, solution), tilted(self.atmosphere, start, OTHER_TILTS)
        second = self._tried(
            spectra._replace(valid=poor), other, prior, solution[COST], self._rough
        )
        keep_better(solution, second, poor)
        return solution

    def bounds_of(self, name: str, spectra: Spectra) -> tuple[Real, Real]:
        """Of a map of the atmosphere at any depth, in the frame of the spectra."""
        if name in self.given.fixed:
            held = self.admitted(spectra, self.expected(spectra)[: len(self._low)])
            return (value := Atmosphere.from_rows(self.atmosphere, held)[name]), value
        rows = {"VMAC": VMAC + 1, "FILLING_FACTOR": -1, SHARE: -1}
        if name in rows:
            return self._low[rows[name]].item(), self._high[rows[name]].item()
        return self.atmosphere.bounds.get(name, (-np.inf, np.inf))

    def refined_maps(self, spectra: Spectra, start: np.ndarray) -> Images:
        """The fit from rows that are already near their minimum, such as a network's."""
        solution, maps = self._near(spectra, start, self.expected(spectra), self._rough)
        doubted = is_suspect(self.observation, solution) | (solution[CONVERGED] == 0)
        if self.light.finds_shares:
            slab, doubt = self._slab_with_shares(spectra)
            is_missed = (best_rows(slab)[-1] < UNRESOLVED) & (best_rows(solution)[-1] == 1)
            is_missed &= slab[CHI2] < AS_GOOD * solution[CHI2]
            doubted |= is_missed | self.shares.is_needless(solution)
            maps = widened(maps, doubt)
        return self.refitted(spectra, maps, doubted)

    def pulled(self, spectra: Spectra, start: np.ndarray, prior: np.ndarray) -> Fitted:
        posed = self._rough.but(on_signals=True)
        return Fitted(spectra, *self._near(spectra, start, prior, posed), {})

    def _near(
        self, spectra: Spectra, start: np.ndarray, prior: np.ndarray, rough: Posed
    ) -> tuple[np.ndarray, Images]:
        """What the rough spectra lack hardly changes over a short way. So it is taken out of the
        observed ones, and the rough fit alone is enough."""
        start = self.admitted(spectra, start)
        lacking = self.forward.spectra(start) - self._rough_forward.spectra(start)
        mended = spectra._replace(stokes=spectra.stokes - lacking)
        posed = rough.but(pace=self.posed.problem.pace._replace(first=PACE.least))
        solution, root = self._with_root(mended, start, prior, posed)
        return solution, self._all_maps(spectra, solution, root)

    def _finished(
        self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None
    ) -> tuple[np.ndarray, Images]:
        solution, root = self._with_root(spectra, next_rows(solution), prior)
        return solution, self._all_maps(spectra, solution, root)

    def with_shares(
        self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None
    ) -> Images:
        """Gradients mimic an unresolved field, so it is a slab that says where to try one."""
        self._drop_needless(spectra, solution, prior, self._rough)
        slab, doubt = self._slab_with_shares(spectra)
        is_partial, is_filled = best_rows(slab)[-1] < UNRESOLVED, best_rows(solution)[-1] == 1
        is_hidden = self.shares.is_blind & (doubt[SHARE] > 0)
        pixels = np.flatnonzero(is_filled & (is_partial | is_hidden))
        some, found = spectra.take(pixels), best_rows(slab).take(pixels, axis=1)
        start = self._around(some, np.where(found[-1] < 1, found, as_kilogauss(found)))
        more = self._try_share(some, solution, pixels, [start], prior, self._rough)
        return {name: doubt[name] + more[name] for name in doubt}

    def _slab_with_shares(self, spectra: Spectra) -> tuple[np.ndarray, Images]:
        slab = self.slab.fit(spectra)
        return slab, self.slab.with_shares(spectra, slab, None)

    def refitted(self, spectra: Spectra, maps: Images, chosen: np.ndarray) -> Images:
        """The maps, with the chosen pixels fitted afresh."""
        if (pixels := np.flatnonzero(chosen & spectra.valid)).size:
            maps = {name: np.array(values) for name, values in maps.items()}
            for name, values in self.fitted_maps(spectra.take(pixels)).items():
                maps[name][pixels] = values
        return maps

    def _with_root(
        self,
        spectra: Spectra,
        start: np.ndarray,
        prior: np.ndarray | None,
        posed: Posed | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A solution, and the root of its covariance as (row, column, pixel)."""
        width = len(self._low)
        outcome = self._solve(spectra, spectra.valid, start, prior, posed=posed, more=width**2)
        solution, root = np.split(outcome, [length_for(width)])
        return solution, root.reshape(width, width, -1)

    def _all_maps(self, spectra: Spectra, solution: np.ndarray, root: np.ndarray) -> Images:
        maps = self.described(spectra, solution)
        by_depth = errors_by_depth(self.atmosphere, root, maps, spectra.frame.sense)
        maps |= without_polarity(by_depth, maps, self.judge.lacks_circular(spectra))
        if self._viewing.pointing:
            maps["FLAGS"] |= (maps["MU"] <= LEAST_MU) * np.int16(Flag.AT_BOUND)
        return maps | {"UNCONSTRAINED": unconstrained_bits(maps)}

    def _is_poor(self, spectra: Spectra, solution: np.ndarray) -> np.ndarray:
        return spectra.valid & ~(solution[CHI2] <= self.noise_floor)

    def expected(self, spectra: Spectra) -> np.ndarray:
        """The prior, which also holds μ in place."""
        wavelength = self.observation.wavelength[self.observation.continuum_points].mean()
        seen = np.nan_to_num(spectra.continuum), self.mu(spectra), wavelength
        rows, weights = prior_of(self.atmosphere, *seen, keeps_shapes=self._model is not None)
        return np.vstack([rows.clip(self._low, self._high), weights])

    def _from_slab(self, spectra: Spectra) -> np.ndarray:
        return self._around(spectra, best_rows(self.slab.fit(spectra)))

    def _around(self, spectra: Spectra, slab: np.ndarray) -> np.ndarray:
        """The expected rows, with the field and the flow of a slab's."""
        rows = self.expected(spectra)[: len(self._low)]
        rows[:OWN_ROWS], rows[-1] = slab[:OWN_ROWS], slab[-1]
        return rows
