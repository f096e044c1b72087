"""The five metrics of Liu et al. (2020), for their six quantities and those of an LTE fit."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from stokestui.base.csvtext import csv_text
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, write_text
from stokestui.base.units import in_unit
from stokestui.data.grids import PixelGrid
from stokestui.data.maps import Maps, components, folded
from stokestui.data.matching import matched
from stokestui.data.quantities import FIELD, unit_of
from stokestui.data.strata import is_stratified
from stokestui.evaluation.pixels import SELECTING_MAPS, Pixels, chosen_pixels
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


def limits_of(name: str, settings: MetricSettings) -> Limits:
    if unit_of(name) == "G":
        return Limits(settings.agreement_gauss, settings.outlier_gauss)
    return LTE_LIMITS.get(name, Limits(settings.agreement_degrees, settings.outlier_degrees))


class Pair(NamedTuple):
    """One quantity of both sets of maps. A pixel missing from either is NaN in all three."""

    result: np.ndarray
    reference: np.ndarray
    error: np.ndarray  # reference − result


class Comparison(NamedTuple):
    """Both sets of maps at the chosen depth, and on the result's pixels."""

    result: Maps
    reference: Maps
    pairs: dict[str, Pair]  # by quantity, with the pixels that are not scored too
    pixels: Pixels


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
    """
    checked = CompareSettings.from_arguments(locals())
    comparison = compared(result, reference, checked)
    metrics: Metrics = {}
    for name, pair in comparison.pairs.items():
        agreement, jump = limits_of(name, checked)
        periodic, known = (
            checked.azimuth == "circular" and name == "AZIMUTH",
            np.isfinite(pair.error),
        )
        scored = known & comparison.pixels.scored
        strong = scored & (comparison.pairs["B"].reference >= checked.strong_gauss)
        # A pixel that is not scored is still a neighbour.
        ours, theirs = (int(outliers(image, jump, periodic)[scored].sum()) for image in pair[:2])
        metrics[name] = {
            **_scores(pair, scored, agreement, periodic),
            "outlier_difference": theirs - ours,
            **comparison.pixels.counts(known),
            "strong_gauss": checked.strong_gauss,
            "strong_pixels": int(strong.sum()),
            **{f"strong_{k}": v for k, v in _scores(pair, strong, agreement, periodic).items()},
        }
    return metrics


def _scores(
    pair: Pair, pixels: np.ndarray, agreement: float, periodic: bool
) -> dict[str, float | None]:
    if not pixels.any():
        return dict.fromkeys(("mae", "pa", "r2", "ppmcc"))
    guess, truth, error = (image[pixels] for image in pair)
    # Not the values moved to the nearest branch: those correlate even when they are random.
    r2, ppmcc = _correlations(*(_on_circle(v) if periodic else v[None] for v in (guess, truth)))
    return {
        "mae": float(abs(error).mean(dtype=float)),
        "pa": float(100 * np.mean(abs(error) < agreement)),
        "r2": r2,
        "ppmcc": ppmcc,
    }


def metrics_csv(metrics: Metrics) -> str:
    return csv_text([{"quantity": q, "unit": unit_of(q), **row} for q, row in metrics.items()])


def write_metrics(metrics: Metrics, folder: Path) -> None:
    write_text(folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    write_text(folder / "metrics.csv", metrics_csv(metrics))


def compared(result: MapsOrPath, reference: MapsOrPath, settings: CompareSettings) -> Comparison:
    """All that scores, plots and residuals are made from."""
    given = _maps(result, "the result"), _maps(reference, "the reference")
    first, second = at_depth(*given, settings.depth)
    second = on_result(first, second)
    pairs = _paired(first, second, settings.azimuth == "circular")
    pixels = chosen_pixels(first, second, pairs["B"].reference, settings)
    return Comparison(first, second, pairs, pixels)


def _paired(first: Maps, second: Maps, circular: bool) -> dict[str, Pair]:
    """With `circular`, errors use the nearer branch of the azimuth."""
    ours, theirs = _field(first), _field(second)
    missing = ~np.isfinite(ours + theirs).all(axis=0)
    if missing.all():
        raise InputError("no pixel has a value in both the result and the reference")
    ours[:, missing] = theirs[:, missing] = np.nan
    moved = ours.copy()
    if circular:
        ours[2], theirs[2] = folded(ours[2]), folded(theirs[2])
        moved[2] = ours[2] + 180 * np.round((theirs[2] - ours[2]) / 180)
    a, b, c = (dict(zip(FIELD, f, strict=True)) | components(*f) for f in (ours, theirs, moved))
    pairs = {name: Pair(a[name], b[name], b[name] - c[name]) for name in a}
    return pairs | _lte_pairs(first, second, missing)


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


def _lte_pairs(result: Maps, reference: Maps, missing: np.ndarray) -> dict[str, Pair]:
    pairs = {}
    for name in LTE_LIMITS if "TEMPERATURE" in result or "TEMPERATURE" in reference else ():
        if name in result and name in reference:
            both = np.empty((2, *missing.shape), np.float32)
            both[0], both[1] = result[name], reference[name]
            both[:, missing | ~np.isfinite(both).all(axis=0)] = np.nan
            if np.isfinite(both).any():
                pairs[name] = Pair(both[0], both[1], both[1] - both[0])
    return pairs


def on_result(result: Maps, reference: Maps) -> Maps:
    """The reference on the result's pixels, with NaN where it does not reach."""
    grid = PixelGrid("the result", result.shape, result.cards)
    return matched(reference, "the reference", grid, result)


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
    others = "FILLING_FACTOR", *SELECTING_MAPS, *(PLANES if is_stratified(maps) else LTE_LIMITS)
    images = {
        name: np.atleast_2d(in_unit(maps[name], unit_of(name), name))
        for name in (*FIELD, *others)
        if name in maps
    }
    return Maps(images, maps.cards if isinstance(maps, Maps) else None)


def _field(maps: Maps) -> np.ndarray:
    field = np.array([maps[name] for name in FIELD])
    field = field.astype(np.result_type(field, np.float32), copy=False)
    # Codes that differ in their filling factor agree only on the flux density.
    field[0] *= maps.get("FILLING_FACTOR", 1)
    return field


def _on_circle(azimuth: np.ndarray) -> np.ndarray:
    angle = np.radians(2 * azimuth)
    return np.array([np.cos(angle), np.sin(angle)])


def _correlations(guess: np.ndarray, truth: np.ndarray) -> tuple[float | None, float | None]:
    """R² and Pearson's r of vectors, given as (component, pixel)."""
    if not np.ptp(truth, axis=1).any():
        return None, None
    error = truth - guess
    x, y = (v - v.mean(axis=1, keepdims=True, dtype=float).astype(v.dtype) for v in (guess, truth))
    variation = _dot(y, y)
    r2 = 1 - _dot(error, error) / variation
    if not np.ptp(guess, axis=1).any():
        return r2, None
    return r2, float(np.clip(_dot(x, y) / np.sqrt(_dot(x, x) * variation), -1, 1))


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Summed in float64, with no float64 copy of a whole map."""
    return float(np.einsum("cp,cp->", a, b, dtype=float))
