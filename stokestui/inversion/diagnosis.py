"""Why most of a frame's strong pixels are fitted poorly, if the files are to blame."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.mapfile import Tile
from stokestui.data.gaps import bridged
from stokestui.data.observation import Observation, Spectra, continuum_of
from stokestui.data.quantities import FITTED, Flag
from stokestui.fitting.fitter import Fitter
from stokestui.fitting.synthesis import to_rows
from stokestui.kernels.lanes import WIDTH
from stokestui.settings import FitSettings
from stokestui.solver import iteration as solver

STRONG = 0.03  # polarisation, above that of the noise
LEAST_STRONG = 10  # pixels; fewer are only flagged
MANY_STRONG = 300  # pixels, after which a misread frame is not fitted to its end
ABOVE_NOISE = 1.5  # χ²
MIRROR_GAIN = 0.75  # of χ²
MIRROR_STEPS = 3
TRIED, TILES = 64, 4  # pixels, and the tiles that they are taken from
HOPELESS = 3  # times the most misfit that is usual; no patch of a real penumbra is at it
BETTER = 3  # times less misfit, for another reading of the files to be the right one


def checked_tiles(tiles: Iterable[Tile], observation: Observation) -> Iterator[Tile]:
    """The same tiles, unless most of their strong pixels are poor, and the files are to blame."""
    strong = poor = 0
    checked = False
    for box, maps in tiles:
        flags = maps["FLAGS"][_is_strong(observation, maps)]
        strong += flags.size
        poor += int(np.count_nonzero(flags & Flag.POOR_FIT.value))
        if not checked and strong >= MANY_STRONG and 2 * poor > strong:
            _check_misfit(observation)
            checked = True
        yield box, maps
    if not checked and strong >= LEAST_STRONG and 2 * poor > strong:
        _check_misfit(observation)


def check_mirror(
    observation: Observation, fitter: Fitter, spectra: Spectra, maps: dict[str, np.ndarray]
) -> None:
    """Raise if a few of a tile's pixels, and then the frame's, fit better in their mirror image.

    That leaves no more misfit than a real penumbra has, but the wrong azimuth or polarity. Only
    the magneto-optical effects tell it from the truth.
    """
    pixels = np.flatnonzero(_is_strong(observation, maps) & (maps["CHI2"] > ABOVE_NOISE))
    if pixels.size < LEAST_STRONG:
        return
    pixels = pixels[:: -(-pixels.size // WIDTH)]
    some = _reordered(spectra.take(pixels), (1, 2, 3), -1)
    own = {name: maps[name][pixels] for name in FITTED if name in maps}
    start = to_rows(some.frame.to_spectra(own | {"INCLINATION": 180 - own["INCLINATION"]}))
    chi2 = fitter.evaluate(some, start, MIRROR_STEPS)[solver.CHI2]
    if np.mean(chi2 < MIRROR_GAIN * maps["CHI2"][pixels]) <= 0.5:
        return
    spectra = _strong_pixels(observation)
    mirrored = _reordered(spectra, (1, 2, 3), -1)
    given, other = (fitter.fit(each, fitter.guess(each)) for each in (spectra, mirrored))
    better = other[solver.CHI2] < MIRROR_GAIN * given[solver.CHI2]
    if np.mean(better & (fitter.judge.badness(mirrored, other).max(axis=0) < 1)) > 0.5:
        raise InputError(f"{_opening(observation)} {_mix_up((1, 2, 3))}")


def _check_misfit(observation: Observation) -> None:
    """Raise, unless bounds, cross-talk or an unresolved field can account for the misfit."""
    spectra = _strong_pixels(observation)
    points = spectra.stokes[:, observation.continuum_points].mean(axis=1)
    leak = np.median(points / points[0], axis=1) * np.array([0, 1, 1, 1], np.float32)
    spectra = spectra._replace(stokes=spectra.stokes - leak[:, None, None] * spectra.stokes[0])
    # One that may fit a filling factor, within the widest bounds.
    fitter = Fitter(observation, FitSettings(filling_factor=True, stray_light=False))

    def badness(order: tuple[int, ...], sign: int) -> np.ndarray:
        read = _reordered(spectra, order, sign)
        return np.median(fitter.judge.badness(read, fitter.fit(read, fitter.guess(read))), axis=1)

    intensity, polarised = badness((1, 2, 3), 1)
    if max(intensity, polarised) <= 1:
        return
    others = {
        (order, sign): badness(order, sign).max()
        for order in permutations((1, 2, 3))
        for sign in (1, -1)
    }
    best = min(others, key=lambda reading: others[reading])
    if others[best] < min(1.5, max(intensity, polarised) / BETTER):
        raise InputError(f"{_opening(observation)} {_mix_up(best[0])}")
    if max(intensity, polarised) > HOPELESS:
        causes = [
            "the dispersion (see `wavelength`)",
            f"the line ({' and '.join(observation.lines)}; see `lines`)",
            "the Stokes order, which must be I, Q, U, V",
            "blends (see `exclude`)",
        ]
        seen = "The lines of I are not as the model has them" if intensity > 1 else "I fits"
        raise InputError(
            f"{_opening(observation)} {seen}; check {', then '.join(causes)}. To keep such"
            " fits, give a larger `noise`"
        )


def _reordered(spectra: Spectra, order: tuple[int, ...], sign: int) -> Spectra:
    """With Q, U and V taken from these indices, and V times the sign."""
    stokes = spectra.stokes[[0, *order]]
    stokes[3] *= sign
    missing = None if spectra.missing is None else spectra.missing[[0, *order]]
    return spectra._replace(stokes=stokes, missing=missing)


def _opening(observation: Observation) -> str:
    return f"{observation.cube.name}: most of the strongly polarised pixels are fitted poorly."


def _mix_up(order: tuple[int, ...]) -> str:
    """`order` gives the indices at which Q, U and V were found."""
    if order[2] != 3:
        return (
            f"They fit well with V at index {order[2]} of the Stokes axis, so check the Stokes"
            " order, which must be I, Q, U, V"
        )
    return (
        "They fit well in their mirror image, so check the Stokes order (Q and U may be swapped),"
        " the signs of U and V, and the sign of the dispersion"
    )


def _is_strong(observation: Observation, maps: Mapping[str, np.ndarray]) -> np.ndarray:
    return maps["POLARISATION"] > STRONG + 5 * observation.noise[1:].max() / maps["CONTINUUM"]


def _strong_pixels(observation: Observation) -> Spectra:
    """Some from all over the frame."""
    boxes, parts = list(observation.cube.boxes()), []
    for index in np.random.default_rng(0).permutation(len(boxes)):
        spectra = observation.spectra(boxes[index])
        pixels = np.flatnonzero(_is_strong(observation, spectra.brightness_maps()))
        if pixels.size:
            parts.append(spectra.take(pixels).measured())
        if len(parts) >= TILES and sum(part.shape[2] for part in parts) >= TRIED:
            break
    measured = np.concatenate(parts, axis=2)
    measured = measured.take(np.arange(0, measured.shape[2], 1 + measured.shape[2] // TRIED), 2)
    stokes = bridged(measured, missing := np.isnan(measured))
    continuum = continuum_of(stokes, observation.continuum_points)
    return Spectra(
        stokes, continuum, np.ones(len(continuum), bool), continuum.shape, missing=missing
    )
