"""The maps of an observation or a result, and the spectra of their pixels."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest

import numpy as np

from stokestui.base.checkpoint import Checkpoint
from stokestui.base.errors import InputError
from stokestui.data.fits.mapfile import SavedMaps
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import Flag, fitted_names, flag_name, shown_unit
from stokestui.instruments import read_maps
from stokestui.instruments.inspection import quick_look
from stokestui.plots.chart import Chart, Series
from stokestui.plots.image import Image, map_image
from stokestui.views.page import Page
from stokestui.views.summaries.items import maps_summary, observation_facts, profile_chart
from stokestui.views.summaries.series import flux_chart, flux_table, fluxes_of
from stokestui.views.summaries.text import Sheet, plain, with_error
from stokestui.workspace import Workspace
from stokestui.workspace.staging import Stage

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


class MapView:
    def __init__(
        self, workspace: Workspace, name: str, live: bool = False, earlier: "MapView | None" = None
    ) -> None:
        self._workspace, self._name = workspace, name
        self._is_result = workspace.item(name).section == "results"
        self._observation: Observation | None = earlier._observation if earlier else None
        self._filled = None
        if not self._is_result:
            self.maps = self._observed_maps()
        elif live:
            checkpoint = SavedMaps(
                Checkpoint(Stage(self._workspace.outputs, self._name).checkpoint)
            )
            self._filled = checkpoint.filled()
            if not any(self._filled):
                raise InputError("The first tiles have not been written yet.")
            self.maps = read_maps(checkpoint.path)
        else:
            self.maps = self._workspace.maps(self._name)
        self.choices: Sequence[str] = list(self.maps)

    @property
    def observation(self) -> Observation:
        self._observation = self._observation or self._workspace.observation(self._name)
        return self._observation

    def image(self, choice: str) -> Image:
        values = self.maps[choice]
        if self._filled:
            rows, columns = self._filled
            values = values.astype(np.float32)
            values[rows:] = values[:, columns:] = np.nan
        true = not self._is_result and choice not in ("CONTINUUM", "POLARISATION", "CIRCULAR")
        title = f"{'True ' * true}{choice}{', simulated' * self.maps.simulated}"
        return map_image(choice, values, title, shown_unit(choice))

    def pages(self, choice: str) -> dict[str, Page]:
        return {"Map": [[self.image(choice)]]} | (
            {} if self._filled else {"Summary": self._summary, **self._flux}
        )

    @cached_property
    def _flux(self) -> dict[str, Page]:
        series, _, scan = self._name.partition("/")
        if not (scan and self._is_result):
            return {}
        fluxes = fluxes_of(self._workspace, series)
        return {"Flux": [[flux_chart(fluxes, scan)]], "Scans": [[flux_table(fluxes)]]}

    @cached_property
    def _summary(self) -> Page:
        if self._is_result:
            return [[part] for part in maps_summary(self.maps).renderables if part]
        summary = self.observation.summary()
        return [[observation_facts(summary)], [profile_chart(summary)]]

    def pixel(self, y: int, x: int, choice: str) -> tuple[Page, Page]:
        """The values of a pixel, and its spectra with the fitted ones over them."""
        reached = not self._filled or (y < self._filled[0] and x < self._filled[1])
        values = self.maps.at(y, x) if reached else {}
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

    def _observed_maps(self) -> Maps:
        looks = quick_look(self.observation)
        with suppress(InputError):
            return Maps(dict(looks) | dict(self._workspace.maps(self._name)), looks.cards)
        return looks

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
                label = "fitted" if self._is_result else "true"
                series.insert(0, Series(wavelength, model[index], label))
            charts.append(
                Chart(series, "Å", name, legend=index == 0, x_axis=index == 3, least_size=(30, 3))
            )
        return [[chart] for chart in charts]


def _values_table(values: dict[str, float], choice: str) -> Sheet:
    """In two columns, to leave the height to the spectra."""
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
