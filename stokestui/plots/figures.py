"""Charts as matplotlib figures."""

import math
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from stokestui.plots.chart import Chart
from stokestui.plots.colours import colours
from stokestui.plots.image import Density, MapImage
from stokestui.plots.labels import literal, printable
from stokestui.plots.matrix import PALETTE, Matrix, number
from stokestui.plots.panels import transform_of
from stokestui.plots.placement import Placement
from stokestui.plots.residuals import BARS, Fit, panels

MOST_DOTS = 1000  # along a side of an image, which is more than a figure has
_COLOURS = {
    "magenta": "tab:purple",
    "yellow": "tab:orange",
    "orange1": "gold",
    BARS: "tab:blue",
    "": "tab:gray",
}
_MARKERS = {"g": "o", "o": "o", "l": "s", "+": "+", "*": "x", "?": "x"}


def residual_figure(fits: Mapping[str, Fit]) -> Figure:
    """For each series: both histograms, a Q-Q plot, the windows, D against size, and any split."""
    titles = [f"{name} (simulated)" if fit.get("simulated") else name for name, fit in fits.items()]
    return figure_of([panels(fit) for fit in fits.values()], titles)


def figure_of(rows: Sequence[Sequence[Any]], titles: Sequence[str]) -> Figure:
    """A grid of charts and images, with a title over each of the first rows."""
    columns = max(map(len, rows))
    height = 5 if columns == len(rows) == 1 else 3.4 * len(rows)
    cells = (len(plot.rows) for row in rows for plot in row if isinstance(plot, Matrix))
    height = max(height, len(rows) * (1.5 + 0.25 * max(cells, default=0)))
    figure = Figure((max(4.2 * columns, 7), height), 110, layout="constrained")
    for index, strip in enumerate(figure.subfigures(len(rows), squeeze=False)[:, 0]):
        if index < len(titles):
            strip.suptitle(printable(titles[index]), parse_math=False)
        for axes, plot in zip_longest(strip.subplots(1, columns, squeeze=False)[0], rows[index]):
            if plot is None:
                axes.set_axis_off()
            elif isinstance(plot, Chart):
                draw(axes, plot)
            elif isinstance(plot, Matrix):
                draw_matrix(axes, plot)
            else:
                draw_image(axes, plot.image(160) if isinstance(plot, Density) else plot)
    return figure


def draw_image(axes: Axes, image: MapImage) -> None:
    (rows, columns), (low, high) = np.multiply(image.values.shape, image.step), image.limits
    down, across = (math.ceil(length / MOST_DOTS) for length in image.values.shape)
    in_pixels = -0.5, columns - 0.5, -0.5, rows - 0.5
    shown = axes.imshow(
        image.values[::down, ::across],
        LinearSegmentedColormap.from_list(image.palette, colours(image.palette)),
        aspect="equal" if 0.1 < rows / columns < 10 else "auto",
        vmin=low,
        vmax=high,
        origin="lower",
        extent=(*image.extent, *image.extent) if image.extent else in_pixels,
        interpolation="nearest",
    )
    axes.figure.colorbar(shown, label=literal(image.unit))
    axes.set_title(printable(image.title), parse_math=False)
    x_label, y_label = map(literal, image.axes)
    if image.cards is not None:
        placement = Placement.of(image.cards)
        shown.set_transform(transform_of(placement) + axes.transData)
        (x_label, y_label), (x, y) = placement.labels(brief=True), placement.bounds((rows, columns))
        axes.set(xlim=x, ylim=y)
    axes.set(xlabel=x_label, ylabel=y_label)


def draw_matrix(axes: Axes, matrix: Matrix) -> None:
    shown = axes.imshow(
        matrix.values.clip(*matrix.limits),
        LinearSegmentedColormap.from_list(PALETTE, colours(PALETTE)),
        LogNorm(*matrix.limits),
        aspect="auto",
    )
    for (y, x), value in np.ndenumerate(matrix.values):
        text, ink = ("-", "gray") if np.isnan(value) else (number(value), matrix.ink(value))
        axes.text(x, y, text, color=ink, ha="center", va="center")
    bar, ticks = (
        axes.figure.colorbar(shown, label=literal(matrix.unit)),
        np.geomspace(*matrix.limits, 5),
    )
    bar.set_ticks(ticks.tolist(), labels=list(map(number, ticks)))
    bar.minorticks_off()
    axes.set_xticks(range(len(matrix.columns)), matrix.columns, parse_math=False)
    axes.set_yticks(range(len(matrix.rows)), matrix.rows, parse_math=False)
    axes.set_title(matrix.title, parse_math=False)
    axes.set(xlabel=literal(matrix.axes[0]), ylabel=literal(matrix.axes[1]))


def draw(axes: Axes, chart: Chart) -> None:
    for x, y, name, kind, mark, colour in chart.series:
        label = literal(name)
        ink = _COLOURS.get(colour, f"tab:{colour.removeprefix('bright_')}")
        if kind == "bars":
            axes.bar(
                x, y, np.ptp(x) / max(np.size(x) - 1, 1) or 1, alpha=0.3, color=ink, label=label
            )
        elif kind == "band":
            axes.fill_between(x, *np.array(y), alpha=0.2, color=ink, linewidth=0, label=label)
        else:
            style = _MARKERS.get(mark, ".") if kind == "points" else "-"
            axes.plot(x, y, style, markersize=8 if mark == "?" else 4, color=ink, label=label)
    for place, name in chart.markers:
        axes.axvline(place, color="gray", linestyle=":")
        axes.annotate(name, (place, 0.95), xycoords=("data", "axes fraction"), parse_math=False)
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    axes.set_ylim(chart.y_range)
    axes.set_xlabel(chart.x_label, parse_math=False)
    axes.set_ylabel(chart.y_label, parse_math=False)
    if any(series.label for series in chart.series):
        axes.legend(fontsize="small", frameon=False)
