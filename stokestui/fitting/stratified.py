"""The fit of a stratified atmosphere: from a Milne-Eddington fit, roughly, and then exactly."""

from collections.abc import Mapping

import numpy as np

from stokestui.atmospheres.lte.atmosphere import QUIET_SUN, Lte
from stokestui.atmospheres.lte.guess import expected_temperatures
from stokestui.atmospheres.lte.nodes import REFERENCE, usual_nodes
from stokestui.atmospheres.lte.opacity import require_atomic_data
from stokestui.atmospheres.lte.physics import MU, TEMPERATURE, VMAC, VMIC
from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import Flag
from stokestui.data.strata import as_maps, restored, unconstrained_bits
from stokestui.data.viewing import Viewing, viewing_of
from stokestui.fitting.depth_errors import errors_by_depth
from stokestui.fitting.errors import without_polarity
from stokestui.fitting.fitter import Fitter, Images, Posed
from stokestui.fitting.forward import Forward
from stokestui.fitting.spikes import is_suspect
from stokestui.settings import FitSettings
from stokestui.settings.depths import DEPTHS, LEAST_MU, REFERENCE_DEPTH, STRATIFIED
from stokestui.settings.light import Light
from stokestui.settings.lines import as_card
from stokestui.solver.iteration import Pace
from stokestui.solver.solution import CHI2, CONVERGED, COST, GAIN, best_rows, length_for, next_rows
from stokestui.solver.stepping import MIN_FIELD
from stokestui.solver.stokes import COS_GAMMA, OWN_ROWS, PHI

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
# A gradient of either sign broadens a line, so these lead to separate minima. They are changes for
# each decade of height, in the `straightened` form.
FIRST_TILTS, OTHER_TILTS = {"B": -0.15, "VLOS": -0.8}, {"B": 0.1, "VLOS": 0.8}
SPREADING = {"B": -0.12}  # of the prior: a field widens with height, and so weakens
TRIAL = 4  # evaluations, after which a second start must promise to be better
SKY = 0.3  # of the quiet Sun's continuum
OUT_OF_LTE = "Na I", "Mg I", "Si I", "K I", "Ca II", "Sr I", "Sr II", "Ba II"  # their strong lines
QUIET_VMIC = 1.5  # km/s, with which HSRA has the width of the quiet Sun's mean profile
# Of the prior, in km/s and K.
TURBULENCE, TURBULENCE_SPREAD, TEMPERATURE_SPREAD = 0.9, 0.5, 1000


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
        require_atomic_data(observation.lines)
        if not (observation.basis.quiet_sun or observation.basis.given_continuum):
            raise InputError(
                f"{observation.cube.name}: has no quiet Sun, from whose continuum temperatures"
                " count; give that as `continuum` (1 if the spectra are already divided by it), or"
                " give a wider frame and `crop` it"
            )
        self._model, self._viewing = model, Viewing(None, settings.mu or 1, "given")
        if settings.mu is None:
            frame = observation.whole_cards, observation.whole
            self._viewing = viewing_of(observation.cube.cards, *frame)
        lte = _atmosphere_for(observation, settings, model or QUIET_SUN, self._viewing)
        believed = max(1, (LEAST_NOISE * observation.weights[0].max() / observation.noise[0]) ** 2)
        enough = min(ENOUGH, ENOUGH_SHARE * np.count_nonzero(observation.weights))
        pace = PACE._replace(enough=np.float32(enough), noise_chi2=np.float32(believed))
        super().__init__(observation, settings, on_gpu, lte, pace)
        self._noise_floor += believed - 1
        self._slab = Fitter(observation, _for_slab(settings), on_gpu)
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
        is_sky = (self.mu(spectra) <= LEAST_MU) & (spectra.continuum < SKY)
        return (
            spectra._replace(valid=spectra.valid & ~is_sky) if self._viewing.pointing else spectra
        )

    def guess(self, spectra: Spectra) -> np.ndarray:
        if self._model is None:
            return self._tilted(self._from_slab(spectra), {"B": 0})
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
            start = self._tilted(self.guess(spectra), {} if self._model else FIRST_TILTS)
        prior = self._expected(spectra) if prior is None else prior
        solution = self._solve(spectra, spectra.valid, start, prior, posed=self._rough)
        if self._model is not None:  # no one model suits every pixel
            poor = self._is_poor(spectra, solution)
            start = self._from_slab(spectra._replace(valid=poor))
            self._try_again(solution, spectra, poor, start, prior, self._rough)
        poor, other = self._is_poor(spectra, solution), self._tilted(start, OTHER_TILTS)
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
        if self._viewing.pointing:
            maps["FLAGS"] |= (maps["MU"] <= LEAST_MU) * np.int16(Flag.AT_BOUND)
        return maps | {"UNCONSTRAINED": unconstrained_bits(maps)}

    def _is_poor(self, spectra: Spectra, solution: np.ndarray) -> np.ndarray:
        return spectra.valid & ~(solution[CHI2] <= self._noise_floor)

    def _expected(self, spectra: Spectra) -> np.ndarray:
        """The prior: rows, and then 1/σ of each parameter. It also holds μ in place."""
        lte, observation = self.atmosphere, self.observation
        rows, weights = prior = np.zeros((2, len(self._low), len(spectra.valid)), np.float32)
        rows[MU + 1] = self.mu(spectra)
        wavelength = observation.wavelength[observation.continuum_points].mean()
        continuum = np.nan_to_num(spectra.continuum)
        temperature = expected_temperatures(lte.quiet_mu, continuum, rows[MU + 1], wavelength)
        rows[TEMPERATURE + 1], rows[[VMIC + 1, VMAC + 1]] = temperature[REFERENCE], TURBULENCE
        if self._model is None:
            rows[lte.shapes_of("TEMPERATURE") + 1] = lte.amplitudes("TEMPERATURE", temperature)
            rows[:] = self._tilted(rows, SPREADING)
        np.clip(rows, self._low, self._high, out=rows)
        weights[TEMPERATURE], weights[[VMIC, VMAC]] = 1 / TEMPERATURE_SPREAD, 1 / TURBULENCE_SPREAD
        # Too weak to pull, but spectra that lack Q and U say nothing at all of the angles.
        weights[[COS_GAMMA, PHI]] = 0.5
        weights[MU : len(lte.strata.owner)] = 1
        return prior.reshape(-1, len(continuum))

    def _from_slab(self, spectra: Spectra) -> np.ndarray:
        rows, slab = self._expected(spectra)[: len(self._low)], best_rows(self._slab.fit(spectra))
        rows[:OWN_ROWS], rows[-1] = slab[:OWN_ROWS], slab[-1]
        return rows

    def _tilted(self, rows: np.ndarray, tilts: Mapping[str, float]) -> np.ndarray:
        lte, rows, heights = self.atmosphere, rows.copy(), REFERENCE_DEPTH - np.array(DEPTHS)
        for name, tilt in tilts.items():
            planes = restored(name, tilt * heights[:, None])
            rows[lte.shapes_of(name) + 1] = lte.amplitudes(name, planes)
        return rows


