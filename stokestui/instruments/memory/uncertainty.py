"""From an uncertainty for every value to the noise at each wavelength, which the fit takes."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.cube import Cube
from stokestui.instruments.sampling import SAMPLE_LINES, SAMPLE_PIXELS, thinned

WORTHLESS = 5  # times the uncertainty that is usual for a value's wavelength and pixel


def standard_deviations(data: Any) -> np.ndarray | None:
    """Of an NDData, in its unit and its shape."""
    from astropy.nddata import StdDevUncertainty

    if (given := data.uncertainty) is None:
        return None
    if given.uncertainty_type not in ("std", "var", "ivar"):
        raise InputError(
            "the cube's uncertainty does not say whether it is a standard deviation or a variance;"
            " wrap it in StdDevUncertainty or VarianceUncertainty, or give `noise`"
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        own = given.represent_as(StdDevUncertainty)
    scale = 1 if own.unit is None or data.unit is None else own.unit.to(data.unit)
    return np.broadcast_to(own.array if scale == 1 else scale * own.array, data.data.shape)


def with_uncertainty(cube: Cube, deviations: Cube) -> Cube:
    """With the median uncertainty as its noise, and with gaps where a value is far less certain."""
    if (noise := _usual(cube, deviations)) is None:
        return cube

    def read(span: slice) -> np.ndarray:
        counts, relative = cube.read(span), deviations.read(span) / noise[..., None, None]
        # A pixel that is noisier throughout keeps its values. Its χ² then widens its errors.
        of_pixel = np.fmax(np.median(np.nan_to_num(relative, nan=1, posinf=1), axis=1), 1)
        counts[~(relative <= WORTHLESS * of_pixel[:, None])] = np.nan
        return counts

    return replace(cube, read=read, noise=noise.astype(float))


def _usual(cube: Cube, deviations: Cube) -> np.ndarray | None:
    """(4, wavelength), over pixels from all over the frame. None if none has an uncertainty."""
    length, parts = cube.shape[cube.axis], []
    thickness = -(-SAMPLE_PIXELS // SAMPLE_LINES // cube.shape[1 - cube.axis])
    for start in range(0, length, max(thickness, length // SAMPLE_LINES)):
        counts, own = (each.read(slice(start, start + thickness)) for each in (cube, deviations))
        known = np.isfinite(counts) & np.isfinite(own) & (own > 0)
        pair = np.where(known, own, np.nan), np.nan_to_num(counts[:1], posinf=0, neginf=0)
        joined = np.concatenate(pair).reshape(5, len(cube.wavelength), -1)
        parts.append(thinned(joined, SAMPLE_PIXELS // SAMPLE_LINES))
    sample = np.concatenate(parts, axis=2)
    # The sky and padding have less noise, and might outvote the disc.
    brightness = sample[4].max(axis=0)
    sample = sample[:4, :, brightness >= np.quantile(brightness, 0.98) / 2]
    if np.isnan(sample).all():
        return None
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of all-NaN slices
        noise = np.nanmedian(sample, axis=2)
        # What is masked in every pixel needs some noise too.
        for usual in np.nanmedian(noise, axis=1, keepdims=True), np.nanmedian(noise):
            noise = np.where(np.isnan(noise), usual, noise)
    return noise
