"""One pixel: its values, its flags, its spectra and their residuals."""

import math
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.quantities import (
    INTRINSIC,
    OWN_TO_EACH,
    SECOND,
    SHARE,
    Flag,
    fitted_names,
    flag_name,
    has_spectra,
    of_component,
    shown_unit,
)
from stokestui.plots.chart import Chart, Series
from stokestui.settings.depths import STRATIFIED
from stokestui.views.page import Page
from stokestui.views.text import Sheet, plain, with_error

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation

_SHORT = {
    "INCLINATION": "INCL",
    "AZIMUTH": "AZIM",
    "DOPPLER_WIDTH": "WIDTH",
    "DAMPING": "DAMP",
    "TEMPERATURE": "TEMP",
    "CONTINUUM": "CONT",
    "POLARISATION": "POL",
    "CIRCULAR": "CIRC",
    "FILLING_FACTOR": "FILL",
    "FILLED_SHARE": "SHARE",
    "B_INTRINSIC": "B_INTR",
    "INCLINATION_1": "INCL_1",
    "INCLINATION_2": "INCL_2",
    "AZIMUTH_1": "AZIM_1",
    "AZIMUTH_2": "AZIM_2",
}
_COUNTED = "FLAGS", "BOUND", "UNCONSTRAINED", "DROPPED", "TRAINED", "COMPONENTS"  # whole numbers
_STOKES = {"I": "cyan", "Q": "green", "U": "magenta", "V": "yellow"}


class PixelSpectra(NamedTuple):
    """Spectra are (4, wavelength), in units of the continuum."""

    wavelength: np.ndarray
    observed: np.ndarray
    noise: np.ndarray
    model: np.ndarray | None
    model_label: str


def spectra_at(
    observation: "Observation", maps: "Maps", y: int, x: int, values: dict[str, float], label: str
) -> PixelSpectra:
    """With the model's spectra if the pixel's `values` hold a whole atmosphere."""
    observed = observation.stokes(slice(y, y + 1), slice(x, x + 1))[..., 0, 0]
    if not np.isfinite(observed).any():
        raise InputError(f"pixel {x},{y} has no data")
    model = None
    if has_spectra(values):
        from stokestui.fitting.matched import matched_at  # the physics is slow to import

        model = matched_at(observation, observation.aligned(maps, "the maps"), y, x)
    noise = observation.noise_by_wavelength
    return PixelSpectra(observation.wavelength, observed, noise, model, label)


def spectra_charts(spectra: PixelSpectra) -> Page:
    wavelength, page = spectra.wavelength, []
    for index, (name, colour) in enumerate(_STOKES.items()):
        series = [Series(wavelength, spectra.observed[index], "observed", "points", "o", colour)]
        if spectra.model is not None:
            series.insert(0, Series(wavelength, spectra.model[index], spectra.model_label))
        page.append([_chart(name, series)])
    return page


def residual_charts(spectra: PixelSpectra) -> Page:
    """Each reaches 4σ at least, so that noise looks small and a misfit stands out."""
    if spectra.model is None:
        raise InputError(f"this pixel has no {spectra.model_label} ones, and so no residuals")
    wavelength, label, page = spectra.wavelength, f"observed − {spectra.model_label}", []
    for index, (name, colour) in enumerate(_STOKES.items()):
        residual, noise = spectra.observed[index] - spectra.model[index], spectra.noise[index]
        band = Series(wavelength, np.array([-noise, noise]), "±1σ", "band")
        reach = float(np.nanmax([4 * np.median(noise), *abs(residual)]))
        series = [band, Series(wavelength, residual, label, colour=colour)]
        page.append([_chart(name, series, (-reach, reach))])
    return page


def _chart(name: str, series: list[Series], y_range: tuple[float, float] | None = None) -> Chart:
    """The charts of I, Q, U and V are stacked, and share a legend and an axis."""
    return Chart(
        series,
        "Å",
        name,
        y_range=y_range,
        legend=name == "I",
        x_axis=name == "V",
        least_size=(30, 3),
        whole_lines=True,
    )


def value_text(values: dict[str, float], name: str) -> str:
    """Such as "B 1067.2±1.4 G"."""
    value = values.get(name, math.nan)
    if name in _COUNTED and math.isfinite(value):
        return f"{name} {value:.0f}"
    return f"{name} {_with_unit(values, name)}" if math.isfinite(value) else f"{name}: no value"


def values_page(values: dict[str, float], choice: str) -> Page:
    flagged: Page = [[plain(text, "yellow")]] if (text := flags_text(values)) else []
    return [*flagged, *_constraint_rows(values), [_values_table(values, choice)]]


def _with_unit(values: dict[str, float], name: str) -> str:
    return f"{with_error(values[name], values.get(f'{name}_ERR'))} {shown_unit(name)}".rstrip()


def fitted_parameters(values: dict[str, float]) -> list[str]:
    """The names to list for a pixel. A field that fills it has no share worth listing."""
    names = (name for name in fitted_names(values) if name in values)
    return [name for name in names if name != SHARE or values[name] < 1]


def part_parameters(values: dict[str, float]) -> list[str]:
    """The names to list for a pixel's two components, or for the part that its field fills."""
    if values.get(SECOND, 0) > 0:
        names = [SECOND, *(of_component(name, k) for k in (1, 2) for name in OWN_TO_EACH)]
    else:
        names = [INTRINSIC] if values.get(SHARE, 1) < 1 else []
    return [name for name in names if name in values]


def flags_text(values: dict[str, float]) -> str:
    """Empty if the pixel has no flag."""
    bits, bound = _bits(values, "FLAGS"), _bits(values, "BOUND")
    names = [flag_name(flag, bound, values) for flag in Flag if bits & flag]
    return f"Flagged: {'; '.join(names)}" if names else ""


def unconstrained_names(values: dict[str, float]) -> list[str]:
    bits = _bits(values, "UNCONSTRAINED")
    return [name for bit, name in enumerate(STRATIFIED) if bits >> bit & 1]


def _bits(values: dict[str, float], name: str) -> int:
    return int(np.nan_to_num(values.get(name, 0)))


def _constraint_rows(values: dict[str, float]) -> Page:
    if not math.isfinite(values.get("UNCONSTRAINED", math.nan)):
        return []
    loose = [_SHORT.get(name, name) for name in unconstrained_names(values)]
    named = "all" if len(loose) == len(STRATIFIED) else " ".join(loose) or "none"
    return [[plain(f"Unconstrained: {named}", "yellow" if loose else "dim")]]


def _values_table(values: dict[str, float], choice: str) -> Sheet:
    """A pixel's values in two columns, to leave the height to the spectra."""
    parts = part_parameters(values)
    if SECOND in parts:  # the components' values take the room of those that they share
        names = [*OWN_TO_EACH, SECOND, "CHI2", *parts]
    else:
        names = [*fitted_parameters(values), "CHI2", *parts]
    names = [name for name in dict.fromkeys(names) if name in values] or list(values)
    sheet = Sheet(box=None, show_header=False, padding=(0, 1, 0, 0), pad_edge=False)
    sheet.values = [["Name", "Value", "Error", "Unit"]]
    for name in dict.fromkeys([*names, choice]):
        if name in values:
            sheet.values.append([name, values[name], values.get(f"{name}_ERR"), shown_unit(name)])
    cells = [(plain(_SHORT.get(n, n), "dim"), plain(_with_unit(values, n))) for n in names]
    half = (len(cells) + 1) // 2
    for left, right in zip_longest(cells[:half], cells[half:], fillvalue=()):
        sheet.add_row(*left, *right)
    return sheet
