"""Charts as matplotlib figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from stokestui.errors import InputError
from stokestui.files import PathLike, replacing
from stokestui.plots.chart import Chart
from stokestui.plots.residuals import panels

_MARKERS = {"g": "o", "l": "s", "+": "+", "*": "x"}


def residual_figure(fits: Mapping[str, Mapping[str, Any]]) -> Figure:
    """For each series: both histograms, a Q-Q plot, the windows, and D against sample size."""
    return figure_of(
        {
            name + " (simulated)" * fit.get("simulated", False): panels(fit)
            for name, fit in fits.items()
        }
    )


def figure_of(rows: Mapping[str, Sequence[Chart | None]]) -> Figure:
    columns = max(map(len, rows.values()))
    figure = Figure((4 * columns, 3.2 * len(rows)), layout="constrained")
    for (title, charts), row in zip(
        rows.items(), figure.subplots(len(rows), columns, squeeze=False), strict=True
    ):
        row[0].set_title(title, loc="left", parse_math=False)
        for axes, chart in zip(row, charts, strict=False):
            if chart:
                draw(axes, chart)
            else:
                axes.set_axis_off()
    return figure


def draw(axes: Axes, chart: Chart) -> None:
    for x, y, label, kind, mark, colour in chart.series:
        look: dict[str, Any] = {
            "color": f"tab:{colour.replace('magenta', 'purple') or 'gray'}",
            "label": label,
        }
        if kind == "bars":
            axes.bar(x, y, np.ptp(x) / max(np.size(x) - 1, 1) or 1, alpha=0.3, **look)
        else:
            axes.plot(
                x, y, _MARKERS.get(mark, ".") if kind == "points" else "-", markersize=4, **look
            )
    for place, name in chart.markers:
        axes.axvline(place, color="gray", linestyle=":")
        axes.annotate(name, (place, 0.95), xycoords=("data", "axes fraction"), parse_math=False)
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    axes.set_ylim(chart.y_range)
    axes.set_xlabel(chart.x_label, parse_math=False)
    axes.set_ylabel(chart.y_label, parse_math=False)
    if any(series.label for series in chart.series):
        axes.legend(fontsize="small", frameon=False)


def save(figure: Figure, path: PathLike) -> None:
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: a figure's name must end in .png, .pdf or .svg")
    with replacing(path) as partial, rc_context({"savefig.dpi": 110}):
        figure.savefig(partial)
