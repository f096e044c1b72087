"""The Milne-Eddington atmosphere, as the rest of the program sees it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.milne import stepping
from stokestui.atmospheres.milne.guess import guess_atmosphere, window_of
from stokestui.atmospheres.milne.physics import Slab, emergent_stokes, field_free_intensity, slab_in
from stokestui.atmospheres.zeeman import Spectrum, spectrum_of
from stokestui.data.observation import Observation, Spectra, is_trusted
from stokestui.settings.atmospheres import MILNE_EDDINGTON, PARAMETERS
from stokestui.settings.lines import Line
from stokestui.solver.stokes import Real, Reals, Stokes

# Second tries, as factors on the guess's width and η0, with a floor for its field in G.
RESTARTS = ((1.5, 0.4, 0), (0.6, 2.0, 1500))


class MilnePhysics(NamedTuple):
    spectrum: Spectrum

    def prepared(self, rows: Reals, work: Reals) -> Slab:
        return slab_in(rows)

    def emergent(self, at: Slab, index: int, gain: Stokes) -> tuple[Stokes, tuple[Stokes, ...]]:
        return emergent_stokes(at, self.spectrum, index, gain)

    def field_free(self, at: Slab, index: int) -> tuple[Real, tuple[Real, ...]]:
        return field_free_intensity(at, self.spectrum, index)

    def line_width(self, rows: Reals) -> Real:
        return slab_in(rows).width

    def limit_own(self, rows: Reals, bounds: np.ndarray, low: Reals, high: Reals) -> None:
        stepping.limit_line(slab_in(rows), bounds, low, high)

    def advance_own(self, rows: Reals, step: Reals, bounds: np.ndarray, moved: Reals) -> None:
        stepping.advance_line(slab_in(rows), step, bounds, moved)


class MilneEddington(Atmosphere):
    name, parameters = MILNE_EDDINGTON, PARAMETERS[MILNE_EDDINGTON]
    can_be_partial = True

    def physics(self, wavelength: np.ndarray, lines: Sequence[Line]) -> MilnePhysics:
        return MilnePhysics(spectrum_of(wavelength, lines, np.float32))

    def guess(self, observation: Observation, spectra: Spectra) -> np.ndarray:
        trusted = is_trusted(observation.weights).min(axis=0)
        window = window_of(observation.wavelength, list(observation.lines.values()), trusted)
        return guess_atmosphere(spectra.stokes, spectra.continuum, window)

    def other_starts(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        at = Slab(*rows)
        for width, eta0, field in RESTARTS:
            b = np.maximum(at.b, field)
            yield np.array(at._replace(b=b, width=at.width * width, eta0=at.eta0 * eta0))

    def to_targets(self, own: np.ndarray, continuum: np.ndarray) -> np.ndarray:
        """The last two, continuum and depth, are what the spectra fix of S0 and S1."""
        width, eta0, damping, s0, s1 = own
        depth = s1 / continuum * eta0 / (2 + eta0)
        return np.array([np.log(width), np.log(eta0), damping, (s0 + s1) / continuum, depth])

    def from_targets(self, targets: np.ndarray, continuum: np.ndarray) -> np.ndarray:
        (width, eta0), (damping, level, depth) = np.exp(targets[:2].clip(-10, 10)), targets[2:]
        s1 = depth * continuum * (2 + eta0) / eta0
        return np.array([width, eta0, damping, level * continuum - s1, s1])

    def varied(self, own: np.ndarray, random: np.random.Generator) -> np.ndarray:
        spread = np.array([[0.15], [0.3]]) * random.standard_normal((2, own.shape[1]))
        return np.vstack([own[:2] * np.exp(spread), own[2:]])  # the width and η0
