"""Charts of a fit in fit.json. Each can be drawn in text or by matplotlib."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stokestui.plots.chart import Chart, Series

Fit = Mapping[str, Any]  # one series of fit.json
BARS = "#1c3faa"  # dark, so that the marks on them can be read
# The lognormal mixture comes last, so that it is drawn on top.
_LAWS = {
    "gaussian": ("Gaussian", "g", "bright_red"),
    "laplace": ("Laplace", "l", "orange1"),
    "finite_mixture": ("finite", "+", "bright_cyan"),
    "lognormal_mixture": ("lognormal", "*", "bright_green"),
}


def histogram(fit: Fit, log: bool = False, height: int = 14) -> Chart:
    """The values' density against each fitted law. With `log`, it reaches into the tails."""
    found = fit["histograms"]["tails" if log else "core"]
    edges, observed = np.array(found["edges"]), np.array(found["observed"])
    x, top = (edges[1:] + edges[:-1]) / 2, max(observed.max(), *found["lognormal_mixture"])
    series = [Series(x, observed, "data", "bars", colour=BARS)]
    series += [Series(x, found[law], label, "line", *look) for law, (label, *look) in _LAWS.items()]
    limits = (observed[observed > 0].min() / 2, 1.5 * top) if log else (0, 1.05 * top)
    return Chart(
        series, fit.get("unit") or "residual", "Density", height, log_y=log, y_range=limits
    )


def window_histogram(fit: Fit, height: int = 12) -> Chart | None:
    """The standard deviations of the most numerous windows, against a lognormal."""
    windows = max(fit["windows"], key=lambda windows: windows["count"])
    if not windows["paper"] or not (s := windows["paper"]["s"]):
        return None
    found = windows["histogram"]
    edges = np.array(found["edges"])
    x = np.linspace(0, edges[-1], 201)[1:]
    density = np.exp(-((np.log(x / found["median"]) / s) ** 2) / 2) / (x * s * np.sqrt(2 * np.pi))
    expected = density * windows["count"] * edges[1]
    series = [
        Series((edges[1:] + edges[:-1]) / 2, found["counts"], "data", "bars", colour=BARS),
        Series(x, expected, "lognormal", "line", "*", "green"),
    ]
    title = f"Windows of {windows['size']:.3g} {windows['unit']}"
    return Chart(
        series, f"std {fit.get('unit', '')}", title, height, y_range=(0, 1.2 * max(found["counts"]))
    )


def quantiles(fit: Fit, height: int = 14) -> Chart:
    """A Q-Q plot: a law that fits lies on the diagonal."""
    observed = fit["quantiles"]["observed"]
    series = [Series(observed, observed, "equal", colour="blue")]
    series += [
        Series(observed, fit["quantiles"][law], label, "points", *look)
        for law, (label, *look) in _LAWS.items()
    ]
    return Chart(
        series,
        f"observed {fit.get('unit', '')}",
        "Fitted quantile",
        height,
        y_range=(1.3 * observed[0], 1.3 * observed[-1]),
    )


def distances(fit: Fit, height: int = 14) -> Chart:
    sizes = [row["n"] for row in fit["by_size"]]
    series = [
        Series(sizes, [row["ks"][law]["d"] for row in fit["by_size"]], label, "points", *look)
        for law, (label, *look) in _LAWS.items()
    ]
    return Chart(series, "values", "KS distance D", height, log_x=True, log_y=True)


def labelled(name: str, entry: Fit) -> str:
    """With the unit of a fit or of its split."""
    return f"{name} ({entry['unit']})" if entry.get("unit") else name


def split_charts(fit: Fit, height: int = 10) -> list[Chart]:
    """σ and s in each bin of the split, against those of all the values. Empty with no split."""
    split = fit.get("split", {"bins": []})
    if len(bins := [each for each in split["bins"] if each["sigma"]]) < 2:
        return []
    x, x_label = [each["median"] for each in bins], labelled(split["by"], split)

    def chart(key: str, label: str, y_range: tuple[float, float] | None = None) -> Chart:
        series = [
            Series(x, [fit["likelihood"][key]] * len(x), "all", "line", "-", "blue"),
            Series(x, [each[key] for each in bins], "each bin", "points", "o", "green"),
        ]
        log_x = 0 < 10 * x[0] < x[-1]
        return Chart(
            series, x_label, label, height, log_x, not y_range, y_range, least_size=(38, 7)
        )

    top = 1.1 * max(fit["likelihood"]["s"], *(each["s"] for each in bins), 0.2)
    return [chart("sigma", labelled("sigma", fit)), chart("s", "s", (0, top))]


def panels(fit: Fit) -> list[Chart | None]:
    return [
        histogram(fit),
        histogram(fit, log=True),
        quantiles(fit),
        window_histogram(fit),
        distances(fit),
        *split_charts(fit),
    ]
