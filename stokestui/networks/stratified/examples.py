"""Training examples: labelled pixels, and variants of them at other angles and exposures."""

from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.lte.nodes import REFERENCE, shapes_of
from stokestui.data.fits.mapfile import Box
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import defining_names
from stokestui.data.strata import as_maps, planes_of, restored, straightened, weighted
from stokestui.data.viewing import viewing_of
from stokestui.fitting.fitter import Images
from stokestui.fitting.forward import Forward
from stokestui.networks.examples import light_of
from stokestui.settings.atmospheres import LTE, PARAMETERS
from stokestui.settings.depths import DEPTHS, STRATIFIED

NOISES = 2e-4, 1.5e-2  # of Q, U and V
INTENSITY_NOISE = 8  # times that, at most
LEAST_MU = 0.15
# How far a variant's quantities move at log τ = −1, in their `straightened` form.
SHIFTS = {"B": 0.25, "INCLINATION": 0.2, "VLOS": 0.5, "TEMPERATURE": 0.02, "VMIC": 0.3}
_BOUNDS = {each.name: each.bounds for each in PARAMETERS[LTE]}


class Examples(NamedTuple):
    stokes: np.ndarray  # (4, wavelength, pixel)
    maps: Images  # in the frame of the spectra
    noise: np.ndarray  # (2, pixel): of I, and of Q, U and V


class Labelled:
    """An observation and its stratified maps. Any thread may use it."""

    def __init__(self, observation: Observation, maps: Maps) -> None:
        self.observation, self._maps = observation, maps
        frame = observation.cube.cards, observation.whole_cards, observation.whole
        self._viewing = viewing_of(*frame)
        self.lte = Lte().of_cards({"QUIETMU": self._viewing.usual, **maps.cards})
        self.forward = Forward(observation, self.lte, light_of(maps))
        self.unit = float(self.lte.unit(self.forward.physics).mean())
        self.noise = np.array([observation.noise[0], observation.noise[1:].mean()], np.float32)

    def drawn(self, box: Box, copies: np.ndarray, random: np.random.Generator) -> Examples:
        """So many examples of each pixel in a box. The first of an observed pixel is itself, and
        the others keep its noise and misfit."""
        observation, pixels = self.observation, np.flatnonzero(copies)
        names = [name for name in defining_names(self._maps) if name in self._maps]
        given = {name: self._maps.rows(name, box[0])[:, box[1]].ravel() for name in names}
        maps = observation.corrections.frame(box).to_spectra(given)
        misfit, own = None, np.zeros(2, np.float32)
        if not observation.simulated:
            spectra, own = observation.spectra(box), self.noise
            pixels = pixels[spectra.valid[pixels]]
            maps.setdefault("MU", np.full(len(spectra.valid), self._viewing.mu(spectra.place)))
        maps = {name: values[pixels] for name, values in maps.items()}
        if not observation.simulated:
            misfit = spectra.stokes.take(pixels, axis=2) - self.spectra(maps)
        origin = np.repeat(np.arange(len(pixels)), copies.ravel()[pixels])
        is_first = np.diff(origin, prepend=-1) > 0 if misfit is not None else origin < 0
        maps = {name: values[origin] for name, values in maps.items()}
        varied = _varied(maps, random)
        maps = {name: np.where(is_first, maps[name], varied[name]) for name in maps}
        added = _noise_levels(len(origin), random) * ~is_first
        stokes = self.spectra(maps)
        stokes += added[[0, 1, 1, 1], None] * random.standard_normal(stokes.shape, np.float32)
        if misfit is not None:
            stokes += misfit.take(origin, axis=2)
        return Examples(stokes, maps, np.hypot(added, own[:, None]))

    def spectra(self, maps: Images) -> np.ndarray:
        return self.forward.spectra(self.lte.to_rows(maps))


def _noise_levels(count: int, random: np.random.Generator) -> np.ndarray:
    # Low noise is where a network has most to learn.
    polarised = NOISES[0] * (NOISES[1] / NOISES[0]) ** (random.random(count) ** 1.3)
    factor = INTENSITY_NOISE ** random.uniform(-0.5, 1, count).clip(0)
    return np.array([factor * polarised, polarised], np.float32)


def _varied(maps: Images, random: np.random.Generator) -> Images:
    """Other levels and other gradients, some smoother and some rougher, seen from other angles."""
    count = len(maps["B"])
    varied = maps | {"MU": random.triangular(LEAST_MU, 1.15, 1.15, count).clip(max=1)}
    for name in STRATIFIED:
        values = straightened(name, planes_of(maps, name))
        if name != "TEMPERATURE":
            values += (values - values[REFERENCE]) * random.uniform(-0.8, 0.3, count)
        draws = random.standard_normal((len(DEPTHS) - 1, count)) * random.uniform(0, 0.6, count)
        values += weighted(shapes_of(name, len(DEPTHS)).T, draws)
        values += SHIFTS.get(name, 0) * random.standard_t(5, count)
        varied |= as_maps(name, restored(name, values).clip(*_BOUNDS[name]))
    return {name: values.astype(np.float32) for name, values in varied.items()}
