"""The maps of an observation or a result, and the spectra of their pixels."""

import copy
import math
from abc import abstractmethod
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.listing import without_planes
from stokestui.data.quantities import (
    FIELD,
    Flag,
    defining_names,
    fitted_names,
    flag_name,
    shown_unit,
)
from stokestui.plots.chart import Chart, Series
from stokestui.plots.image import MapImage, map_image
from stokestui.settings.depths import REFERENCE_DEPTH, STRATIFIED
from stokestui.views.page import Page
from stokestui.views.strata import depth_label, pixel_charts, pixel_table
from stokestui.views.text import Sheet, figure, plain, table, with_error
from stokestui.views.view import View
from stokestui.workspace import Workspace

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation

_SHORT = {
    "INCLINATION": "INCL",
    "AZIMUTH": "AZIM",
    "DOPPLER_WIDTH": "WIDTH",
    "DAMPING": "DAMP",
    "TEMPERATURE": "TEMP",
    "UNCONSTRAINED": "BITS",
    "CONTINUUM": "CONT",
    "POLARISATION": "POL",
    "CIRCULAR": "CIRC",
    "FILLING_FACTOR": "FILL",
    "AZIMUTH_RESOLVED": "AZIM360",
    "AZIMUTH_CONFIDENCE": "CONF",
}
_LONGEST_LABEL = 5  # with which the values fit 80 columns
_STOKES = {"I": "cyan", "Q": "green", "U": "magenta", "V": "yellow"}
SUMMARISED = *FIELD, "BZ", "FILLING_FACTOR", "FLUX_BZ", "BR", "VLOS", "TEMPERATURE", "CHI2"


class MapView(View):
    """What the views of observations and of results share."""

    model_label: ClassVar[str]  # of the spectra that the maps give
    filled: tuple[int, int] | None = None  # the rows and columns of a live map that are written
    depth: float | None = None  # of stratified maps, if one has been chosen

    def __init__(
        self, workspace: Workspace, name: str, live: bool = False, earlier: View | None = None
    ) -> None:
        super().__init__(workspace, name, live)
        self._observation: Observation | None = getattr(earlier, "_observation", None)

    @cached_property
    @abstractmethod
    def maps(self) -> "Maps":
        """The maps to choose from. Reading those of a live view also sets `filled`."""

    @cached_property
    def choices(self) -> list[str]:
        return without_planes(self.maps)

    @cached_property
    def shown(self) -> "Maps":
        """The maps at the view's depth."""
        return self.maps.at_depth(self.log_tau) if self.maps.depths else self.maps

    @property
    def log_tau(self) -> float:
        return REFERENCE_DEPTH if self.depth is None else self.depth

    def at_depth(self, log_tau: float) -> "MapView":
        if not self.maps.depths:
            super().at_depth(log_tau)
        view = copy.copy(self)  # which keeps what has been read
        view.depth, view.shown = log_tau + 0.0, self.maps.at_depth(log_tau)
        return view

    @property
    def observation(self) -> "Observation":
        self._observation = self._observation or self.workspace.observation(self.name)
        return self._observation

    def title(self, choice: str) -> str:
        return f"{choice}, simulated" if self.maps.simulated else choice

    def image(self, choice: str) -> MapImage:
        from stokestui.data.maps import depends_on_depth  # astropy is slow to import

        maps, title = self.shown if choice in self.shown else self.maps, self.title(choice)
        if maps.depths:
            title += f", only at {depth_label(REFERENCE_DEPTH)}"
        elif depends_on_depth(choice):
            title += "".join(f", {label}" for label in depth_labels(maps))
        values = maps[choice]
        if self.filled:
            rows, columns = self.filled
            values = values.astype(np.float32)
            values[rows:] = values[:, columns:] = np.nan
        return map_image(choice, values, title, shown_unit(choice))

    def pixel(self, y: int, x: int, choice: str) -> tuple[Page, Page]:
        """The values of a pixel, and its spectra with the fitted ones over them."""
        return self.values(y, x, choice), self.spectra(y, x)

    def values(self, y: int, x: int, choice: str) -> Page:
        values = self._at(self.shown, y, x)
        bound = int(np.nan_to_num(values.get("BOUND", 0)))
        flags = [
            flag_name(flag, bound, values) for flag in Flag if int(values.get("FLAGS", 0)) & flag
        ]
        place = plain(", ".join([f"x {x}, y {y}", *depth_labels(self.shown)]), "bold")
        place += plain(f"  {', '.join(flags)}", "yellow")
        place.no_wrap = True
        return [[place], *_constraint_rows(values), [_values_table(values, choice)]]

    def spectra(self, y: int, x: int) -> Page:
        try:
            return self._spectra(y, x, self._at(self.maps, y, x))
        except InputError as error:
            return [[plain(f"No spectra: {error}")]]

    def stratification(self, y: int, x: int, tabled: bool = False) -> Page:
        """T, B and v of a pixel against log τ. `tabled` adds every quantity, for an export."""
        values = self._at(self.maps, y, x)
        if not math.isfinite(values.get("B", math.nan)):
            return [[plain("This pixel has no atmosphere.")]]
        page: Page = [[chart] for chart in pixel_charts(values, self.log_tau)]
        return [*page, [pixel_table(values)]] if tabled else page

    def _at(self, maps: "Maps", y: int, x: int) -> dict[str, float]:
        unwritten = self.filled and (y >= self.filled[0] or x >= self.filled[1])
        return {} if unwritten else maps.at(y, x)

    def _spectra(self, y: int, x: int, values: dict[str, float]) -> Page:
        observation = self.observation
        if observation.shape != self.maps.shape:
            raise InputError("the observation has changed since these maps were made")
        wavelength = observation.wavelength
        observed = observation.stokes(slice(y, y + 1), slice(x, x + 1))[..., 0, 0]
        if not np.isfinite(observed).any():
            raise InputError("this pixel has no data")
        model = None
        if all(np.isfinite(values.get(name, np.nan)) for name in defining_names(values)[:-1]):
            from stokestui.fitting.forward import fitted_spectra

            model = fitted_spectra(observation, self.maps.cards, values, (y, x))[..., 0]
        charts = []
        for index, (name, colour) in enumerate(_STOKES.items()):
            series = [Series(wavelength, observed[index], "observed", "points", "o", colour)]
            if model is not None:
                series.insert(0, Series(wavelength, model[index], self.model_label))
            charts.append(
                Chart(series, "Å", name, legend=index == 0, x_axis=index == 3, least_size=(30, 3))
            )
        return [[chart] for chart in charts]


