"""From atmospheres to the spectra that one observation would hold of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stokestui.milne.optics import Optics
from stokestui.milne.physics import Atmosphere
from stokestui.milne.synthesis import synthesize_rows, to_rows
from stokestui.observation import Observation
from stokestui.settings.light import Light


def observed_spectra(observation: Observation, light: Light, rows: np.ndarray) -> np.ndarray:
    """(4, wavelength, pixel) from the fields of an Atmosphere, as (field, pixel)."""
    response, lines = observation.response, list(observation.lines.values())
    stokes, at = (
        response.applied(synthesize_rows(rows, response.wavelength, lines)),
        Atmosphere(*rows),
    )
    stray = observation.mean_profile[:, None].astype(np.float32)
    if light.is_partly_filled:
        rest = stray
        if light.filling_factor:
            field_free = np.array(at._replace(b=0 * at.b))
            rest = response.applied(synthesize_rows(field_free, response.wavelength, lines))[0]
        stokes *= at.filling
        stokes[0] += (1 - at.filling) * rest
    if light.veil:
        stokes *= 1 - light.veil
        stokes[0] += light.veil * stray
    return stokes


def fitted_spectra(
    observation: Observation, cards: Mapping[str, Any], values: dict[str, Any], pixels: Any
) -> np.ndarray:
    """The spectra that maps stand for, from their header and their values at some pixels."""
    rows = to_rows(observation.corrections.frame(pixels).to_spectra(values))
    return observed_spectra(observation, Light.of_cards(cards), rows)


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
