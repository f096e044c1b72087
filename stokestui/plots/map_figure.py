"""Figures of maps. They are laid out by arithmetic, since a layout engine draws them twice."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stokestui.data.maps import Maps
from stokestui.plots.labels import LETTER_WIDTH, heading_of, printable, wrapped
from stokestui.plots.panels import Panel
from stokestui.plots.paper import LINE, PAGE_WIDTH, Paper, lettering, spaced_ticks
from stokestui.plots.placement import Placement
from stokestui.settings.figures import FigureSettings

MOST_ELONGATED = 6  # a narrower map, such as a few slits, is stretched until it can be seen
GRID_COLUMNS, GRID_SIDE = 3, 2.9  # of a figure with several maps; the side is in inches
# Lengths are in units of the font's size.
EDGE = 0.5
BAR_GAP, BAR_WIDTH, BAR_WORDS = 0.7, 1.1, 6.0
X_WORDS, Y_LABEL = 4.0, 2.8
LEAST_WIDTH = 34  # of a figure whose width was not chosen, so that its words have room
_HEADING: dict[str, Any] = {"ha": "left", "fontsize": "medium", "parse_math": False}


def map_figure(maps: Maps, name: str, settings: FigureSettings) -> Figure:
    """One map, headed by its date, with a key to its arrows and contours below."""
    placement, size = Placement.of(maps.cards), settings.size or ()
    view = np.array(settings.box) if settings.box else placement.bounds(maps.shape)
    width = size[0] if size else PAGE_WIDTH
    with lettering(width) as em:
        left, right = em * (Y_LABEL + _tick_width(view[1])), em * (BAR_GAP + BAR_WIDTH + BAR_WORDS)
        heading = heading_of(maps.cards, settings.title)
        # The words below are known only once the map's size is, so they are allowed their most.
        lines = len(wrapped([heading, settings.note], LEAST_WIDTH - 2)) + 3
        room = (size[1] - em * (X_WORDS + LINE * lines + 3 * EDGE)) if size[1:] else 0.9 * width
        inches = _fitted(view, max(width - left - right, 0.5), max(room, 0.5))
        if not size:
            width = max(left + inches[0] + right, em * LEAST_WIDTH)
        panel = Panel(maps, name, settings, view, inches)

        start = left + (width - left - inches[0] - right) / 2
        indent = min(max(width - em * LEAST_WIDTH, em * EDGE), start)
        ems = (width - indent) / em - EDGE
        above, keys = wrapped([heading], ems), [panel.key_label(), panel.contour_label()]
        notes = wrapped([_stretch_note(view, inches), panel.caveat, settings.note], ems)
        needed = panel.key_length + em * (LETTER_WIDTH * len("".join(keys)) + 2)
        fits_beside = all(keys) and indent + needed < start + inches[0]
        key_lines = 1 if fits_beside else sum(map(bool, keys))
        bottom = em * (X_WORDS + LINE * (key_lines + len(notes)) + EDGE)
        top = em * (LINE * len(above) + 2 * EDGE)
        height = size[1] if size[1:] else bottom + inches[1] + top
        bottom += (height - bottom - inches[1] - top) / 2

        figure = Paper((width, height), settings.dpi)
        axes, bar = _axes_at(figure, (start, bottom), inches, em)
        quiver = panel.draw(axes, bar)
        _label(axes, placement, inches / em)
        x = (indent - start) / inches[0]  # this and each y are shares of the axes
        ys = -em * (X_WORDS + LINE * (np.arange(key_lines + len(notes)) + 0.5)) / inches[1]
        axes.set_title("\n".join(above), x=x, y=1, **_HEADING)
        if quiver:
            panel.draw_key(axes, quiver, x, ys[0], em)
        write = partial(axes.text, transform=axes.transAxes, va="center")
        if keys[1]:
            write(
                1 if fits_beside else x,
                ys[key_lines - 1],
                keys[1],
                ha="right" if fits_beside else "left",
            )
        for y, line in zip(ys[key_lines:], notes, strict=True):
            write(x, y, line, parse_math=False)
    return figure


def grid_figure(
    panels: Sequence[tuple[Maps, str, FigureSettings]], heading: str, dpi: int
) -> Figure:
    """Maps of one frame in rows, each under its `title` or its key, with shared axes."""
    maps, _, _ = panels[0]
    placement, columns = Placement.of(maps.cards), min(len(panels), GRID_COLUMNS)
    view, rows = placement.bounds(maps.shape), math.ceil(len(panels) / columns)
    with lettering(PAGE_WIDTH) as em:
        left, right = em * (Y_LABEL + _tick_width(view[1])), em * (BAR_GAP + BAR_WIDTH + BAR_WORDS)
        inches, above = _fitted(view, GRID_SIDE, GRID_SIDE), em * (LINE + 2 * EDGE)
        cell = GRID_SIDE + right + em, max(inches[1], 14 * em) + above
        width, height = left + columns * cell[0], em * X_WORDS + rows * cell[1] + above
        heading = "   ".join([heading, placement.turn_note]).strip()
        figure = Paper((width, height), dpi)
        figure.text(
            left / width, 1 - em / height, printable(heading), va="center", parse_math=False
        )
        for index, (maps, name, settings) in enumerate(panels):
            row, column = divmod(index, columns)
            middle = height - 1.5 * above - (row + 0.5) * cell[1]
            axes, bar = _axes_at(
                figure, (left + column * cell[0], middle - inches[1] / 2), inches, em
            )
            panel = Panel(maps, name, settings.model_copy(update={"dpi": dpi}), view, inches)
            if quiver := panel.draw(axes, bar):
                panel.draw_key(axes, quiver, 0, 1 + em / inches[1], em)
            _label(axes, placement, inches / em)
            axes.set_title(printable(settings.title or ""), x=0, y=1, **_HEADING)
            axes.xaxis.set_visible(index + columns >= len(panels))
            axes.yaxis.set_visible(column == 0)
    return figure


def _fitted(view: np.ndarray, width: float, height: float) -> np.ndarray:
    """The width and the height of axes that fill this room."""
    across, up = np.ptp(view, axis=1)
    aspect = np.clip(up / across, 1 / MOST_ELONGATED, MOST_ELONGATED)
    return min(width, height / aspect) * np.array([1, aspect])


def _stretch_note(view: np.ndarray, inches: np.ndarray) -> str:
    x, y = inches / np.ptp(view, axis=1)
    axis, times = ("x", x / y) if x > y else ("y", y / x)
    return f"The {axis} axis is stretched {times:.3g} times." if times > 1.01 else ""


def _axes_at(
    figure: Figure, corner: tuple[float, float], inches: np.ndarray, em: float
) -> tuple[Axes, Axes]:
    """Those of a map, and of its colour bar."""
    page = np.tile(figure.get_size_inches(), 2)
    bar = corner[0] + inches[0] + em * BAR_GAP, corner[1], em * BAR_WIDTH, inches[1]
    return figure.add_axes(tuple((*corner, *inches) / page)), figure.add_axes(tuple(bar / page))


def _label(axes: Axes, placement: Placement, ems: np.ndarray) -> None:
    rooms = _tick_width(np.array(axes.get_xlim())) + 1.2, 3.2
    labels = placement.labels(), placement.labels(brief=True)
    sides = zip((axes.xaxis, axes.yaxis), *labels, ems, rooms, strict=True)
    for axis, label, brief, length, room in sides:
        count, whole = min(max(int(length / room), 1), 9), placement.grid == "pixels"
        axis.set_major_locator(spaced_ticks(count, whole))
        axis.set_label_text(label if LETTER_WIDTH * len(label) < length + 4 else brief)


def _tick_width(ends: np.ndarray) -> float:
    """Of the longest number that an axis with these ends may have."""
    decimals = max(0, -math.floor(math.log10(np.ptp(ends) / 5)))
    return 0.66 * max(len(f"{end:.{decimals}f}") for end in ends) + 0.3
