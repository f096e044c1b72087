"""From atmospheres to the spectra that one observation would hold of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stokestui.atmospheres.milne.physics import Atmosphere
from stokestui.base.errors import InputError
from stokestui.data.observation import Observation
from stokestui.data.quantities import PARAMETERS
from stokestui.fitting.synthesis import partly_filled, synthesize_rows, to_rows
from stokestui.settings.light import Light
from stokestui.solver.optics import Optics


def observed_spectra(observation: Observation, light: Light, rows: np.ndarray) -> np.ndarray:
    """(4, wavelength, pixel) from the fields of an Atmosphere, as (field, pixel)."""
    response, lines = observation.response, list(observation.lines.values())
    stray = observation.mean_profile[:, None].astype(np.float32)
    if light.filling_factor:
        stokes = response.applied(partly_filled(rows, response.wavelength, lines))
    else:
        stokes = response.applied(synthesize_rows(rows, response.wavelength, lines))
    if light.stray_light is True:
        filling = Atmosphere(*rows).filling
        stokes *= filling
        stokes[0] += (1 - filling) * stray
    if light.veil:
        stokes *= 1 - light.veil
        stokes[0] += light.veil * stray
    return stokes


def fitted_spectra(
    observation: Observation, cards: Mapping[str, Any], values: dict[str, Any], pixels: Any
) -> np.ndarray:
    """The spectra that maps stand for, from their header and their values at some pixels."""
    if missing := [name for name in PARAMETERS if name not in values]:
        raise InputError(f"the maps have no {', '.join(missing)}, so their spectra are unknown")
    light = Light.of_cards(cards)
    if "FILLING_FACTOR" in values and not light.is_partly_filled:  # an atmosphere with no header
        light = light.model_copy(update={"filling_factor": True})
    flat = {name: np.ravel(value) for name, value in values.items()}
    rows = to_rows(observation.corrections.frame(pixels).to_spectra(flat))
    return observed_spectra(observation, light, rows)


def optics_of(observation: Observation, light: Light) -> Optics | None:
    """The same for the solver. None where the model is compared as it is, which is quicker."""
    response, weights = observation.response, observation.weights
    if not (response.fwhm or light.veil or light.is_partly_filled or np.any(weights != 1)):
        return None
    stray = observation.mean_profile * weights[0] / observation.noise[0]
    return Optics(
        first=response.first,
        length=response.length,
        taps=np.ascontiguousarray(
            (1 - light.veil) * response.taps[..., None] * weights.T[:, None], np.float32
        ),
        scale=np.ascontiguousarray(weights.T / observation.noise, np.float32),
        stray=(stray * (light.stray_light is True)).astype(np.float32),
        veil=(stray * light.veil).astype(np.float32),
        field_free=bool(light.filling_factor),
    )
