"""What the figure of a pixel shows, from an observation and its maps."""

from collections.abc import Iterator

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import shown_unit
from stokestui.plots.labels import heading_of, symbol_of
from stokestui.plots.pixel_figure import PixelFit
from stokestui.plots.placement import Placement
from stokestui.settings.figures import FigureSettings
from stokestui.views import pixels
from stokestui.views.text import figure, with_error


def pixel_fit(
    observation: Observation | None,
    maps: Maps,
    shown: Maps,
    settings: FigureSettings,
    model_label: str,
) -> PixelFit:
    """`shown` are the maps at the depth whose parameters are listed."""
    if observation is None or settings.pixel is None:
        raise InputError("a pixel's figure needs the `observation` that the maps were made from")
    (x, y), (rows, columns) = settings.pixel, maps.shape
    if x >= columns or y >= rows:
        raise InputError(f"pixel: {x},{y} is outside the {columns} columns and {rows} rows")
    if observation.shape != maps.shape:
        raise InputError(
            f"the maps are shaped {maps.shape} and the observation {observation.shape}; read it"
            " with the crop, binning and stride that it had when they were made"
        )
    spectra = pixels.spectra_at(observation, maps, y, x, maps.at(y, x), model_label)
    box = slice(y, y + 1), slice(x, x + 1)
    measured = np.isfinite(observation.spectra(box).measured()[..., 0])
    listed = shown.at(y, x)
    return PixelFit(
        spectra.wavelength,
        observed=spectra.observed,
        used=(observation.weights > 0) & measured,
        noise=spectra.noise,
        model=spectra.model,
        model_label=model_label,
        parameters=list(_parameters(listed)),
        heading=f"{heading_of(shown.cards, settings.title)}\n{_place(maps, x, y)}".strip(),
        notes=[pixels.flags_text(listed), _unconstrained(listed), settings.note],
    )


def _place(maps: Maps, x: int, y: int) -> str:
    if (placement := Placement.of(maps.cards)).grid != "sky":
        return f"Pixel {x}, {y}"
    west, north = placement.at(x, y)
    return f"Pixel {x}, {y}, at ({west:.1f}″, {north:.1f}″)".replace("-", "−")


def _parameters(values: dict[str, float]) -> Iterator[str]:
    names = *pixels.fitted_parameters(values), "AZIMUTH_RESOLVED", *pixels.part_parameters(values)
    for name in names:
        if name in values:
            text = with_error(values[name], values.get(f"{name.removesuffix('_RESOLVED')}_ERR"))
            text = text.replace("-", "−").replace("±", " ± ")
            yield f"{symbol_of(name)} = {text} {shown_unit(name)}".replace(" deg", "°").strip()
    if "CHI2" in values:
        yield f"{symbol_of('CHI2')} = {figure(values['CHI2'])}"


def _unconstrained(values: dict[str, float]) -> str:
    names = pixels.unconstrained_names(values)
    return f"Unconstrained at this depth: {', '.join(names)}" if names else ""
