"""Why most of a frame's strong pixels are fitted poorly, if the files are to blame."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.mapfile import Tile
from stokestui.data.gaps import bridged
from stokestui.data.observation import Observation, Spectra, continuum_of
from stokestui.data.quantities import Flag, Images, defining_names, stem_of
from stokestui.fitting.fitter import Fitter
from stokestui.kernels.lanes import WIDTH
from stokestui.settings.fits import FitSettings
from stokestui.solver.solution import CHI2

STRONG = 0.03  # polarisation, above that of the noise
LEAST_STRONG = 10  # pixels; fewer are only flagged
MANY_STRONG = 300  # pixels, after which a misread frame is not fitted to its end
TRIED, TILES = 64, 4  # pixels, and the tiles that they are taken from
HOPELESS = 3  # times the most misfit that is usual; no patch of a real penumbra is at it
MIRROR_STEPS = 3
CLEAR_GAIN, CLEAR_SHARE = 8, 0.05  # in the sum of squares, and of it; unequal noise gives 1%
CLEAR_LEAD = 0.35  # the share of pixels that clearly prefer a reading, less that of those against


class Reading(NamedTuple):
    """Another way to take the values of a file."""

    order: tuple[int, ...] = (1, 2, 3)  # the indices of Q, U and V
    sign: int = 1  # of V
    direction: int = 1  # of the wavelengths

    def of(self, spectra: Spectra) -> Spectra:
        def rearranged(values: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(values[[0, *self.order], :: self.direction])

        stokes = rearranged(spectra.stokes)
        stokes[3] *= self.sign
        missing = None if spectra.missing is None else rearranged(spectra.missing)
        return spectra._replace(stokes=stokes, missing=missing)

    def advice(self) -> str:
        if self.direction < 0:
            return "with the wavelengths reversed, so check the sign of the dispersion and `lines`"
        if self.order[2] != 3:
            return (
                f"with V at index {self.order[2]} of the Stokes axis, so check the Stokes order,"
                " which must be I, Q, U, V"
            )
        return (
            "in their mirror image, so check the Stokes order (Q and U may be swapped), the signs"
            " of U and V, and the sign of the dispersion"
        )


AS_GIVEN, MIRRORED, REVERSED = Reading(), Reading(sign=-1), Reading(direction=-1)


def checked_tiles(tiles: Iterable[Tile], observation: Observation) -> Iterator[Tile]:
    """The same tiles, unless most of their strong pixels are poor, and the files are to blame."""
    strong = poor = 0
    checked = False
    for box, maps in tiles:
        flags = maps["FLAGS"][_is_strong(observation, maps)]
        strong += flags.size
        poor += int(np.count_nonzero(flags & Flag.POOR_FIT.value))
        if not checked and strong >= MANY_STRONG and 2 * poor > strong:
            check_files(observation)
            checked = True
        yield box, maps
    if not checked and strong >= LEAST_STRONG and 2 * poor > strong:
        check_files(observation)


def seems_mirrored(fitter: Fitter, spectra: Spectra, maps: Images) -> bool:
    """Whether a few of a tile's pixels fit better in their mirror image.

    That leaves no more misfit than a real penumbra has, but the wrong azimuth or polarity. Only
    the magneto-optical effects tell it from the truth.
    """
    pixels = np.flatnonzero(_is_strong(fitter.observation, maps) & (maps["CHI2"] > 1))
    if pixels.size < LEAST_STRONG:
        return False
    pixels = pixels[:: -(-pixels.size // WIDTH)]
    some = spectra.take(pixels)
    own = {name: maps[name][pixels] for name in defining_names(maps) if name in maps}
    turned = {name: 180 - values for name, values in own.items() if stem_of(name) == "INCLINATION"}
    rows, flipped = fitter.rows_of(some, own), fitter.rows_of(some, own | turned)
    chi2 = fitter.evaluate(MIRRORED.of(some), flipped, MIRROR_STEPS)[CHI2]
    # A network's answer gains from those steps in any case, so it is given as many.
    return _lead(some, chi2, maps["CHI2"][pixels]) > 0 and (
        _lead(some, chi2, fitter.evaluate(some, rows, MIRROR_STEPS)[CHI2]) > 0
    )


def _lead(spectra: Spectra, chi2: np.ndarray, other: np.ndarray) -> float:
    """The share of pixels whose χ² is clearly under the other, less the share clearly over it."""
    clear = np.maximum(CLEAR_GAIN / spectra.stokes[..., 0].size, CLEAR_SHARE * other)
    return float(np.mean(other - chi2 > clear) - np.mean(chi2 - other > clear))


def check_files(observation: Observation) -> None:
    """Raise, unless bounds, cross-talk or an unresolved field can account for the misfit."""
    spectra = _strong_pixels(observation)
    fitter = Fitter(observation, FitSettings(filling_factor=True, stray_light=False))
    others = [Reading(order, sign) for order in permutations((1, 2, 3)) for sign in (1, -1)]
    solutions = {reading: fitter.fit(reading.of(spectra)) for reading in (*others, REVERSED)}

    def badness(reading: Reading) -> np.ndarray:
        return np.median(fitter.judge.badness(reading.of(spectra), solutions[reading]), axis=1)

    def leads(reading: Reading, other: Reading) -> bool:
        return _lead(spectra, solutions[reading][CHI2], solutions[other][CHI2]) > CLEAR_LEAD

    best = min(solutions, key=lambda reading: np.median(solutions[reading][CHI2]))
    # One line reads alike when it is mirrored and when it is reversed.
    best = MIRRORED if best == REVERSED and not leads(REVERSED, MIRRORED) else best
    opening = f"{observation.cube.name}: most of the strongly polarised pixels are fitted poorly"
    if leads(best, AS_GIVEN) and badness(best).max() < HOPELESS / 2:
        raise InputError(f"{opening}. They fit better {best.advice()}")
    if badness(AS_GIVEN).max() > HOPELESS:
        raise InputError(
            f"{opening}; check the dispersion (see `wavelength`), the line"
            f" ({' and '.join(observation.lines)}; see `lines`), the Stokes order (I, Q, U, V) and"
            " blends (see `exclude`). To keep such fits, give a larger `noise`"
        )


def _is_strong(observation: Observation, maps: Mapping[str, np.ndarray]) -> np.ndarray:
    return maps["POLARISATION"] > STRONG + 5 * observation.noise[1:].max() / maps["CONTINUUM"]


def _strong_pixels(observation: Observation) -> Spectra:
    """Some from all over the frame, less any cross-talk that they share."""
    boxes, parts = list(observation.cube.boxes()), []
    for index in np.random.default_rng(0).permutation(len(boxes)):
        spectra = observation.spectra(boxes[index])
        if (pixels := np.flatnonzero(_is_strong(observation, spectra.brightness_maps()))).size:
            parts.append(spectra.take(pixels).measured())
        if len(parts) >= TILES and sum(part.shape[2] for part in parts) >= TRIED:
            break
    measured = np.concatenate(parts, axis=2)
    measured = measured.take(np.arange(0, measured.shape[2], 1 + measured.shape[2] // TRIED), 2)
    stokes = bridged(measured, missing := np.isnan(measured))
    levels = stokes[:, observation.continuum_points].mean(axis=1)
    stokes[1:] -= np.median(levels[1:] / levels[0], axis=1)[:, None, None] * stokes[0]
    continuum = continuum_of(stokes, observation.continuum_points)
    valid = np.ones(len(continuum), bool)
    return Spectra(stokes, continuum, valid, continuum.shape, missing=missing)