def depth_labels(maps: "Maps") -> list[str]:
    """Their depth, if these are the maps of a stratified atmosphere at one."""
    return [depth_label(maps.cards["LOGTAU"])] if "LOGTAU" in maps.cards else []


def ranges_table(maps: "Maps") -> Sheet:
    """The percentiles of the main maps."""
    samples = {name: sample_of(maps, name) for name in SUMMARISED if name in maps}
    rows = (
        (name, shown_unit(name), *map(figure, np.percentile(values, [1, 50, 99])))
        for name, values in samples.items()
        if values.size
    )
    heading = " at ".join(["Map", *depth_labels(maps)])
    return table((heading, "Unit", "1%", "Median", "99%"), rows, left=2)


def sample_of(maps: "Maps", name: str) -> np.ndarray:
    values = maps.rows(name, slice(None, None, 1 + math.prod(maps.shape) // 100_000))
    return values[np.isfinite(values)]


def _constraint_rows(values: dict[str, float]) -> Page:
    if not math.isfinite(bits := values.get("UNCONSTRAINED", math.nan)):
        return []
    loose = [_SHORT.get(name, name) for bit, name in enumerate(STRATIFIED) if int(bits) >> bit & 1]
    named = "all" if len(loose) == len(STRATIFIED) else " ".join(loose) or "none"
    return [[plain(f"Unconstrained: {named}", "yellow" if loose else "dim")]]


def _values_table(values: dict[str, float], choice: str) -> Sheet:
    """A pixel's values in two columns, to leave the height to the spectra."""
    names = [
        name for name in dict.fromkeys([*fitted_names(values), "CHI2", choice]) if name in values
    ]
    sheet = Sheet(box=None, show_header=False, padding=(0, 1, 0, 0), pad_edge=False)
    sheet.values = [["Name", "Value", "Error", "Unit"]]
    cells = []
    for name in names if len(names) > 1 else values:
        value, error, unit = values[name], values.get(f"{name}_ERR"), shown_unit(name)
        sheet.values.append([name, value, error, unit])
        text = f"{with_error(value, error)} {unit}"
        label = _SHORT.get(name, name)
        is_too_long = name == choice and len(label) > _LONGEST_LABEL  # the title has it in full
        cells.append((plain("Map" if is_too_long else label, "dim"), plain(text)))
    half = (len(cells) + 1) // 2
    for left, right in zip_longest(cells[:half], cells[half:], fillvalue=()):
        sheet.add_row(*left, *right)
    return sheet
