"""How the light of many wavelengths adds up to each observed one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stokestui.settings.lines import LIGHT_SPEED, Line

SIGMAS_PER_FWHM = np.sqrt(8 * np.log(2))
NEGLIGIBLE = 3e-4  # of the light, at either end of a point's weights
STENCIL = np.arange(-2, 4)  # of the interpolation between internal wavelengths


class Response(NamedTuple):
    """Observed point i is Σ taps[i, k] × S(wavelength[first[i] + k]), for k below length[i]."""

    wavelength: np.ndarray
    first: np.ndarray
    length: np.ndarray
    taps: np.ndarray
    fwhm: float = 0  # Å

    def applied(self, stokes: np.ndarray) -> np.ndarray:
        """The observed spectra, from (4, internal wavelength, ...)."""
        if not self.fwhm:
            return stokes
        observed = np.empty((4, len(self.first), *stokes.shape[2:]), stokes.dtype)
        for index, (first, count) in enumerate(zip(self.first, self.length, strict=True)):
            taps, window = self.taps[index, :count], stokes[:, first : first + count]
            np.einsum("k,sk...->s...", taps.astype(stokes.dtype), window, out=observed[:, index])
        return observed


def internal_step(lines: Sequence[Line], width: float, fwhm: float) -> float:
    """At which the aliases of a narrow line, seen through a PSF, fall below 1e-3.

    `width` is the lines' usual Doppler width in km/s.
    """
    sharpest = 0.4 * width * min(line.wavelength for line in lines) / LIGHT_SPEED
    return 1.65 / np.hypot(1 / sharpest, 1 / max(fwhm / SIGMAS_PER_FWHM, sharpest))


def responses(
    seen: np.ndarray,
    light: np.ndarray,
    lines: Sequence[Line],
    width: float,
    fwhm: float,
    sparseness: float = 1,
) -> list[Response]:
    """Several on the same internal wavelengths, none of them sharper than `fwhm`.

    Each observed point has its `light`, (point, node), from the wavelengths `seen`, which are
    (response, point, node). A `sparseness` above 1 gives fewer internal ones than is exact.
    """
    step = sparseness * internal_step(lines, width, fwhm)
    margin = (4 + 2 * width) * lines[0].wavelength / LIGHT_SPEED
    reaches = {
        line.wavelength: (3500 * abs(line.splitting) + margin) / sparseness**2 for line in lines
    }
    internal, place = _graded_grid(seen, reaches, step)
    first, count, taps = _trimmed(*_banded(place, light))
    # None is kept in a gap between two regions.
    used = np.unique(first[:, None] + np.minimum(np.arange(count.max()), count[:, None] - 1))
    return [Response(internal[used], used.searchsorted(first), count, each, fwhm) for each in taps]


def _graded_grid(
    seen: np.ndarray, reaches: dict[float, float], step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Wavelengths `step` apart in each line's reach and sparser beyond, and `seen` in indices."""
    extra = 2 * np.ptp(seen) + 20 * step  # room for the stencil, where steps have grown
    fine = np.linspace(seen.min() - extra, seen.max() + extra, 40_000)
    if fine[1] - fine[0] > step / 4:  # lines lie far apart
        near = step * np.sinh(np.linspace(-12, 12, 2000)) * 10
        around = np.add.outer(list(reaches), near)
        fine = np.union1d(fine, around.clip(fine[0], fine[-1]))
    beyond = [abs(fine - centre) - reach for centre, reach in reaches.items()]
    density = 1 / np.hypot(step, np.maximum(np.min(beyond, axis=0), 0) / 3)
    index = np.cumsum(density * np.diff(fine, prepend=2 * fine[0] - fine[1]))
    return np.interp(np.arange(index[-1]), index, fine), np.interp(seen, fine, index)


def _banded(place: np.ndarray, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Share each node's light among the internal wavelengths around it, by Lagrange's formula."""
    below, (which, point) = place.astype(int), np.indices(place.shape[:2])[..., None]
    first = below.min(axis=(0, 2)) + STENCIL[0]
    taps = np.zeros((*place.shape[:2], np.ptp(below, axis=(0, 2)).max() + len(STENCIL)))
    for k in STENCIL:
        basis = np.prod([(place - below - m) / (k - m) for m in STENCIL if m != k], axis=0)
        np.add.at(taps, (which, point, below + k - first[:, None]), light * basis)
    return first, taps


def _trimmed(first: np.ndarray, taps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sizes = abs(taps).max(axis=0)
    start, cut = (
        (np.cumsum(side, axis=1) < NEGLIGIBLE).sum(axis=1) for side in (sizes, sizes[:, ::-1])
    )
    count = sizes.shape[1] - cut - start
    k = np.arange(count.max())
    kept = np.take_along_axis(taps, (start[None, :, None] + k) % sizes.shape[1], 2)
    kept *= k < count[:, None]
    return first + start, count, kept / kept.sum(axis=2, keepdims=True)
