"""The regularised fit: each pixel alone, and then again with its neighbours as a prior."""

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import PRIVATE, Images
from stokestui.fitting.fitter import Fitted, Fitter
from stokestui.fitting.neighbours import REACH, Evidence, as_prior, evidence_of, predicted
from stokestui.fitting.shares import widened
from stokestui.inversion.method import Patch
from stokestui.inversion.methods import Fit
from stokestui.settings.fits import InvertSettings
from stokestui.solver.stokes import VLOS

# What a pass leaves for the next, beside its maps. Each is followed by a number or a map's name.
VALUE, WEIGHT, DOUBT = (f"{PRIVATE}{name} " for name in ("VALUE", "WEIGHT", "DOUBT"))
OVERSTATED = 0.5  # times the variance that a fit is told, at most, of noise that is really lower


class Regularised(Fit):
    passes, margins_a_tile = 2, 1

    def __init__(self, observation: Observation, settings: InvertSettings, device: str) -> None:
        super().__init__(observation, settings, device)
        self.title += ", regularised"
        told = self.fitter.observation.noise
        ratios = np.square(observation.detector.noise / observation.continuum / told)
        of_i, of_the_field = np.where((ratios > 0) & (ratios < OVERSTATED), ratios, 1)[[0, 3]]
        self._noisiness = np.full(len(self.fitter.posed.problem.free), of_i, np.float32)
        self._noisiness[:VLOS] = of_the_field

    def margin(self, number: int) -> int:
        return REACH if number else 0

    def cards(self) -> Cards:
        return {**super().cards(), "REGULAR": self.settings.strength}

    def maps(self, patch: Patch) -> Images:
        if patch.number == 0:
            fitted, evidence = self.alone(self.fitter, patch.spectra)
            values = {name: fitted.maps[name] for name in fitted.maps if not name.endswith("_ERR")}
            return values | evidence | {DOUBT + name: each for name, each in fitted.doubt.items()}
        fitted, _ = self.together(self.fitter, patch, patch.own_spectra())
        doubt = {name: patch.own(each) for name, each in _marked(patch.earlier, DOUBT).items()}
        return widened(fitted.maps, doubt)

    def alone(self, fitter: Fitter, spectra: Spectra) -> tuple[Fitted, Images]:
        """The first pass, and what it leaves for the next."""
        fitted = fitter.fitted(fitter.usable(spectra))
        self.check(fitted.spectra, fitted.maps)
        return fitted, left_by(fitted, fitter.expected(spectra), on_signals=False)

    def together(self, fitter: Fitter, patch: Patch, spectra: Spectra) -> tuple[Fitted, np.ndarray]:
        """The fit of the tile's `spectra`, and its prior."""
        earlier, shape = patch.earlier, (-1, *patch.spectra.shape)
        evidence = Evidence(
            *(np.reshape([*_marked(earlier, mark).values()], shape) for mark in (VALUE, WEIGHT))
        )
        noisiness: np.ndarray = self._noisiness[:, None, None]
        if fitter.is_tempered:  # its errors have grown with a misfit, which neighbours share
            noisiness = noisiness / np.fmax(earlier["CHI2"], 1).reshape(shape)
        found = predicted(evidence, noisiness, self.settings.strength)
        values, weights = (patch.own(each.reshape(len(each), -1)) for each in found)
        values[VLOS] -= spectra.frame.speed
        prior = as_prior(Evidence(values, weights), fitter.expected(spectra))
        start = patch.own(fitter.rows_of(patch.spectra, earlier))
        return fitter.pulled(fitter.usable(spectra), start, prior), prior


def left_by(fitted: Fitted, prior: np.ndarray | None, on_signals: bool) -> Images:
    """Its evidence, as maps."""
    values, weights = evidence_of(fitted.solution, prior, on_signals)
    values[VLOS] += fitted.spectra.frame.speed  # neighbours share only the maps' frame
    marked = (VALUE, values), (WEIGHT, weights)
    return {f"{mark}{index}": row for mark, rows in marked for index, row in enumerate(rows)}


def _marked(maps: Images, mark: str) -> Images:
    return {name.removeprefix(mark): maps[name] for name in maps if name.startswith(mark)}
