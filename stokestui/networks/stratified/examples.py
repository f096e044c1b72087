"""Training examples: labelled pixels, and variants of them at other angles and exposures."""

from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte.atmosphere import Lte
from stokestui.atmospheres.lte.nodes import REFERENCE, shapes_of
from stokestui.data.fits.mapfile import Box
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import SHARE, Images, defining_names
from stokestui.data.strata import LEAST, as_maps, planes_of, restored, straightened, weighted
from stokestui.data.viewing import viewing_of
from stokestui.fitting.forward import Forward
from stokestui.networks.examples import light_of, unresolved
from stokestui.networks.stratified.coding import noise_pair
from stokestui.settings.atmospheres import LTE, PARAMETERS
from stokestui.settings.depths import DEPTHS, STRATIFIED

NOISES = 2e-4, 1.5e-2  # of Q, U and V
INTENSITY_NOISE = 8  # times that, at most
LEAST_MU = 0.15
# How far a variant's quantities move at log τ = −1, in their `straightened` form.
SHIFTS = {"B": 0.25, "INCLINATION": 0.2, "VLOS": 0.5, "TEMPERATURE": 0.02, "VMIC": 0.3}
NARROWLY = 0.6  # of all changes, for a network that serves only its own scan
# Unresolved flows add this to the logarithm of the microturbulence, deep down and at the top.
UNRESOLVED = 0.4 * np.square(np.array(DEPTHS) + 1.6).clip(max=5)
COOLEST_PLAGE = 4900  # K
_BOUNDS = {each.name: each.bounds for each in PARAMETERS[LTE]}


class Examples(NamedTuple):
    stokes: np.ndarray  # (4, wavelength, pixel)
    maps: Images  # in the frame of the spectra
    noise: np.ndarray  # (2, pixel): of I, and of Q, U and V


class Labelled:
    """An observation and its stratified maps. Any thread may use it."""

    def __init__(self, observation: Observation, maps: Maps, widely: bool) -> None:
        """Variants have other angles and exposures only if they are to range `widely`."""
        self.observation, self._maps, self._widely = observation, maps, widely
        frame = observation.cube.cards, observation.whole_cards, observation.whole
        self._viewing = viewing_of(*frame)
        self.lte = Lte().of_cards({"QUIETMU": self._viewing.usual, **maps.cards, "ROUGH": False})
        self.forward = Forward(observation, self.lte, light_of(maps))
        self.finds_shares = light_of(maps).finds_shares
        self.unit = float(self.lte.unit(self.forward.physics).mean())

    def drawn(self, box: Box, pixels: np.ndarray, random: np.random.Generator) -> Examples:
        """One example for each of these pixels of a box, which ascend and repeat.

        The first of an observed pixel is itself, and its variants keep its noise and misfit. Those
        of a simulated one are made afresh, so that they can have less noise.
        """
        observation, names = self.observation, defining_names(self._maps)
        given = {n: self._maps.rows(n, box[0])[:, box[1]].ravel() for n in names if n in self._maps}
        maps = observation.corrections.frame(box).to_spectra(given)
        if self.finds_shares:
            maps.setdefault(SHARE, np.ones_like(maps["B"]))
        if observation.simulated and self._widely:
            maps = _widely(_varied({n: v[pixels] for n, v in maps.items()}, 1, random), random)
            return _noisier(Examples(self.spectra(maps), maps, np.zeros((2, len(pixels)))), random)
        spectra = observation.spectra(box)
        maps.setdefault("MU", np.full(len(spectra.valid), self._viewing.mu(spectra.place)))
        own, origin = np.unique(pixels[spectra.valid[pixels]], return_inverse=True)
        maps = {name: values[own] for name, values in maps.items()}
        misfit = spectra.stokes.take(own, axis=2) - self.spectra(maps)
        is_variant = np.diff(origin, prepend=-1) == 0
        maps = {name: values[origin] for name, values in maps.items()}
        varied = _varied(maps, 1 if self._widely else NARROWLY, random)
        varied = _widely(varied, random) if self._widely else varied
        maps = {name: np.where(is_variant, varied[name], maps[name]) for name in maps}
        noise = np.repeat(noise_pair(observation), len(origin), axis=1)
        examples = Examples(self.spectra(maps) + misfit.take(origin, axis=2), maps, noise)
        return _noisier(examples, random, is_variant) if self._widely else examples

    def spectra(self, maps: Images) -> np.ndarray:
        return self.forward.spectra(self.lte.to_rows(maps))


def _noisier(
    examples: Examples, random: np.random.Generator, chosen: np.ndarray | bool = True
) -> Examples:
    stokes, maps, own = examples
    # Low noise is where a network has most to learn.
    polarised = NOISES[0] * (NOISES[1] / NOISES[0]) ** (random.random(own.shape[1]) ** 1.3)
    factor = INTENSITY_NOISE ** np.maximum(random.uniform(-0.5, 1, own.shape[1]), 0)
    added = np.array([factor * polarised, polarised], np.float32) * chosen
    stokes += added[[0, 1, 1, 1], None] * random.standard_normal(stokes.shape, np.float32)
    return Examples(stokes, maps, np.hypot(added, own))


def _widely(maps: Images, random: np.random.Generator) -> Images:
    """Seen from anywhere on the disc, and most often from near its centre. Some become plage."""
    mu = random.triangular(LEAST_MU, 1.15, 1.15, len(maps["B"])).clip(max=1)
    if SHARE in maps:
        own = maps["B"] / maps[SHARE], maps[SHARE], maps["TEMPERATURE"] > COOLEST_PLAGE
        b, share = unresolved(*own, random)
        planes = planes_of(maps, "B") * (b * share / np.maximum(maps["B"], LEAST))
        maps = maps | as_maps("B", np.minimum(planes, share * _BOUNDS["B"][1])) | {SHARE: share}
    return maps | {"MU": mu.astype(np.float32)}


def _varied(maps: Images, size: float, random: np.random.Generator) -> Images:
    """With other levels and other gradients, some smoother and some rougher."""
    count, varied = len(maps["B"]), dict(maps)
    for name in STRATIFIED:
        values = straightened(name, planes_of(maps, name))
        if name != "TEMPERATURE":
            values += size * (values - values[REFERENCE]) * random.uniform(-0.8, 0.3, count)
        draws = random.standard_normal((len(DEPTHS) - 1, count)) * random.uniform(0, 0.6, count)
        values += size * weighted(shapes_of(name, len(DEPTHS)).T, draws)
        values += size * SHIFTS.get(name, 0) * random.standard_t(5, count)
        if name == "VMIC" and size == 1:  # as fits of observed spectra often have it
            values += UNRESOLVED[:, None] * random.uniform(-2, 1.3, count).clip(0)
        varied |= as_maps(name, restored(name, values).clip(*_BOUNDS[name]).astype(np.float32))
    return varied
