"""The maps of an observation or a result, and the spectra of their pixels."""

from abc import abstractmethod
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.quantities import Flag, fitted_names, flag_name, shown_unit
from stokestui.plots.chart import Chart, Series
from stokestui.plots.image import MapImage, map_image
from stokestui.views.page import Page
from stokestui.views.text import Sheet, plain, with_error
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
    "CONTINUUM": "CONT",
    "POLARISATION": "POL",
    "CIRCULAR": "CIRC",
    "FILLING_FACTOR": "FILL",
    "AZIMUTH_RESOLVED": "AZIM360",
    "AZIMUTH_CONFIDENCE": "CONF",
}
_STOKES = {"I": "cyan", "Q": "green", "U": "magenta", "V": "yellow"}


class MapView(View):
    """What the views of observations and of results share."""

    model_label: ClassVar[str]  # of the spectra that the maps give
    filled: tuple[int, int] | None = None  # the rows and columns of a live map that are written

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
        return list(self.maps)

    @property
    def observation(self) -> "Observation":
        self._observation = self._observation or self.workspace.observation(self.name)
        return self._observation

    def title(self, choice: str) -> str:
        return f"{choice}, simulated" if self.maps.simulated else choice

    def image(self, choice: str) -> MapImage:
        values = self.maps[choice]
        if self.filled:
            rows, columns = self.filled
            values = values.astype(np.float32)
            values[rows:] = values[:, columns:] = np.nan
        return map_image(choice, values, self.title(choice), shown_unit(choice))

    def pixel(self, y: int, x: int, choice: str) -> tuple[Page, Page]:
        """The values of a pixel, and its spectra with the fitted ones over them."""
        values = self.maps.at(y, x)
        if self.filled and (y >= self.filled[0] or x >= self.filled[1]):
            values = {}
        bound = int(np.nan_to_num(values.get("BOUND", 0)))
        flags = [
            flag_name(flag, bound, values) for flag in Flag if int(values.get("FLAGS", 0)) & flag
        ]
        place = plain(f"x {x}, y {y}", "bold") + plain(f"  {', '.join(flags)}", "yellow")
        try:
            spectra = self._spectra(y, x, values)
        except InputError as error:
            spectra = [[plain(f"No spectra: {error}")]]
        place.no_wrap = True
        return [[place], [_values_table(values, choice)]], spectra

    def _spectra(self, y: int, x: int, values: dict[str, float]) -> Page:
        observation = self.observation
        if observation.shape != self.maps.shape:
            raise InputError("the observation has changed since these maps were made")
        wavelength = observation.wavelength
        observed = observation.stokes(slice(y, y + 1), slice(x, x + 1))[..., 0, 0]
        if not np.isfinite(observed).any():
            raise InputError("this pixel has no data")
        model = None
        if all(np.isfinite(values.get(name, np.nan)) for name in fitted_names(values)[:-1]):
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
        cells.append((plain(_SHORT.get(name, name), "dim"), plain(text)))
    half = (len(cells) + 1) // 2
    for left, right in zip_longest(cells[:half], cells[half:], fillvalue=()):
        sheet.add_row(*left, *right)
    return sheet
