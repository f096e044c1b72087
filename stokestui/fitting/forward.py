"""From atmospheres to the spectra that one observation would hold of them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import atmosphere_of
from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation
from stokestui.fitting.synthesis import partly_filled, spectra_of
from stokestui.settings.light import Light
from stokestui.solver.optics import Optics


class Forward:
    """One atmosphere, seen through one observation's PSF and mixed with other light."""

    def __init__(self, observation: Observation, atmosphere: Atmosphere, light: Light) -> None:
        self.observation, self._light, lines = observation, light, list(observation.lines.values())
        self.physics = atmosphere.physics(observation.response.wavelength, lines)
        self._columns = len(atmosphere.names) + 2  # with the filling factor and the model

    def spectra(self, rows: np.ndarray) -> np.ndarray:
        """(4, wavelength, pixel) from rows (row, pixel)."""
        light, response = self._light, self.observation.response
        stray = self.observation.mean_profile[:, None].astype(np.float32)
        emitted = partly_filled if light.filling_factor else spectra_of
        stokes = response.applied(emitted(self.physics, rows, len(response.wavelength)))
        if light.stray_light:
            own = rows[-1] if light.stray_light is True else 1 - light.veil
            stokes *= own
            stokes[0] += (1 - own) * stray
        return stokes

    def optics(self) -> Optics | None:
        """The same for the solver. None where the model is compared as it is, which is quicker."""
        light, observation = self._light, self.observation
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
            zeros=(np.float32(0),) * self._columns,
        )


def fitted_spectra(
    observation: Observation, cards: Cards, values: Mapping[str, ArrayLike], pixels: tuple
) -> np.ndarray:
    """The spectra (4, wavelength, pixel) that maps stand for, from their header and their values
    at the pixels that an index into the image picks."""
    atmosphere, light = atmosphere_of(values), Light.of_cards(cards)
    if missing := [name for name in atmosphere.names if name not in values]:
        raise InputError(f"the maps have no {', '.join(missing)}, so their spectra are unknown")
    if "FILLING_FACTOR" in values and not light.is_partly_filled:  # an atmosphere with no header
        light = light.model_copy(update={"filling_factor": True})
    flat = {name: np.ravel(value) for name, value in values.items()}
    rows = atmosphere.to_rows(observation.corrections.frame(pixels).to_spectra(flat))
    # The maps may count from another continuum than the observation has now.
    ratio = cards.get("CONTLEV", observation.continuum) / observation.continuum
    then = replace(observation, mean_profile=observation.mean_profile / ratio)
    return np.float32(ratio) * Forward(then, atmosphere, light).spectra(rows)
