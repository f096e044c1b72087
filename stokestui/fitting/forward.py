"""From atmospheres to the spectra that one observation would hold of them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import atmosphere_of
from stokestui.base.errors import InputError
from stokestui.base.validation import LARGEST
from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation
from stokestui.data.parts import mixed
from stokestui.data.quantities import defining_names
from stokestui.fitting.macroturbulence import blurred
from stokestui.fitting.synthesis import partly_filled
from stokestui.settings.light import Light
from stokestui.solver.optics import MOST_SUMS, Optics

STRAY = "STRAYPRF"  # the card that keeps a user's own profile of the stray light


class Forward:
    """One atmosphere, seen through one observation's PSF and mixed with other light."""

    def __init__(self, observation: Observation, atmosphere: Atmosphere, light: Light) -> None:
        self.observation, self._atmosphere, self._light = observation, atmosphere, light
        self._blurred = blurred(observation, atmosphere.macroturbulence, atmosphere.sparseness)
        self.wavelength = self._blurred.terms[0].wavelength  # at which the physics is worked out
        self.physics = atmosphere.physics(self.wavelength, list(observation.lines.values()))

    def of(self, atmosphere: Atmosphere) -> "Forward":
        return Forward(self.observation, atmosphere, self._light)

    def spectra(self, rows: np.ndarray) -> np.ndarray:
        """(4, wavelength, pixel) from rows (row, pixel)."""
        light, given = self._light, (self.physics, rows, len(self.wavelength))
        stray = self.observation.mean_profile[:, None].astype(np.float32)
        emitted = (
            partial(partly_filled, self._atmosphere)
            if light.has_field_free_part
            else self._atmosphere.spectra
        )
        stokes = self._blurred.applied(emitted(*given), rows[len(self._atmosphere.names)])
        if light.stray_light:
            own = rows[-1] if light.stray_light is True else 1 - light.veil
            stokes *= own
            stokes[0] += (1 - own) * stray
        return stokes

    def optics(self, partly_filled: bool = False) -> Optics | None:
        """The same for the solver. None where the model is compared as it is, which is quicker.

        Of a light that finds shares, they are for the filled pixels or for the `partly_filled`.
        """
        light, observation = self._light, self.observation
        (*terms, response), weights = self._blurred.terms, observation.fit_weights
        partly_filled |= light.is_partly_filled
        is_plain = not (response.fwhm or light.veil or partly_filled or np.any(weights != 1))
        if is_plain and not hasattr(self.physics, "blur_of"):
            return None
        stray = observation.mean_profile * weights[0] / observation.noise[0]
        taps = np.stack([each.taps for each in (*terms, response)], axis=-1)[:, :, None]
        taps = taps * ((1 - light.veil) * weights.T)[:, None, :, None]
        columns = len(self._atmosphere.names) + self._atmosphere.extra_rows + 2
        return Optics(
            first=response.first,
            length=response.length,
            taps=np.ascontiguousarray(taps[..., -1], np.float32),
            blur=np.ascontiguousarray(taps[..., :-1], np.float32),
            scale=np.ascontiguousarray(weights.T / observation.noise, np.float32),
            stray=(stray * (light.stray_light is True)).astype(np.float32),
            veil=(stray * light.veil).astype(np.float32),
            field_free=partly_filled and light.has_field_free_part,
            zeros=(np.float32(0),) * min(columns, MOST_SUMS),
        )


def fitted_spectra(
    observation: Observation, cards: Cards, values: Mapping[str, ArrayLike], pixels: tuple
) -> np.ndarray:
    """The spectra (4, wavelength, pixel) that maps stand for, from their header and their values
    at the pixels that an index into the image picks."""
    atmosphere, light = atmosphere_of(values).of_cards(cards), Light.of_cards(cards)
    if missing := [name for name in defining_names(values)[:-1] if name not in values]:
        raise InputError(f"the maps have no {', '.join(missing[:9])}, so their spectra are unknown")
    if light.stray_light is not True:  # whatever the header says, if there is one
        light = light.model_copy(update={"filling_factor": True})
    flat = {name: np.ravel(value) for name, value in values.items()}
    seen = observation.corrections.frame(pixels).to_spectra(flat)
    # The maps may count from another continuum than the observation has now.
    ratio = cards.get("CONTLEV", observation.continuum) / observation.continuum
    stray = stray_of(observation, cards) / ratio
    forward = Forward(replace(observation, mean_profile=stray), atmosphere, light)
    return np.float32(ratio) * mixed(seen, lambda part: forward.spectra(atmosphere.to_rows(part)))


def stray_of(observation: Observation, cards: Cards) -> np.ndarray:
    """The profile of the stray light of maps with this header, in the observation's units."""
    if STRAY not in cards:
        return observation.mean_profile
    profile = _profile_in(cards[STRAY])
    if profile.shape != observation.wavelength.shape:
        raise InputError("the maps were fitted at other wavelengths than this observation has")
    return profile * cards.get("CONTLEV", observation.continuum) / observation.continuum


def _profile_in(card: object) -> np.ndarray:
    with suppress(ValueError):
        profile = np.array(str(card).split(), float)
        if np.all((profile >= 0) & (profile < LARGEST)):
            return profile
    raise InputError(f"the card {STRAY} of the maps is damaged")


def stray_cards(profile: np.ndarray | None) -> Cards:
    return {} if profile is None else {STRAY: " ".join(f"{value:.5f}" for value in profile)}
