"""The current-free field that has the observed component along the line of sight."""

import math
from itertools import product

import numpy as np
from scipy import fft, ndimage

from stokestui.ambiguity.geometry import SurfaceGeometry
from stokestui.base.parallel import in_order
from stokestui.data.fits.mapfile import Box

PATCH_SPACING = 0.15  # solar radii
LEAST_SPACING = 16  # pixels
MARGIN = 0.3  # of the frame, on each side, between it and its periodic copies
FADE = 16  # pixels over which the field dies away in a gap


def potential_field(los: np.ndarray, geometry: SurfaceGeometry, threads: int | None) -> np.ndarray:
    """BX + i·BY. A frame in which the Sun curves is blended from overlapping tangent planes."""
    valid = np.isfinite(los)
    spacing = max(PATCH_SPACING * geometry.solar_radius, LEAST_SPACING)
    if max(los.shape) <= 3 * spacing:
        return _on_plane(los, geometry, geometry.plane(valid))

    def patch(centre: tuple[int, ...]) -> tuple[Box, np.ndarray | float]:
        kept, seen = _around(centre, step), _around(centre, 3 * step // 2)
        if not valid[kept].any():
            return kept, 0.0
        normal = geometry.plane(valid[kept], (kept[0].start, kept[1].start))
        field = _on_plane(los[seen], geometry, normal)
        rows, columns = (np.arange(size)[span] for size, span in zip(los.shape, kept, strict=True))
        # Tents that reach to the next centres add up to 1 everywhere.
        tent = np.outer(1 - abs(rows - centre[0]) / step, 1 - abs(columns - centre[1]) / step)
        return kept, tent * field[np.ix_(rows - seen[0].start, columns - seen[1].start)]

    step, total = round(spacing), np.zeros(los.shape, np.complex64)
    centres = product(*(range(0, size + step - 1, step) for size in los.shape))
    for box, part in in_order(patch, centres, threads):
        total[box] += part
    return total


def _around(centre: tuple[int, ...], reach: int) -> Box:
    rows, columns = (slice(max(middle - reach, 0), middle + reach) for middle in centre)
    return rows, columns


def _on_plane(los: np.ndarray, geometry: SurfaceGeometry, normal: np.ndarray) -> np.ndarray:
    """A wave exp(ik·r − |k|h) of the potential has its field along |k|·n − ik."""
    padded, image = _padded(_filled(los))
    per_column = fft.rfftfreq(padded.shape[1]).astype(np.float32)
    per_row = fft.fftfreq(padded.shape[0]).astype(np.float32)[:, None]
    k = [x * per_column + y * per_row for x, y in geometry.gradients(normal).tolist()]
    decay = np.sqrt(sum(np.square(part) for part in k))
    decay[0, 0] = 1  # the mean field is taken as vertical

    def along(axis: int) -> np.ndarray:
        return decay * float(normal[axis]) - 1j * k[axis]

    amplitude, size = fft.rfft2(padded), padded.shape
    del padded
    amplitude /= along(2)
    field = np.empty(los.shape, np.complex64)
    for axis, part in enumerate((field.real, field.imag)):
        part[:] = fft.irfft2(amplitude * along(axis), size, overwrite_x=True)[image]
    return field


def _filled(los: np.ndarray) -> np.ndarray:
    """Zeros in a gap would make two sharp edges, each with a strong false field."""
    missing = np.isnan(los)
    if not missing.any():
        return los
    distance, nearest = ndimage.distance_transform_edt(missing, return_indices=True)
    filled = los[tuple(nearest)] * np.exp(-np.square(distance / FADE), dtype=np.float32)
    return np.where(missing, ndimage.uniform_filter(filled, 3), los)


def _padded(los: np.ndarray) -> tuple[np.ndarray, Box]:
    """Fade the edges slowly, since a spot that the frame cuts goes on beyond it."""
    margin = math.ceil(MARGIN * math.sqrt(los.size))
    sizes = [fft.next_fast_len(size + 2 * margin, real=True) for size in los.shape]
    widths = [(margin, size - has - margin) for size, has in zip(sizes, los.shape, strict=True)]
    fades = [
        np.pad(np.ones(size, np.float32), width, "linear_ramp")
        for size, width in zip(los.shape, widths, strict=True)
    ]
    rows, columns = (slice(margin, margin + size) for size in los.shape)
    # From a median, because the outermost row of a real scan is often bad.
    return np.pad(los, widths, "median", stat_length=5) * np.outer(*fades), (rows, columns)
