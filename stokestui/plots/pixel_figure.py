"""The figure of one pixel: its spectra, the fit, the residuals and the parameters."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stokestui.plots.labels import LETTER_WIDTH, wrapped
from stokestui.plots.paper import LINE, PAGE_WIDTH, Paper, lettering, spaced_ticks
from stokestui.settings.figures import FigureSettings

WINDOW_GAP = 3  # Å with no sample, beyond which the wavelength axis is broken
MOST_COLUMNS = 4  # of parameters
_MODEL, _NOISE = "#c1272d", "0.85"


class PixelFit(NamedTuple):
    """Spectra are (4, wavelength), in units of the quiet Sun's continuum."""

    wavelength: np.ndarray
    observed: np.ndarray
    used: np.ndarray  # which values the fit counted
    noise: np.ndarray
    model: np.ndarray | None
    model_label: str
    parameters: Sequence[str]  # in mathtext
    heading: str
    notes: Sequence[str | None]


def pixel_figure(fit: PixelFit, settings: FigureSettings) -> Figure:
    size = settings.size or (PAGE_WIDTH,)
    with lettering(width := size[0]) as em:
        ems = width / em - 2
        heading, notes = wrapped([fit.heading], ems), wrapped(fit.notes, ems)
        columns = _in_columns(fit.parameters, ems)
        rows = max(map(len, columns), default=0)
        below = em * (LINE * (rows + len(notes)) + 1.2)
        across = 2 if width > 5 else 1
        height = size[1] if size[1:] else below + em * (39 if across == 2 else 62)
        figure = Paper((width, height), settings.dpi, layout="constrained")
        top = em * (LINE * (len(heading) + 1) + 1)
        spectra = max(1 - (below + top) / height, 0.3)
        figure.set_layout_engine("constrained", rect=(0, below / height, 1, spectra), h_pad=0.02)
        _draw_spectra(figure, fit, across)

        def write(text: str, x: float, y: float, is_ours: bool = False) -> None:
            figure.text(x / width, y / height, text, va="baseline", parse_math=is_ours)

        for index, line in enumerate(heading):
            write(line, em, height - em * LINE * (index + 1))
        widths = [_width(column) for column in columns]
        for column, start in zip(columns, np.cumsum([0, *widths]), strict=False):
            x = em * (1 + start * ems / sum(widths))
            for row, line in enumerate(column):
                write(line, x, below - em * (LINE * (row + 1) + 0.4), is_ours=True)
        for index, line in enumerate(notes):
            write(line, em, below - em * (LINE * (rows + index + 1) + 0.4))
        keys = {
            label: handle
            for axes in figure.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        corner = em / width, 1 - (top - 0.3 * em) / height
        figure.legend(
            keys.values(),
            keys,
            loc=corner,
            ncols=4,
            frameon=False,
            borderpad=0,
            columnspacing=1.2,
            handlelength=1.2,
            handletextpad=0.5,
        )
    return figure


def _in_columns(lines: Sequence[str], ems: float) -> list[Sequence[str]]:
    """As many as have room."""
    for rows in range(max(math.ceil(len(lines) / MOST_COLUMNS), 1), len(lines)):
        columns = [lines[first : first + rows] for first in range(0, len(lines), rows)]
        if sum(map(_width, columns)) <= ems:
            return columns
    return [lines] if lines else []


def _width(column: Sequence[str]) -> float:
    """In units of the font's size, with a gap."""
    return 1 + LETTER_WIDTH * max(len(re.sub(r"\\mathrm|[$_{}]", "", line)) for line in column)


def _draw_spectra(figure: Figure, fit: PixelFit, across: int) -> None:
    """Each Stokes parameter has a column for each window, with its residuals underneath."""
    order = np.argsort(fit.wavelength)
    windows = np.split(order, np.flatnonzero(np.diff(fit.wavelength[order]) > WINDOW_GAP) + 1)
    heights = [2.6] if fit.model is None else [2.3, 1]
    down = 4 // across
    grid = figure.subplots(
        down * len(heights),
        across * len(windows),
        sharex="col",
        squeeze=False,
        height_ratios=heights * down,
    )
    cells = grid.reshape(down, len(heights), across, len(windows)).swapaxes(1, 2)
    for index, cell in enumerate(cells.reshape(4, len(heights), len(windows))):
        for window, axes in zip(windows, cell.T, strict=True):
            _draw_stokes(axes, fit, index, window)
        labels = rf"${'IQUV'[index]}\,/\,I_\mathrm{{c}}$", "Residual"
        for (first, *others), label in zip(cell, labels, strict=False):
            first.set_ylabel(label)
            for axes in others:
                axes.sharey(first)
                axes.tick_params(labelleft=False)
                axes.autoscale(axis="y")
    for axes in grid[-1]:
        axes.set_xlabel("Wavelength (Å)")
        axes.xaxis.set_major_locator(spaced_ticks(max(5 // len(windows), 1)))
    figure.align_ylabels()


def _draw_stokes(axes: Sequence[Axes], fit: PixelFit, index: int, window: np.ndarray) -> None:
    wavelength, observed = fit.wavelength[window], fit.observed[index, window]
    used = fit.used[index, window]
    size = 2.2 if len(window) > 30 else 3.5
    axes[0].plot(wavelength[used], observed[used], "ko", ms=size, mew=0, label="observed")
    if np.isfinite(observed[~used]).any():
        axes[0].plot(wavelength[~used], observed[~used], "x", c="0.6", ms=size, label="left out")
    if fit.model is None:
        return
    model, noise = fit.model[index, window], fit.noise[index, window]
    axes[0].plot(wavelength, model, color=_MODEL, linewidth=1, label=fit.model_label)
    axes[1].fill_between(wavelength, -noise, noise, color=_NOISE, linewidth=0, label="noise, ±1σ")
    axes[1].axhline(0, color=_MODEL, linewidth=0.6)
    axes[1].plot(wavelength[used], (observed - model)[used], "ko", ms=size, mew=0)
    axes[1].margins(y=0.1)
    axes[1].yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5], min_n_ticks=3))
