"""A stratified atmosphere against log τ: of one pixel, and over the frame."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from stokestui.data.quantities import shown_unit
from stokestui.data.strata import Images, is_unconstrained, planes_of, profile
from stokestui.plots.chart import AxisScale, Chart, Series
from stokestui.settings.depths import DEPTHS, STRATIFIED, name_at
from stokestui.views.text import Sheet, figure, fixed, table

if TYPE_CHECKING:
    from stokestui.data.maps import Maps

PLOTTED = {"TEMPERATURE": ("T", "red"), "B": ("B", "cyan"), "VLOS": ("v", "green")}
SAMPLED_PIXELS = 30_000
_FINE = np.linspace(DEPTHS[0], DEPTHS[-1], 101)


def depth_label(log_tau: float) -> str:
    return f"log τ = {log_tau:g}"


def pixel_charts(values: Mapping[str, float], marked: float | None = None) -> list[Chart]:
    """T, B and v of a pixel, from all its values. `marked` is a depth to point out."""
    pixel, charts = _as_arrays(values), []
    for name in PLOTTED:
        curve, band, unconstrained = profile(pixel, name, _FINE), None, None
        if _has_errors(pixel, name):
            error = profile(pixel, f"{name}_ERR", _FINE)
            band = Series(_FINE, [curve - error, curve + error], "±1σ", "band")
            unconstrained = _unconstrained(pixel, name)
        charts.append(_chart(name, _FINE, curve, band, unconstrained, marked))
    return charts


def pixel_table(values: Mapping[str, float]) -> Sheet:
    """Every quantity of a pixel, with a row for each depth."""
    pixel, columns = _as_arrays(values), dict[str, list[object]](LOG_TAU=list(DEPTHS))
    for name in STRATIFIED:
        unit = f" ({shown_unit(name)})"
        # As in the atmosphere, and unlike its maps, the azimuth runs on past 0 and 180°.
        planes = profile(pixel, name, DEPTHS) if name == "AZIMUTH" else planes_of(pixel, name)
        columns[name + unit] = [figure(value, 4) for value in planes.tolist()]
        if _has_errors(pixel, name):
            errors = planes_of(pixel, f"{name}_ERR").tolist()
            columns[f"{name}_ERR{unit}"] = [figure(error, 2) for error in errors]
            columns[f"{name}_UNCONSTRAINED"] = _unconstrained(pixel, name).astype(int).tolist()
    return table(list(columns), zip(*columns.values(), strict=True), left=0)


def frame_charts(maps: "Maps") -> list[Chart]:
    """The median of T, B and v over the frame, and their spread. Empty without any data."""
    sample, charts = _sample(maps), []
    for name in PLOTTED if sample["B"].size else ():
        low, median, high = np.percentile(planes_of(sample, name), [16, 50, 84], axis=1)
        band = Series(DEPTHS, [low, high], "16 to 84%", "band")
        judged = _has_errors(sample, name)
        mostly = _unconstrained(sample, name).mean(axis=1) > 0.5 if judged else None
        charts.append(_chart(name, np.array(DEPTHS), median, band, mostly))
    return charts


def constraint_tables(maps: "Maps") -> Iterator[Sheet]:
    """The share of pixels whose spectra constrain each quantity at each depth, if that is known."""
    if not (names := [name for name in STRATIFIED if _has_errors(maps, name)]):
        return
    if (sample := _sample(maps))["B"].size:
        shares = {name: 100 * (~_unconstrained(sample, name)).mean(axis=1) for name in names}
        rows = ([name, *(fixed(share, 0) for share in shares[name].tolist())] for name in names)
        sheet = table(["log τ", *(f"{depth:g}" for depth in DEPTHS)], rows)
        sheet.title, sheet.title_justify = "Pixels that are constrained (%)", "left"
        yield sheet


def _chart(
    name: str,
    log_tau: np.ndarray,
    curve: np.ndarray,
    band: Series | None,
    unconstrained: np.ndarray | None,
    marked: float | None = None,
) -> Chart:
    """Only the first chart names its series, since they are shown together."""
    (symbol, colour), depths = PLOTTED[name], np.array(DEPTHS)
    series, reach = [Series(log_tau, curve, colour=colour)], [curve]
    if band:
        series.insert(0, band._replace(colour=colour))
        # The vast error of an unconstrained depth would flatten the rest.
        known = depths if unconstrained is None else depths[~unconstrained]
        reach += [np.interp(known, log_tau, edge) for edge in np.array(band.y)]
    if unconstrained is not None:
        marks = depths[unconstrained], np.interp(depths[unconstrained], log_tau, curve)
        series.append(Series(*marks, "unconstrained", "points", "?"))
    low, high, _ = AxisScale.covering(np.concatenate(reach), log=False)
    margin = max(high - low, abs(high) / 10) / 10
    return Chart(
        series if name == "TEMPERATURE" else [each._replace(label="") for each in series],
        "log τ",
        f"{symbol} ({shown_unit(name)})",
        y_range=(low - margin, high + margin),
        markers=[] if marked is None else [(marked, "")],
        x_axis=name == "VLOS",
        least_size=(30, 5),
    )


def _as_arrays(values: Mapping[str, float]) -> Images:
    return {name: np.array(value) for name, value in values.items()}


def _has_errors(maps: Images, name: str) -> bool:
    return all(plane in maps for plane in _plane_names(f"{name}_ERR"))


def _plane_names(name: str) -> list[str]:
    return [name_at(name, depth) for depth in DEPTHS]


def _unconstrained(maps: Images, name: str) -> np.ndarray:
    """(depth, ...)"""
    return is_unconstrained(name, planes_of(maps, name), planes_of(maps, f"{name}_ERR"))


def _sample(maps: "Maps") -> Images:
    """The planes and their errors, at the fitted pixels of some rows."""
    rows = slice(None, None, 1 + math.prod(maps.shape) // SAMPLED_PIXELS)
    fitted = np.isfinite(maps.rows("B", rows))
    names = (n for name in STRATIFIED for n in _plane_names(name) + _plane_names(f"{name}_ERR"))
    return {name: maps.rows(name, rows)[fitted] for name in names if name in maps}
