"""The five metrics of Liu et al. (2020), for their six quantities and those of an LTE fit."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from stokestui.base.csvtext import csv_text
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, write_text
from stokestui.base.units import in_unit
from stokestui.data.boxes import Part
from stokestui.data.maps import Maps, components, folded
from stokestui.data.quantities import FIELD, HELIOGRAPHIC, unit_of
from stokestui.data.strata import is_stratified
from stokestui.data.strips import strips_of
from stokestui.evaluation.alignment import Matched
from stokestui.evaluation.overlaying import overlaid
from stokestui.evaluation.pixels import (
    SELECTING_MAPS,
    Images,
    Pixels,
    chosen_pixels,
    require_pixels,
)
from stokestui.evaluation.tallies import Tally
from stokestui.instruments import read_maps
from stokestui.settings import CompareSettings, MetricSettings
from stokestui.settings.depths import PLANES

MapsOrPath = Mapping[str, np.ndarray] | PathLike
# metrics.json: by quantity, then by score or by count of pixels.
Metrics = dict[str, dict[str, float | None]]


class Limits(NamedTuple):
    """The error below which a pixel agrees, and the jump from which it is an outlier."""

    agreement: float
    outlier: float


# Scored beside the field where both sides have them, and either is an LTE atmosphere.
LTE_LIMITS = {"VLOS": Limits(0.2, 2), "TEMPERATURE": Limits(100, 500)}
RESOLVED = ("BX_RESOLVED", "BY_RESOLVED", *HELIOGRAPHIC)  # scored where both sides have them
SCORED_PIXELS = 50_000  # at a time


def limits_of(name: str, settings: MetricSettings) -> Limits:
    if unit_of(name) == "G":
        return Limits(settings.agreement_gauss, settings.outlier_gauss)
    return LTE_LIMITS.get(name, Limits(settings.agreement_degrees, settings.outlier_degrees))


class Pair(NamedTuple):
    """One quantity of both sets of maps. A pixel missing from either is NaN in all three."""

    result: np.ndarray
    reference: np.ndarray
    error: np.ndarray  # reference − result


@checked_keywords
def compare(
    result: MapsOrPath,
    reference: MapsOrPath,
    *,
    azimuth: Literal["circular", "linear"] = "circular",
    agreement_gauss: float = 200,
    agreement_degrees: float = 10,
    outlier_gauss: float = 500,
    outlier_degrees: float = 20,
    strong_gauss: float = 500,
    mask: Mapping[str, float | Sequence[float]] | None = None,
    include_trained: bool = False,
    depth: float | None = None,
) -> Metrics:
    """MAE, percent agreement, R², Pearson's r and outlier difference, as in metrics.json.

    Both sets of maps have B (G), INCLINATION and AZIMUTH (degrees), each (y, x). A "circular"
    `azimuth` has a period of 180°. A pixel agrees if its error is below the `agreement_` limit,
    and is an outlier if it differs from most of its neighbours by the `outlier_` limit. A
    correlation or R² that a constant map leaves undefined is None.

    Pixels that a network on either side was trained on are left out, unless `include_trained` is
    set. `mask` keeps those with at least a `field` in G or a `polarisation`, or within a range of
    it, and with none of the `flags`. Each quantity also has its counts of pixels, and its scores
    where the reference has at least `strong_gauss`, such as `strong_mae`.

    Whichever side is stratified is taken at `depth`, in log τ, or else at −1. With an LTE
    atmosphere on either side, VLOS and TEMPERATURE are scored too, if both have them.
    So are BX_RESOLVED, BY_RESOLVED, BR, BTHETA and BPHI.

    Maps with pointings but different pixels are aligned by correlation, and the finer is averaged
    over the pixels of the coarser. Each quantity then also has `offset_west_arcsec` and
    `offset_north_arcsec`, which correct the result's pointing, `overlap_percent`, and the other
    figures of that alignment.
    """
    checked = CompareSettings.from_arguments(locals())
    matched = matched_sides(result, reference, checked)
    scorers: dict[str, _Scorer] = {}
    for pairs, pixels, own in paired_strips(matched, checked):
        strong = pairs["B"].reference >= checked.strong_gauss
        for name, pair in pairs.items():
            scorers.setdefault(name, _Scorer(name, checked)).add(pair, pixels, strong, own)
    require_pixels(scorers["B"].counts)
    alignment = matched.alignment._asdict() if matched.alignment else {}
    return {name: each.row() | alignment for name, each in scorers.items() if each.has_data}


class _Scorer:
    """Adds up all that is said of one quantity."""

    def __init__(self, name: str, settings: MetricSettings) -> None:
        agreement, self._jump = limits_of(name, settings)
        self._periodic = settings.azimuth == "circular" and name == "AZIMUTH"
        self._all, self._strong = (Tally(agreement, self._periodic) for _ in range(2))
        self._strong_gauss, self._outliers, self.has_data = settings.strong_gauss, 0, False
        self.counts: Counter[str] = Counter()

    def add(self, pair: Pair, pixels: Pixels, strong: np.ndarray, own: slice) -> None:
        """Rows outside `own`, like pixels that are not scored, count only as neighbours."""
        known, pixels = np.isfinite(pair.error[own]), Pixels(*(mask[own] for mask in pixels))
        scored = known & pixels.scored
        for tally, chosen in (self._all, scored), (self._strong, scored & strong[own]):
            tally.add(*(image[own][chosen] for image in pair))
        ours, theirs = (outliers(im, self._jump, self._periodic)[own][scored] for im in pair[:2])
        self._outliers += int(theirs.sum()) - int(ours.sum())
        self.counts.update(pixels.counts(known))
        self.has_data |= bool(known.any())

    def row(self) -> dict[str, float | None]:
        return {
            **self._all.scores(),
            "outlier_difference": self._outliers,
            **self.counts,
            "strong_gauss": self._strong_gauss,
            "strong_pixels": self._strong.count,
            **{f"strong_{key}": value for key, value in self._strong.scores().items()},
        }


def metrics_csv(metrics: Metrics) -> str:
    return csv_text([{"quantity": q, "unit": unit_of(q), **row} for q, row in metrics.items()])


def write_metrics(metrics: Metrics, folder: Path) -> None:
    write_text(folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    write_text(folder / "metrics.csv", metrics_csv(metrics))


def matched_sides(result: MapsOrPath, reference: MapsOrPath, settings: CompareSettings) -> Matched:
    given = _maps(result, "the result"), _maps(reference, "the reference")
    return overlaid(*at_depth(*given, settings.depth))


def paired_strips(
    matched: Matched, settings: CompareSettings
) -> Iterator[tuple[dict[str, Pair], Pixels, slice]]:
    """Some rows at a time, between a row on either side, and which of them are the strip's own."""
    rows, columns = matched.result.shape
    for span in strips_of(range(rows), columns, SCORED_PIXELS):
        start = max(span.start - 1, 0)
        pairs, pixels = paired_rows(matched, slice(start, min(span.stop + 1, rows)), settings)
        yield pairs, pixels, slice(span.start - start, span.stop - start)


