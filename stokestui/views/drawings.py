"""The figures of an item's maps, as `plot`, `export`, the TUI and the report all save them."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.validation import Keys
from stokestui.settings.figures import FigureSettings
from stokestui.views.maps import MapView
from stokestui.views.page import Drawing, Page, is_plot
from stokestui.views.sections.observations import QUICK_LOOKS, ObservationView
from stokestui.views.view import View

if TYPE_CHECKING:  # matplotlib and astropy are slow to import
    from matplotlib.figure import Figure

    from stokestui.data.maps import Maps


def figure_of_view(view: View, settings: FigureSettings, caveat: str = "") -> "Figure":
    """Of any item whose view has `maps`."""
    from stokestui.views.plotting import figure_of_maps

    changes: Keys = {"note": "\n".join(filter(None, [settings.note, caveat]))}
    if not hasattr(view, "maps"):
        raise InputError(f"{view.name} has no maps; `stokestui export` saves its plots")
    if not isinstance(view, MapView):
        return figure_of_maps(view.maps, settings.model_copy(update=changes))
    has_truth = isinstance(view, ObservationView) and "B" in view.maps
    if has_truth and settings.title is None and (settings.name or "").upper() not in QUICK_LOOKS:
        changes["title"] = "True atmosphere"
    observation = view.observation if settings.pixel else None
    return figure_of_maps(
        _written(view), settings.model_copy(update=changes), observation, view.model_label
    )


def map_drawing(
    view: MapView,
    choice: str,
    limits: tuple[float, float] | float | None = None,
    box: list[list[float]] | None = None,
    arrows: bool | None = None,
) -> Drawing:
    depth = view.depth if choice in view.shown else None  # some maps are known at only one
    settings = FigureSettings.parse(
        {"name": choice, "depth": depth, "limits": limits, "box": box, "arrows": arrows}
    )
    return Drawing("map", partial(figure_of_view, view, settings))


def box_around(view: MapView, corners: list[list[int]]) -> list[list[float]]:
    """The ends of a figure's x and y that hold the pixels from one (y, x) to another."""
    from stokestui.plots.placement import Placement  # astropy is slow to import

    (bottom, left), (top, right) = corners
    placement = Placement.of(view.maps.cards)
    moved = placement._replace(origin=placement.at(left, bottom))
    bounds = moved.bounds((top - bottom + 1, right - left + 1))
    return [[float(f"{end:.6g}") for end in ends] for ends in bounds]


def pixel_drawing(view: MapView, y: int, x: int, spectra: Page) -> Page:
    """In place of the page of a pixel's spectra, unless that says why it has none."""
    if not any(is_plot(part) for row in spectra for part in row):
        return spectra
    settings = FigureSettings(pixel=(x, y), depth=view.depth)
    return [[Drawing("spectra", partial(figure_of_view, view, settings))]]


def _written(view: MapView) -> "Maps":
    """The maps, with no data where a running step has yet to write."""
    from stokestui.data.maps import Maps
    from stokestui.data.strips import Computed

    maps = view.maps
    if not view.filled:
        return maps
    rows, columns = np.indices(maps.shape, sparse=True)
    last_row, last_column = view.filled

    def rows_of(name: str, span: slice) -> np.ndarray:
        is_written = (rows[span] < last_row) & (columns < last_column)
        return np.where(is_written, maps.rows(name, span), np.nan)

    return Maps({name: Computed(maps.shape, partial(rows_of, name)) for name in maps}, maps.cards)
