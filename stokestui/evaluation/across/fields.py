"""Both sides' flux densities on the target's pixels, and along the same axes."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import numpy as np
from scipy import ndimage

from stokestui.data.boxes import Part, pixels_of
from stokestui.data.fits.mapfile import Box
from stokestui.data.maps import Maps, components, folded
from stokestui.data.quantities import COMPONENTS, FIELD, HELIOGRAPHIC, TRAINED, Flag, Images
from stokestui.data.resampling import Layers, Sums, area_sums
from stokestui.data.selection import select
from stokestui.data.strips import Computed
from stokestui.evaluation.across.aligning import Aligned, Overlay
from stokestui.evaluation.across.sides import TRANSVERSE, Side, flux_vector
from stokestui.settings import Crop

SCALARS = ("VLOS", "TEMPERATURE", "CONTINUUM", "POLARISATION")
BLOCK_PIXELS, KEPT_BLOCKS = 50_000, 4
LEAST_BLUR_INSIDE = 0.9  # the share of a pixel's blur that must come from within the source
LEAST_MARKED = 0.01  # the share of a pixel from which it takes a flag


def on_target(found: Aligned) -> tuple[Maps, Maps]:
    """The source and the target within their overlap. They are worked out as they are read."""
    (source, target), box = found.overlay, found.overlay.box()
    rows, columns = ((span.start, span.stop) for span in box)
    cut = select(target.maps.shape, Crop(x=columns, y=rows), 1, 1, target.name).of_maps(target.maps)
    origin = {key: source.maps.cards[key] for key in ("SIMULATE",) if key in source.maps.cards}
    cards = {key: value for key, value in cut.cards.items() if key != "SIMULATE"} | origin
    averaged = _by_blocks(partial(_averaged, found), box, _names(source))
    if target.is_remapped:
        turned = _by_blocks(partial(_remapped_target, found.overlay), box, _names(target))
        cut = Maps(turned, cut.cards)
    return Maps(averaged, cards), cut


def _names(side: Side) -> list[str]:
    """The maps whose mean has a meaning."""
    others = [name for name in (*HELIOGRAPHIC, *SCALARS, "FLAGS", TRAINED) if name in side.maps]
    return [*FIELD, *COMPONENTS, *(TRANSVERSE if side.is_resolved else ()), *others]


def _by_blocks(make: Callable[[Box], Images], box: Box, names: list[str]) -> dict[str, Computed]:
    """Maps of a box that are made together, some rows at a time."""
    rows, columns = box
    shape = rows.stop - rows.start, columns.stop - columns.start
    height = math.ceil(BLOCK_PIXELS / shape[1])

    @lru_cache(KEPT_BLOCKS)
    def block(index: int) -> Images:
        start = rows.start + index * height
        return make((slice(start, min(start + height, rows.stop)), columns))

    def read(name: str, span: slice) -> np.ndarray:
        first, skipped = divmod(span.start, height)
        parts = [block(index)[name] for index in range(first, math.ceil(span.stop / height))]
        return np.concatenate(parts)[skipped : skipped + span.stop - span.start]

    return {name: Computed(shape, partial(read, name)) for name in names}


@np.errstate(invalid="ignore")  # an infinite value is no data
def _layers(side: Side, box: Box) -> Images:
    """What may be averaged. The azimuth may not: it is doubled, so that 179° and 1° agree."""
    maps = Part(side.maps, box)
    filling = maps.get("FILLING_FACTOR", 1)
    layers = {name: maps[name] for name in SCALARS if name in maps}
    layers |= {name: filling * maps[name] for name in (*HELIOGRAPHIC, *TRANSVERSE) if name in maps}
    if side.is_remapped:
        x, y, z = flux_vector(side, maps)
        layers |= dict(zip(TRANSVERSE, (x, y), strict=True))
    else:
        x, y, z = components(filling * maps["B"], maps["INCLINATION"], maps["AZIMUTH"]).values()
    length = np.hypot(x, y)
    doubled = np.array([x * x - y * y, 2 * x * y]) / np.maximum(length, 1e-20)
    return layers | {"z": z + 0 * length, "length": length, "cos": doubled[0], "sin": doubled[1]}


def _marks(side: Side, box: Box) -> Images:
    """Each flag as an image of its own."""
    maps = Part(side.maps, box)
    marks = {TRAINED: maps[TRAINED] > 0} if TRAINED in maps else {}
    if "FLAGS" in maps:
        flags = np.nan_to_num(maps["FLAGS"]).astype(int)
        marks |= {str(flag.value): flags & flag.value > 0 for flag in Flag}
    return marks


def _sums(
    overlay: Overlay, read: Callable[[Side, Box], Images], box: Box
) -> tuple[list[str], Sums]:
    source, target = overlay
    names = list(read(source, np.s_[0:1, 0:1]))
    layers = Layers(
        len(names), source.maps.shape, lambda part: np.array([*read(source, part).values()], "f4")
    )
    return names, area_sums(layers, partial(target.projection.pixels_in, source.projection), box)


def _averaged(found: Aligned, box: Box) -> Images:
    overlay, margins = found.overlay, np.ceil(3 * found.blur_pixels).astype(int)
    rows, columns = (slice(s.start - m, s.stop + m) for s, m in zip(box, margins, strict=True))
    inner = tuple(slice(m, m + s.stop - s.start) for s, m in zip(box, margins, strict=True))
    names, sums = _sums(overlay, _layers, (rows, columns))

    def blurred(images: np.ndarray) -> np.ndarray:
        smooth = ndimage.gaussian_filter(images, found.blur_pixels, truncate=3, axes=(-2, -1))
        return smooth[..., *inner]

    # Narrow gaps, such as a raster's lost steps, are no edge.
    reached = ndimage.grey_closing(sums.cover[-1] > 0, 3).astype(np.float32)
    kept = np.isfinite(sums.mean()[:, *inner]) & (blurred(reached) > LEAST_BLUR_INSIDE)
    means = blurred(sums.total) / np.where(kept, blurred(sums.cover), np.nan)
    images = _field(dict(zip(names, means, strict=True)), _rotation(overlay, overlay.source, box))
    return images | _averaged_marks(overlay, box, np.isnan(images["B"]))


def _averaged_marks(overlay: Overlay, box: Box, missing: np.ndarray) -> Images:
    if not overlay.source.maps.keys() & {TRAINED, "FLAGS"}:
        return {}
    names, sums = _sums(overlay, _marks, box)
    marked = dict(zip(names, sums.total > LEAST_MARKED, strict=True))
    marked[str(Flag.NO_DATA.value)] = missing
    flags = sum(flag.value * marked.get(str(flag.value), 0) for flag in Flag)
    return {"FLAGS": np.asarray(flags, np.int16), TRAINED: np.asarray(marked.get(TRAINED, 0), "f4")}


def _remapped_target(overlay: Overlay, box: Box) -> Images:
    maps = Part(overlay.target.maps, box)
    marks = {name: maps[name] for name in ("FLAGS", TRAINED) if name in maps}
    return _field(_layers(overlay.target, box), _rotation(overlay, overlay.target, box)) | marks


def _rotation(overlay: Overlay, side: Side, box: Box) -> np.ndarray:
    """(3, 3, rows, columns): from a side's components to those that are scored.

    Those are the target's, unless it is a CEA map: a field that is not resolved cannot be turned to
    the vertical, but a CEA map can always be turned to the line of sight.
    """
    source, target = overlay
    pixels = pixels_of(box)
    old, new = (
        each.projection.axes(target.projection.pixels_in(each.projection, pixels))
        for each in (side, source if target.is_remapped else target)
    )
    return np.einsum("ik...,jk...->ij...", new, old).astype(np.float32)


def _field(means: Mapping[str, np.ndarray], rotation: np.ndarray) -> Images:
    """Maps from the means of `_layers`."""
    doubled, z = means["cos"] + 1j * means["sin"], means["z"]
    # The mean of the vectors, each taken in the direction that is nearer to their common axis.
    length = np.sqrt(means["length"] * (means["length"] + abs(doubled)) / 2)
    azimuth = np.angle(doubled) / 2
    x, y = length * np.cos(azimuth), length * np.sin(azimuth)
    # Without its sign, the transverse field can only be turned about the line of sight.
    flat = np.einsum("ij...,j...->i...", rotation[:2, :2], [x, y])
    vector = np.array([*flat * length / np.maximum(np.hypot(*flat), 1e-20), z])
    images = {name: means[name] for name in (*HELIOGRAPHIC, *SCALARS) if name in means}
    if all(name in means for name in TRANSVERSE):
        along, across = (means[name] for name in TRANSVERSE)
        sign = np.where(x * along + y * across < 0, np.float32(-1), np.float32(1))
        signed, resolved = (
            np.einsum("ij...,j...->i...", rotation, [*transverse, z])
            for transverse in ((sign * x, sign * y), (along, across))
        )
        vector = np.where(np.isfinite(along + across), signed, vector)
        images |= dict(zip(TRANSVERSE, resolved[:2], strict=True))
    x, y, z = vector
    inclination, azimuth = np.degrees([np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)])
    field = np.linalg.norm(vector, axis=0), inclination, folded(azimuth)
    return dict(zip(FIELD, field, strict=True)) | components(*field) | images
