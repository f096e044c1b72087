"""The maps of an observation or a result, and the spectra of their pixels."""

import copy
import math
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.listing import without_planes
from stokestui.data.quantities import FIELD, shown_unit
from stokestui.plots.image import MapImage, map_image
from stokestui.settings.depths import REFERENCE_DEPTH
from stokestui.views.page import Page
from stokestui.views.pixels import (
    PixelSpectra,
    residual_charts,
    spectra_at,
    spectra_charts,
    value_text,
    values_page,
)
from stokestui.views.places import sky_text
from stokestui.views.strata import depth_label, pixel_charts, pixel_table
from stokestui.views.text import Sheet, figure, plain, table
from stokestui.views.view import View
from stokestui.workspace import Workspace

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation

SUMMARISED = (
    *FIELD,
    "BZ",
    "SHARE_2",
    "FILLING_FACTOR",
    "FLUX_BZ",
    "BR",
    "VLOS",
    "TEMPERATURE",
    "CHI2",
)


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
        return map_image(choice, self.written(choice), title, shown_unit(choice))

    def written(self, name: str) -> np.ndarray:
        """A map at the view's depth if it has one there, with NaN where it is yet to be written."""
        values = (self.shown if name in self.shown else self.maps)[name]
        if self.filled:
            rows, columns = self.filled
            values = values.astype(np.float32)
            values[rows:] = values[:, columns:] = np.nan
        return values

    def pixel(self, y: int, x: int, choice: str) -> tuple[Page, Page]:
        """The values of a pixel, and its spectra with the fitted ones over them."""
        return self.values(y, x, choice), self.spectra(y, x)

    def values(self, y: int, x: int, choice: str) -> Page:
        """First one line, with the pixel's place and the chosen map's value. Then the others."""
        values = self._at(self.shown, y, x)
        chosen = values if choice in self.shown else self._at(self.maps, y, x)
        place = ", ".join([f"x {x}, y {y}", *depth_labels(self.shown)])
        sky = sky_text(self.maps.cards, y, x, values.get("MU", math.nan))
        line = plain(place, "bold") + plain(f"  {sky}  " if sky else "  ")
        return [[line + plain(value_text(chosen, choice), "bold")], *values_page(values, choice)]

    def spectra(self, y: int, x: int, residuals: bool = False) -> Page:
        """The observed and the model's spectra, or with `residuals` their difference."""
        try:
            spectra = self._spectra(y, x, self._at(self.maps, y, x))
            return residual_charts(spectra) if residuals else spectra_charts(spectra)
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

    def _spectra(self, y: int, x: int, values: dict[str, float]) -> PixelSpectra:
        observation = self.observation
        if observation.shape != self.maps.shape:
            raise InputError("the observation has changed since these maps were made")
        return spectra_at(observation, self.maps, y, x, values, self.model_label)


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