def _atmosphere_for(
    observation: Observation,
    settings: FitSettings,
    model: Mapping[str, np.ndarray],
    viewing: Viewing,
) -> Lte:
    weighted = observation.wavelength[observation.weights.any(axis=0)]
    nodes = usual_nodes(weighted, list(observation.lines.values()), observation.response.fwhm)
    held = {key.upper(): (value, value) for key, value in settings.fixed.items()}
    chosen = {key.upper(): count for key, count in settings.nodes if count}
    bounds = {key.upper(): pair for key, pair in settings.bounds} | held
    bounds["B"] = max(bounds["B"][0], MIN_FIELD), max(bounds["B"][1], MIN_FIELD)
    shapes = {name: planes for name, planes in model.items() if name not in held}
    if "AZIMUTH" in shapes and observation.corrections.mirrored:
        shapes["AZIMUTH"] = -shapes["AZIMUTH"]
    # A file that knows its continuum counts from the centre of the disc.
    quiet_mu = 1 if observation.cube.continuum else viewing.usual
    return Lte(
        nodes=nodes | dict.fromkeys(held, 1) | chosen,
        model=shapes,
        bounds={name: bounds[name] for name in STRATIFIED if name != "AZIMUTH"},
        quiet_mu=quiet_mu,
        quiet_level=1 if observation.basis.given_continuum else _quiet_level(observation, quiet_mu),
        macroturbulence=settings.macroturbulence or False,
    )


def _quiet_level(observation: Observation, mu: float) -> float:
    """How much of the quiet Sun's continuum its brightest wavelengths show. A few filter positions
    in the wings of a line never reach it."""
    lte, calm = Lte(quiet_mu=mu), dict.fromkeys(STRATIFIED, 0 * QUIET_SUN["TEMPERATURE"])
    maps = {"VMAC": np.zeros(1), "MU": np.array([mu])}
    for name, planes in (calm | QUIET_SUN | {"VMIC": calm["VMIC"] + QUIET_VMIC}).items():
        maps |= as_maps(name, planes[:, None])
    intensity = Forward(observation, lte, Light()).spectra(lte.to_rows(maps))[0]
    return float(intensity[observation.continuum_points].mean())


def _for_slab(settings: FitSettings) -> FitSettings:
    """The part of the settings that a Milne-Eddington fit can take."""
    shared = "b", "inclination", "azimuth", "vlos", "filling_factor"
    bounds = {key: pair for key, pair in settings.bounds if key in shared}
    fixed = {key: value for key, value in settings.fixed.items() if key in shared}
    return FitSettings.parse({"bounds": bounds, "fixed": fixed, **settings.part(Light)})
