"""From a frame's pixels to those of a CEA grid, a few rows of the frame at a time."""

import math

import numpy as np

from stokestui.base.parallel import Progress, in_order
from stokestui.data.maps import Maps
from stokestui.data.quantities import HELIOGRAPHIC, Images
from stokestui.regions.frames import HELIOGRAPHIC_ERRORS, IMAGE_ERRORS, LABELS, RegionFrame
from stokestui.regions.surfaces import Cea, pixels_at, projection_of

SAMPLES = 200_000  # at a time
SHARING = "SHARING"  # how many pixels of the grid share the noise of one of the frame's


def remapped(frame: RegionFrame, grid: Cea, threads: int | None, progress: Progress) -> Images:
    """BR, BTHETA and BPHI, their errors and the frame's other maps. NaN where it has no data."""
    if grid == frame.surface:
        pixels = np.indices(grid.shape, sparse=True)
        return _heliographic(frame, dict(frame.maps), *pixels)
    rows, columns = pixels_at(frame.surface, grid.all_places())
    # (row or column of the frame, row or column of the grid, pixel)
    steps = np.array([np.gradient(rows), np.gradient(columns)], np.float32).reshape(2, 2, -1)
    rows, columns = rows.ravel(), columns.ravel()
    height, width = frame.maps.shape
    seen = (abs(rows - (height - 1) / 2) < height / 2) & (
        abs(columns - (width - 1) / 2) < width / 2
    )
    order = np.flatnonzero(seen & np.isfinite(steps).all(axis=(0, 1)))
    order = order[np.argsort(rows[order].astype(np.int32), kind="stable")]
    # At least one sample in each of the frame's pixels.
    side = max(2, math.ceil(np.hypot(*steps[:, :, order]).max(initial=0)))

    def part(chosen: np.ndarray) -> Images:
        centres = np.array([rows[chosen], columns[chosen]])
        values = _means(frame.maps, centres, steps[:, :, chosen], side)
        return _heliographic(frame, values, *centres)

    images = {name: np.full(rows.size, np.nan, np.float32) for name in HELIOGRAPHIC}
    size, done = max(SAMPLES // side**2, 1), 0
    parts = [order[start : start + size] for start in range(0, len(order), size)]
    for chosen, values in zip(parts, in_order(part, parts, threads), strict=True):
        for name in values:
            if name not in images:
                images[name] = np.full(rows.size, np.nan, np.float32)
            images[name][chosen] = values[name]
        progress(done := done + len(chosen), len(order))
    return {name: image.reshape(grid.shape) for name, image in images.items()}


def _means(maps: Maps, centres: np.ndarray, steps: np.ndarray, side: int) -> Images:
    """Each map's mean over some pixels of the grid, where at least half of the pixel has data."""
    # scipy is slow to import, and a record that is on its grid needs none.
    from stokestui.data.resampling import mean_matrix

    offsets = (np.indices((side, side)).reshape(2, -1) + 0.5) / side - 0.5
    samples = centres[..., None] + steps.transpose(0, 2, 1) @ offsets
    (rows, columns), mean = mean_matrix(samples[::-1], 1, maps.shape)
    nearest = tuple(np.floor(centres + 0.5).astype(int) - [[rows.start], [columns.start]])
    area = abs(steps[0, 0] * steps[1, 1] - steps[0, 1] * steps[1, 0])  # in the frame's pixels
    covered = mean @ np.ones(mean.shape[1], np.float32)
    values = {SHARING: np.maximum(1 / area, 1)}
    for name in maps:
        window = maps.rows(name, rows)[:, columns]
        if name in LABELS:
            values[name] = window[nearest]
            continue
        is_error = name.endswith("_ERR")
        flat = np.square(window, dtype=float).ravel() if is_error else window.ravel()
        known = np.isfinite(flat)
        share = covered if known.all() else mean @ known.astype(np.float32)
        found = mean @ np.where(known, flat, 0) / np.where(share >= 0.5, share, np.nan)
        values[name] = np.sqrt(found / np.maximum(area, 1)) if is_error else found
    return values


def _heliographic(
    frame: RegionFrame, values: Images, rows: np.ndarray, columns: np.ndarray
) -> Images:
    """The field and its errors turned to up, south and west. The errors count as independent."""
    projection = projection_of(frame.surface)
    field = np.array([values.pop(name) for name in frame.vector])
    if frame.vector != HELIOGRAPHIC:
        field = projection.heliographic(field, rows, columns)
    field[:, ~np.isfinite(field).all(axis=0)] = np.nan
    turned = dict(zip(HELIOGRAPHIC, field, strict=True))
    if frame.errors == IMAGE_ERRORS:
        alone = np.eye(3).reshape(3, 3, *[1] * (field.ndim - 1))
        variances = sum(
            projection.heliographic(axis * values.pop(name), rows, columns) ** 2
            for axis, name in zip(alone, frame.errors, strict=True)
        )
        turned |= dict(zip(HELIOGRAPHIC_ERRORS, np.sqrt(variances), strict=True))
    return turned | values
