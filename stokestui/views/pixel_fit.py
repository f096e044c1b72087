"""What the figure of a pixel shows, from an observation and its maps."""

from collections.abc import Iterator

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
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
from stokestui.plots.labels import heading_of, symbol_of
from stokestui.plots.pixel_figure import PixelFit
from stokestui.plots.placement import Placement
from stokestui.settings.depths import STRATIFIED
from stokestui.settings.figures import FigureSettings
from stokestui.views.text import figure, with_error


def pixel_fit(
    observation: Observation | None,
    maps: Maps,
    shown: Maps,
    settings: FigureSettings,
    model_label: str,
) -> PixelFit:
    """`shown` are the maps at the depth whose parameters are listed."""
    from stokestui.fitting.matched import matched_at  # the physics is slow to import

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
    box = slice(y, y + 1), slice(x, x + 1)
    observed = observation.stokes(*box)[..., 0, 0]
    if not np.isfinite(observed).any():
        raise InputError(f"pixel: {x},{y} has no data")

    model = None
    if has_spectra(maps.at(y, x)):
        model = matched_at(observation, observation.aligned(maps, "the maps"), y, x)
    measured = np.isfinite(observation.spectra(box).measured()[..., 0])
    listed = shown.at(y, x)
    return PixelFit(
        observation.wavelength,
        observed=observed,
        used=(observation.weights > 0) & measured,
        noise=observation.noise_by_wavelength,
        model=model,
        model_label=model_label,
        parameters=list(_parameters(listed)),
        heading=f"{heading_of(shown.cards, settings.title)}\n{_place(maps, x, y)}".strip(),
        notes=[_flags(listed), _unconstrained(listed), settings.note],
    )


def _place(maps: Maps, x: int, y: int) -> str:
    if (placement := Placement.of(maps.cards)).grid != "sky":
        return f"Pixel {x}, {y}"
    west, north = placement.at(x, y)
    return f"Pixel {x}, {y}, at ({west:.1f}″, {north:.1f}″)".replace("-", "−")


def _parameters(values: dict[str, float]) -> Iterator[str]:
    names = [*fitted_names(values), "AZIMUTH_RESOLVED"]
    if values.get(SECOND, 0) > 0:
        names += [SECOND, *(of_component(name, k) for k in (1, 2) for name in OWN_TO_EACH)]
    elif values.get(SHARE, 1) < 1:
        names += [INTRINSIC]
    for name in names:
        if name in values and (name != SHARE or values[name] < 1):
            text = with_error(values[name], values.get(f"{name.removesuffix('_RESOLVED')}_ERR"))
            text = text.replace("-", "−").replace("±", " ± ")
            yield f"{symbol_of(name)} = {text} {shown_unit(name)}".replace(" deg", "°").strip()
    if "CHI2" in values:
        yield f"{symbol_of('CHI2')} = {figure(values['CHI2'])}"


def _unconstrained(values: dict[str, float]) -> str:
    bits = int(np.nan_to_num(values.get("UNCONSTRAINED", 0)))
    named = [name for bit, name in enumerate(STRATIFIED) if bits >> bit & 1]
    return f"Unconstrained at this depth: {', '.join(named)}" if named else ""


def _flags(values: dict[str, float]) -> str:
    flags, bound = (int(np.nan_to_num(values.get(name, 0))) for name in ("FLAGS", "BOUND"))
    named = [flag_name(flag, bound, values) for flag in Flag if flags & flag]
    return f"Flagged: {'; '.join(named)}" if named else ""
