"""Figures to publish, of maps or of one pixel."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, Paths
from stokestui.data.listing import name_suggestion
from stokestui.data.maps import Maps, Strip, components
from stokestui.data.observation import Observation, require_observation
from stokestui.data.quantities import COMPONENTS, FIELD
from stokestui.data.selection import within_region
from stokestui.instruments.products import maps_from
from stokestui.plots.map_figure import map_figure
from stokestui.plots.paper import format_of, save
from stokestui.plots.pixel_figure import pixel_figure
from stokestui.plots.placement import Placement
from stokestui.settings.depths import REFERENCE_DEPTH
from stokestui.settings.figures import FigureSettings
from stokestui.views.pixel_fit import pixel_fit

_PLANE = re.compile(r"@([+-]\d\.\d)")


@checked_keywords
def plot(
    maps: Mapping[str, np.ndarray] | Paths,
    output: PathLike | None = None,
    name: str | None = None,
    *,
    depth: float | None = None,
    pixel: tuple[int, int] | None = None,
    observation: Observation | None = None,
    box: tuple[tuple[float, float], tuple[float, float]] | None = None,
    limits: float | tuple[float, float] | None = None,
    colours: str | None = None,
    arrows: bool | int | None = None,
    key_gauss: float | None = None,
    least_gauss: float | None = None,
    contours: bool | str | None = None,
    levels: Sequence[float] | None = None,
    size: float | tuple[float, float] | None = None,
    dpi: int = 300,
    title: str | None = None,
    note: str | None = None,
) -> Figure:
    """A matplotlib figure of one map, by default a vector magnetogram. `output` saves it as PDF,
    SVG or PNG.

    `name` is the map, and `depth` its log τ in an LTE result. `box` is ((left, right), (bottom,
    top)) in the units of the axes. `limits` are the ends of the colour bar, or one number for ±
    that, and `colours` is a colormap of matplotlib's. `arrows` is true, false or their number along
    the longer side; `key_gauss` is the field of a long one, and `least_gauss` that of the shortest.
    `contours` is true, false or the map that has them, at `levels`. `size` is the width in inches,
    or the width and the height. `title` replaces the instrument's name, and `note` goes below.

    With `pixel` as (x, y) and the maps' `observation`, the figure shows that pixel's spectra, fit,
    residuals and parameters instead.
    """
    settings = FigureSettings.from_arguments(locals())
    if output is not None:
        format_of(output)
    if observation is not None:
        require_observation(observation)
    figure = figure_of_maps(maps_from(maps), settings, observation)
    if output is not None:
        save(figure, output)
    return figure


def figure_of_maps(
    maps: Maps,
    settings: FigureSettings,
    observation: Observation | None = None,
    model_label: str = "fitted",
) -> Figure:
    if len(maps.shape) != 2 or not all(maps.shape):
        raise InputError(f"a figure needs maps shaped (y, x), and these are {maps.shape}")
    if settings.pixel:
        shown = _at_depth(maps, settings.depth)
        return pixel_figure(pixel_fit(observation, maps, shown, settings, model_label), settings)
    name, depth = settings.name, settings.depth
    if name and maps.depths and (plane := _PLANE.search(name)):
        name, depth = name.replace(plane[0], ""), float(plane[1])
    maps = completed(_at_depth(maps if settings.box else within_region(maps), depth))
    if isinstance(settings.contours, str):
        contours = _known(settings.contours, maps)
        settings = settings.model_copy(update={"contours": contours})
    return map_figure(maps, magnetogram_of(maps) if name is None else _known(name, maps), settings)


def magnetogram_of(maps: Maps) -> str:
    """The name of the flux density across the image's plane, or else of the first map."""
    on_surface = Placement.of(maps.cards).grid == "cea"
    stems = ("BR", "BZ") if on_surface else ("BZ", "BR")
    names = (name for stem in stems for name in (f"FLUX_{stem}", stem))
    return next(name for name in (*names, *maps) if name in maps)


def _at_depth(maps: Maps, depth: float | None) -> Maps:
    """A stratified atmosphere is always taken at one depth, so that the figure names it."""
    if depth is None:
        return maps.at_depth(REFERENCE_DEPTH) if maps.depths else maps
    return maps if maps.cards.get("LOGTAU") == depth else maps.at_depth(depth)


def _known(name: str, maps: Maps) -> str:
    if found := next((spelt for spelt in (name, name.upper()) if spelt in maps), None):
        return found
    there = f" at log τ = {maps.cards['LOGTAU']:g}" if "LOGTAU" in maps.cards else ""
    raise InputError(f"there is no map {name!r}{there}; {name_suggestion(name, maps)}")


def completed(maps: Maps) -> Maps:
    """With the components and flux densities that another code's maps may lack."""
    if all(name in maps for name in FIELD):
        lacking = (name for name in COMPONENTS if name not in maps)
        added = {name: maps.pixelwise(partial(_component, name)) for name in lacking}
        maps = Maps(maps.sources() | added, maps.cards)
    if "FILLING_FACTOR" not in maps:
        return maps
    lacking = (name for name in ("BZ", "BR") if name in maps and f"FLUX_{name}" not in maps)
    added = {f"FLUX_{name}": maps.pixelwise(partial(_flux_density, name)) for name in lacking}
    return Maps(maps.sources() | added, maps.cards)


def _component(name: str, strip: Strip) -> np.ndarray:
    return components(*(strip[each] for each in FIELD))[name]


def _flux_density(name: str, strip: Strip) -> np.ndarray:
    return strip["FILLING_FACTOR"] * strip[name]
