"""How two images with pixels of one size lie on each other. NaN is no data."""

import bisect
import math
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

LEAST_PIXELS = 100
COARSE = 4  # detail lies between a scale and so many times that
LEAST_BLUR, MOST_BLUR, BLUR_STEP = 0.4, 2.5, 0.05  # σ, in pixels
BLUR_BANDS = (0.6, 1.5, 5)  # σ of the edges of two bands of scales
STEPS, SETTLED = 12, 0.005  # the latter in pixels


def smoothed(images: np.ndarray, known: np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    """The Gaussian mean of the known pixels, in the last two axes."""
    total, weight = (
        ndimage.gaussian_filter(part, sigma, mode="constant", truncate=3, axes=(-2, -1))
        for part in (np.where(known, images, 0), known.astype(np.float32))
    )
    return total / np.maximum(weight, 1e-6)


def detail(images: np.ndarray, known: np.ndarray, scale: float = 1) -> np.ndarray:
    """Without the noise, and without the large scales at which any two regions look alike."""
    return known * (smoothed(images, known, scale) - smoothed(images, known, COARSE * scale))


def _features(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The detail, compressed so that no single spot decides. 0 for an image without any."""
    fine = detail(image.astype(float), known)
    size = math.sqrt(np.square(fine).sum() / max(known.sum(), 1))
    flat = size <= 1e-5 * abs(image[known]).max(initial=0)
    return np.zeros_like(fine) if flat else np.arcsinh(fine / size)


def is_flat(image: np.ndarray) -> bool:
    return not _features(image, np.isfinite(image)).any()


def likeness_by_lag(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """How far the correlation is above chance, in arbitrary units, for each overlap of the two.

    At [y, x], the last pixel of `moving` lies on pixel [y, x] of `fixed`. Each overlap has its own
    means and variances (Padfield 2012).
    """
    shape = np.add(fixed.shape, moving.shape) - 1
    padded = [fft.next_fast_len(length, real=True) for length in shape]

    def spectra(image: np.ndarray) -> list[np.ndarray]:
        features = _features(image, known := np.isfinite(image))
        return [fft.rfft2(np.float32(part), padded) for part in (known, features, features**2)]

    ours, theirs = spectra(fixed), spectra(moving[::-1, ::-1])

    def summed(i: int, j: int) -> np.ndarray:
        return fft.irfft2(ours[i] * theirs[j], padded)[: shape[0], : shape[1]]

    count, a, b = summed(0, 0).clip(1), summed(1, 0), summed(0, 1)
    # The floor keeps rounding errors in an empty part from correlating.
    floor = 1e-3 * count + 1e-5 * count.max()
    spreads = [np.maximum(summed(*i) - s * s / count, floor) for i, s in (((2, 0), a), ((0, 2), b))]
    r = (summed(1, 1) - a * b / count) / np.sqrt(spreads[0] * spreads[1])
    return np.where(count >= LEAST_PIXELS, np.arctanh(r.clip(0, 0.99)) * np.sqrt(count), 0)


class Warp(NamedTuple):
    amounts: np.ndarray  # of each motion
    misfit: float  # 1 − r² of the detail


def fitted_warp(
    fixed: np.ndarray, moving: np.ndarray, motions: np.ndarray, scales: tuple[float, ...]
) -> Warp:
    """How much of each motion lays `moving` on `fixed`, by Gauss-Newton steps at each scale.

    `motions` is (motion, 2, rows, columns): how far away each pixel looks, in columns and rows.
    """
    has_data = np.isfinite(moving)
    nearest = ndimage.distance_transform_edt(~has_data, return_distances=False, return_indices=True)
    spline = ndimage.spline_filter(moving[tuple(nearest)], mode="nearest")
    amounts, misfit = np.zeros(len(motions)), 1.0
    for scale in scales:
        for _ in range(STEPS):
            at = np.indices(fixed.shape) + np.tensordot(amounts, motions, 1)[::-1]
            warped = ndimage.map_coordinates(
                spline, at, np.float32, mode="nearest", prefilter=False
            )
            known = np.isfinite(fixed) & ndimage.map_coordinates(has_data, at, order=0)
            if known.sum() < LEAST_PIXELS:
                return Warp(0 * amounts, 1)
            slopes = (motions * np.gradient(warped)[::-1]).sum(axis=1)
            terms = detail(np.array([fixed, warped, *slopes]), known, scale)[:, known].astype(float)
            products = terms @ terms.T
            gain, *steps = solution = np.linalg.lstsq(products[1:, 1:], products[0, 1:])[0]
            if not gain > 0:
                return Warp(0 * amounts, 1)
            misfit = 1 - solution @ products[0, 1:] / products[0, 0]
            step = np.array(steps) / gain
            farthest = abs(np.tensordot(step, motions, 1)[:, known]).max()
            amounts += step / max(farthest / (2 * scale), 1)  # the slopes hold no farther
            if farthest < SETTLED * scale**2:
                break
    return Warp(amounts, misfit)


class Evidence(NamedTuple):
    """That two images which were laid on each other show the same thing."""

    correlation: float  # of their detail
    sigmas: float  # by which that is above chance
    roundness: float  # 0 if they could slide along stripes, and 1 if no direction is special


def evidence(fixed: np.ndarray, moving: np.ndarray) -> Evidence:
    known = np.isfinite(fixed + moving)
    a, b = _features(fixed, known), _features(moving, known)
    if known.sum() < LEAST_PIXELS or not (a * b).any():
        return Evidence(0, 0, 0)
    r = float(np.corrcoef(a[known], b[known])[0, 1])
    # Independent samples: the area that holds structure, over that of one feature (Bartlett 1935).
    powers = [abs(fft.fft2(image)) ** 2 for image in (a, b)]
    feature = a.size * (powers[0] * powers[1]).sum() / (powers[0].sum() * powers[1].sum())
    area = min(np.square(a).sum() * np.square(b).sum() / np.square(a * b).sum() * 3, known.sum())
    inner = ndimage.binary_erosion(known)
    slopes = [np.array(np.gradient(image))[:, inner if inner.any() else known] for image in (a, b)]
    shared = slopes[0] @ slopes[1].T
    least, most = np.linalg.eigvalsh(shared + shared.T)
    sigmas = math.atanh(np.clip(r, 0, 0.9999)) * math.sqrt(area / feature)
    return Evidence(r, sigmas, least / most if most > 0 else 0)


def fitted_blur(blunt: np.ndarray, sharp: np.ndarray, aspect: np.ndarray) -> float:
    """The σ of the Gaussian that gives `sharp` the resolution of `blunt`.

    It is `aspect` times that in rows and columns. It leaves the finest structure of `blunt` as
    strong in `sharp` as the coarser is. The best agreement would ask for more, to smooth the noise.
    """
    has_data = np.isfinite(sharp)
    inner = ndimage.binary_erosion(ndimage.binary_closing(has_data), iterations=3)
    known = np.isfinite(blunt) & has_data & inner
    if known.sum() < LEAST_PIXELS:
        return 0

    def bands(image: np.ndarray) -> np.ndarray:
        levels = [smoothed(image, known, sigma)[known] for sigma in BLUR_BANDS]
        return np.diff(levels, axis=0).astype(float)

    wanted = bands(blunt)
    power = np.square(wanted).sum(axis=1) + 1e-30

    def excess(sigma: float) -> float:
        fine, coarse = (bands(smoothed(sharp, has_data, sigma * aspect)) * wanted).sum(1) / power
        return fine - coarse

    halfway = np.arange(LEAST_BLUR, MOST_BLUR, BLUR_STEP) - BLUR_STEP / 2
    count = bisect.bisect(halfway.tolist(), False, key=lambda sigma: excess(sigma) <= 0)
    return LEAST_BLUR + BLUR_STEP * (count - 1) if count else 0
