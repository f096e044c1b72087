"""Which pixels of a region count toward its indices."""

import os
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.files import PathLike
from stokestui.data.fits.images import real
from stokestui.data.quantities import HELIOGRAPHIC
from stokestui.instruments.pictures import read_picture
from stokestui.regions.frames import RegionFrame
from stokestui.settings.files import Loaded

LEAST_CONFIDENCE = 70  # of HMI's conf_disambig
LEAST_BITMAP = 30  # from which a pixel is in HMI's patch
# On the record of AR 11158, this threshold keeps 90% of the pixels that HMI's masks do.
MOST_THRESHOLD = 200  # G
NOISE_LEVELS = 8
SAMPLED_ROWS = 32


def read_mask(mask: ArrayLike | PathLike) -> np.ndarray:
    """True where an array, a FITS image or a .npy file is neither 0 nor NaN."""
    source = os.fspath(mask) if isinstance(mask, str | os.PathLike) else Loaded(mask)
    return abs(read_picture(source, "MASK")[0]) > 0


def usual_threshold(frame: RegionFrame) -> float:
    """In G: well above the field's scatter between neighbours, but no stricter than HMI's masks."""
    maps = frame.maps
    if (earlier := real(maps.cards, "THRESHLD")) is not None:
        return earlier
    rows = slice(None, None, max(maps.shape[0] // SAMPLED_ROWS, 1))
    field = np.array([maps.rows(name, rows) for name in frame.vector], float)
    scatter = np.linalg.norm(np.diff(field, 2), axis=0) / 2
    scatter = scatter[np.isfinite(scatter)]
    noise = np.median(scatter) if scatter.size else np.inf
    return float(np.round(min(NOISE_LEVELS * noise, MOST_THRESHOLD)))


def counted(images: Mapping[str, np.ndarray], threshold: float | None) -> np.ndarray:
    """With no threshold, HMI's confidence decides."""
    strength = np.sqrt(sum(np.square(images[name]) for name in HELIOGRAPHIC))
    chosen = (images["REGION"] > 0) & (strength >= (threshold or 0))
    if threshold is None:
        chosen &= images["CONF_DISAMBIG"] >= LEAST_CONFIDENCE
    if "BITMAP" in images:
        chosen &= images["BITMAP"] >= LEAST_BITMAP
    return chosen
