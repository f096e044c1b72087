"""Why most of a frame's strong pixels are fitted poorly, if the files are to blame."""

from collections.abc import Callable, Iterable, Iterator
from itertools import permutations

import numpy as np

from stokestui.errors import InputError
from stokestui.gaps import bridged
from stokestui.mapfile import Tile
from stokestui.milne import solver
from stokestui.milne.fitting import Fitter
from stokestui.observation import Observation, Spectra, continuum_of
from stokestui.quantities import Flag
from stokestui.settings import FitSettings

STRONG = 0.03  # polarisation, above that of the noise
LEAST_STRONG = 10  # pixels; fewer are only flagged
MANY_STRONG = 300  # pixels, beside whose fit a check costs little
ABOVE_NOISE = 1.5  # χ²
MIRROR_GAIN = 0.75  # of χ²
TRIED, TILES = 64, 4  # pixels, and the tiles that they are taken from
HOPELESS = 3  # times the most misfit that is usual; no patch of a real penumbra is at it
BETTER = 3  # times less misfit, for another reading of the files to be the right one


def checked_tiles(tiles: Iterable[Tile], observation: Observation) -> Iterator[Tile]:
    """The same tiles, unless they show that the files were misread."""
    strong = poor = above_noise = 0
    checks_left = [_check_misfit, _check_mirror]

    def check(function: Callable[[Observation, Spectra], None], count: int, least: int) -> None:
        if function in checks_left and strong >= least and 2 * count > strong:
            checks_left.remove(function)
            if len((spectra := _strong_pixels(observation)).valid) >= LEAST_STRONG:
                function(observation, spectra)

    for box, maps in tiles:
        chosen = _is_strong(observation, maps["POLARISATION"], maps["CONTINUUM"])
        strong += np.count_nonzero(chosen)
        poor += np.count_nonzero(maps["FLAGS"][chosen] & Flag.POOR_FIT.value)
        above_noise += np.count_nonzero(maps["CHI2"][chosen] > ABOVE_NOISE)
        check(_check_misfit, poor, MANY_STRONG)
        check(_check_mirror, above_noise, MANY_STRONG)
        yield box, maps
    check(_check_misfit, poor, LEAST_STRONG)


def _check_mirror(observation: Observation, spectra: Spectra) -> None:
    """A mirror image of the spectra leaves no more misfit than a real penumbra does, but it has
    the wrong azimuth or polarity. Only the magneto-optical effects tell it from the truth."""
    fitter = Fitter(observation, FitSettings(filling_factor=False, stray_light=False))
    mirrored = _reordered(spectra, (1, 2, 3), -1)
    own, other = (fitter.fit(each, fitter.guess(each)) for each in (spectra, mirrored))
    better = other[solver.CHI2] < MIRROR_GAIN * own[solver.CHI2]
    if np.mean(better & (fitter.judge.badness(mirrored, other).max(axis=0) < 1)) > 0.5:
        raise InputError(f"{_opening(observation)} {_mix_up((1, 2, 3))}")


def _check_misfit(observation: Observation, spectra: Spectra) -> None:
    """Raise, unless the user's bounds or an unresolved field can account for the misfit."""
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


def _is_strong(
    observation: Observation, polarisation: np.ndarray, continuum: np.ndarray
) -> np.ndarray:
    return polarisation > STRONG + 5 * observation.noise[1:].max() / continuum


def _strong_pixels(observation: Observation) -> Spectra:
    """Some from all over the frame."""
    boxes, parts = list(observation.cube.boxes()), []
    for index in np.random.default_rng(0).permutation(len(boxes)):
        spectra = observation.spectra(boxes[index])
        looks = spectra.brightness_maps()
        pixels = np.flatnonzero(_is_strong(observation, looks["POLARISATION"], looks["CONTINUUM"]))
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
