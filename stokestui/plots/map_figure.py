"""Figures of maps. They are laid out by arithmetic, since a layout engine draws them twice."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stokestui.data.maps import Maps
from stokestui.plots.labels import LETTER_WIDTH, heading_of, wrapped
from stokestui.plots.panels import Panel
from stokestui.plots.paper import LINE, PAGE_WIDTH, Paper, lettering
from stokestui.plots.placement import Placement
from stokestui.settings.figures import FigureSettings

MOST_ELONGATED = 6  # a narrower map, such as a few slits, is stretched until it can be seen
# Lengths are in units of the font's size.
EDGE = 0.5
BAR_GAP, BAR_WIDTH, BAR_WORDS = 0.7, 1.1, 6.0
X_WORDS, Y_LABEL = 3.6, 2.8
LEAST_WIDTH = 34  # of a figure whose width was not chosen, so that its words have room


def map_figure(maps: Maps, name: str, settings: FigureSettings) -> Figure:
    """One map, headed by its date, with a key to its arrows and contours below."""
    placement, size = Placement.of(maps.cards), settings.size or ()
    view = np.array(settings.box) if settings.box else placement.bounds(maps.shape)
    width = size[0] if size else PAGE_WIDTH
    with lettering(width) as em:
        left, right = em * (Y_LABEL + _tick_width(view[1])), em * (BAR_GAP + BAR_WIDTH + BAR_WORDS)
        heading = heading_of(maps.cards, settings.title)
        # The words below are known only once the map's size is, so they are allowed their most.
        lines = len(wrapped([heading, settings.note], width / em - 2)) + 2
        room = (size[1] - em * (X_WORDS + LINE * lines + 3 * EDGE)) if size[1:] else 0.9 * width
        inches = _fitted(view, width - left - right, max(room, 0.5))
        if not size:
            width = max(left + inches[0] + right, em * LEAST_WIDTH)
        panel = Panel(maps, name, settings, view, inches)

        start = left + (width - left - inches[0] - right) / 2
        indent = start if inches[0] + right > em * LEAST_WIDTH else em * EDGE
        ems = (width - indent) / em - EDGE
        above = wrapped([heading], ems)
        notes = [panel.arrows and panel.vectors and panel.vectors.caveat, settings.note]
        below = [*filter(None, [panel.key_label(), panel.contour_label()]), *wrapped(notes, ems)]
        bottom, top = em * (X_WORDS + LINE * len(below) + EDGE), em * (LINE * len(above) + 2 * EDGE)
        height = size[1] if size[1:] else bottom + inches[1] + top
        bottom += (height - bottom - inches[1] - top) / 2

        figure = Paper((width, height), settings.dpi, layout="none")
        axes, bar = _axes_at(figure, (start, bottom), inches, em)
        quiver = panel.draw(axes, bar)
        _label(axes, placement, inches / em)
        if above:
            offset = (indent - start) / inches[0]
            axes.set_title("\n".join(above), loc="left", x=offset, y=1, fontsize="medium")
        for index, text in enumerate(below):
            y = bottom - em * (X_WORDS + LINE * (index + 0.5))
            if index == 0 and quiver and panel.arrows:
                key = panel.arrows.key
                x = (
                    indent + key / panel.arrows.scale
                )  # where the key ends
                place = x / width, y / height
                axes.quiverkey(
                    quiver, *place, key, text, labelpos="E", labelsep=em / 2, coordinates="figure"
                )
            else:
                figure.text(indent / width, y / height, text, va="center")
    return figure


def grid_figure(panels: Sequence[tuple[Maps, str, FigureSettings]], columns: int) -> Figure:
    """Maps of one frame in rows, each under its `title`. Only the outer axes are numbered."""
    maps, _, settings = panels[0]
    placement, width = Placement.of(maps.cards), 4.0 * columns
    view, rows = placement.bounds(maps.shape), math.ceil(len(panels) / columns)
    with lettering(PAGE_WIDTH) as em:
        left, right = em * (Y_LABEL + _tick_width(view[1])), em * (BAR_GAP + BAR_WIDTH + BAR_WORDS)
        side = (width - left) / columns - right - em
        inches = _fitted(view, side, side)
        titles = [wrapped([own.title], (inches[0] + right) / em) for *_, own in panels]
        above = em * (LINE * max(map(len, titles)) + 2 * EDGE)
        cell = inches[0] + right + em, max(inches[1], 13 * em) + above
        size = left + columns * cell[0], em * X_WORDS + rows * cell[1]
        figure = Paper(size, settings.dpi, layout="none")
        for index, (maps, name, own) in enumerate(panels):
            row, column = divmod(index, columns)
            corner = left + column * cell[0], size[1] - row * cell[1] - (above + cell[1]) / 2
            axes, bar = _axes_at(figure, (corner[0], corner[1] - inches[1] / 2), inches, em)
            Panel(maps, name, own, view, inches).draw(axes, bar)
            _label(axes, placement, inches / em)
            axes.set_title("\n".join(titles[index]), loc="left", y=1, fontsize="medium")
            axes.xaxis.set_visible(index + columns >= len(panels))
            axes.yaxis.set_visible(column == 0)
    return figure


def _fitted(view: np.ndarray, width: float, height: float) -> np.ndarray:
    """The width and the height of axes that fill this room."""
    across, up = np.ptp(view, axis=1)
    aspect = np.clip(up / across, 1 / MOST_ELONGATED, MOST_ELONGATED)
    return min(width, height / aspect) * np.array([1, aspect])


def _axes_at(
    figure: Figure, corner: tuple[float, float], inches: np.ndarray, em: float
) -> tuple[Axes, Axes]:
    """Those of a map, and of its colour bar."""
    page = np.tile(figure.get_size_inches(), 2)
    bar = corner[0] + inches[0] + em * BAR_GAP, corner[1], em * BAR_WIDTH, inches[1]
    return figure.add_axes(tuple((*corner, *inches) / page)), figure.add_axes(tuple(bar / page))


def _label(axes: Axes, placement: Placement, ems: np.ndarray) -> None:
    rooms = _tick_width(np.array(axes.get_xlim())) + 2.5, 3.5
    sides = zip((axes.xaxis, axes.yaxis), placement.labels, ems, rooms, strict=True)
    for axis, label, length, room in sides:
        count, whole = min(max(int(length / room), 1), 9), placement.grid == "pixels"
        axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5], integer=whole, min_n_ticks=1))
        is_too_long = LETTER_WIDTH * len(label) > length + 4 and " from " in label
        axis.set_label_text(f"{label.partition(' from ')[0]})" if is_too_long else label)


def _tick_width(ends: np.ndarray) -> float:
    """Of the longest number that an axis with these ends may have."""
    decimals = max(0, -math.floor(math.log10(np.ptp(ends) / 5)))
    return 0.66 * max(len(f"{end:.{decimals}f}") for end in ends) + 0.3