def paired_rows(
    matched: Matched, span: slice, settings: CompareSettings
) -> tuple[dict[str, Pair], Pixels]:
    box = span, slice(0, matched.result.shape[1])
    ours, theirs = Part(matched.result, box), Part(matched.reference, box)
    pairs = _paired(ours, theirs, settings.azimuth == "circular")
    return pairs, chosen_pixels(ours, theirs, pairs["B"].reference, settings)


def _paired(first: Images, second: Images, circular: bool) -> dict[str, Pair]:
    """With `circular`, errors use the nearer branch of the azimuth."""
    ours, theirs = _field(first), _field(second)
    missing = ~np.isfinite(ours + theirs).all(axis=0)
    ours[:, missing] = theirs[:, missing] = np.nan
    moved = ours.copy()
    if circular:
        ours[2], theirs[2] = folded(ours[2]), folded(theirs[2])
        moved[2] = ours[2] + 180 * np.round((theirs[2] - ours[2]) / 180)
    a, b, c = (dict(zip(FIELD, f, strict=True)) | components(*f) for f in (ours, theirs, moved))
    pairs = {name: Pair(a[name], b[name], b[name] - c[name]) for name in a}
    return pairs | _other_pairs(first, second, missing)


def at_depth(result: Maps, reference: Maps, depth: float | None) -> tuple[Maps, Maps]:
    """Both sets of maps, with those that are stratified taken at that log τ.

    By default it is the depth at which the other set was taken, if it was.
    """
    if depth is None and (result.depths or reference.depths):
        depth = (reference if result.depths else result).cards.get("LOGTAU")
    if depth is None:
        return result, reference
    if not (result.depths or reference.depths):
        raise InputError(
            "`depth` needs an LTE atmosphere at all its depths, and both the result and the"
            " reference have one depth only"
        )
    first, second = (maps.at_depth(depth) if maps.depths else maps for maps in (result, reference))
    return first, second


def _other_pairs(result: Images, reference: Images, missing: np.ndarray) -> dict[str, Pair]:
    is_lte, pairs = "TEMPERATURE" in result or "TEMPERATURE" in reference, {}
    for name in (*RESOLVED, *(LTE_LIMITS if is_lte else ())):
        if name in result and name in reference:
            both = np.array([maps[name] for maps in (result, reference)], np.float32)
            if name in RESOLVED:
                both[0] *= result.get("FILLING_FACTOR", 1)
                both[1] *= reference.get("FILLING_FACTOR", 1)
            both[:, missing | ~np.isfinite(both).all(axis=0)] = np.nan
            pairs[name] = Pair(both[0], both[1], both[1] - both[0])
    return pairs


def outliers(image: np.ndarray, threshold: float, periodic: bool = False) -> np.ndarray:
    """Which pixels differ by the threshold or more from over four of their eight neighbours."""
    padded, (rows, columns) = np.pad(image, 1, constant_values=np.nan), image.shape
    differing = np.zeros(image.shape, np.uint8)
    for y, x in product(range(3), repeat=2):
        gap = abs(padded[y : y + rows, x : x + columns] - image)
        differing += (np.minimum(gap, 180 - gap) if periodic else gap) >= threshold
    return differing > 4


def _maps(source: MapsOrPath, role: str) -> Maps:
    maps = source if isinstance(source, Mapping) else read_maps(source)
    if missing := [name for name in FIELD if name not in maps]:
        raise InputError(f"{role} has no map of {', '.join(missing)}")
    if isinstance(maps, Maps) and len(maps.shape) == 2:
        return Maps(maps, maps.cards)  # so that what is read here is not kept
    others = ["FILLING_FACTOR", *SELECTING_MAPS, *RESOLVED]
    others += PLANES if is_stratified(maps) else LTE_LIMITS
    images = {
        name: np.atleast_2d(in_unit(maps[name], unit_of(name), name))
        for name in (*FIELD, *others)
        if name in maps
    }
    return Maps(images, maps.cards if isinstance(maps, Maps) else None)


def _field(maps: Images) -> np.ndarray:
    field = np.array([maps[name] for name in FIELD])
    field = field.astype(np.result_type(field, np.float32), copy=False)
    # Codes that differ in their filling factor agree only on the flux density.
    field[0] *= maps.get("FILLING_FACTOR", 1)
    return field
