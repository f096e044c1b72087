"""Spectra of given atmospheres, and the change of units between maps and kernels."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from stokestui.atmospheres.milne.physics import (
    FIELDS,
    ONE,
    Atmosphere,
    Stokes,
    atmosphere_in,
    emergent_stokes,
)
from stokestui.atmospheres.zeeman import Spectrum, spectrum_of
from stokestui.base.errors import InputError
from stokestui.base.units import in_unit
from stokestui.data.maps import Maps, folded
from stokestui.data.quantities import FITTED, PARAMETERS, unit_of
from stokestui.kernels.compiling import kernel
from stokestui.kernels.lanes import WIDTH, load, store, zeros
from stokestui.settings.light import Light
from stokestui.settings.lines import Line, LineChoice, find_lines


def synthesize(
    atmosphere: Mapping[str, ArrayLike] | ArrayLike, wavelength: ArrayLike, lines: LineChoice
) -> np.ndarray:
    """Stokes spectra of shape (..., 4, wavelength), in the units of S0 and S1.

    The atmosphere maps B (G), INCLINATION, AZIMUTH (deg), VLOS (km/s), DOPPLER_WIDTH (Å), ETA0,
    DAMPING, S0 and S1 to values that broadcast, or is an array with these along its last axis.
    With a FILLING_FACTOR, the rest of the pixel is the same atmosphere with no field. No PSF or
    stray light is applied: `fitted` gives the spectra as an instrument saw them.
    """
    if isinstance(atmosphere, Maps) and Light.of_cards(atmosphere.cards).stray_light is True:
        raise InputError(
            "the FILLING_FACTOR of these maps is of their observation's `stray_light`, which they"
            " do not hold; use `stokestui.fitted(observation, maps)`"
        )
    if isinstance(atmosphere, Mapping):
        by_name = {name.upper(): name for name in atmosphere}
        if missing := [name for name in PARAMETERS if name not in by_name]:
            raise InputError(f"the atmosphere has no {', '.join(missing)}")
        names = [name for name in FITTED if name in by_name]
        plain = (in_unit(atmosphere[by_name[name]], unit_of(name), name) for name in names)
        values = np.array(np.broadcast_arrays(*plain))
    elif np.shape(array := in_unit(atmosphere, "", "the atmosphere"))[-1:] == (len(PARAMETERS),):
        names, values = list(PARAMETERS), np.moveaxis(np.asarray(array), -1, 0)
    else:
        raise InputError(f"the last axis of an atmosphere must hold {', '.join(PARAMETERS)}")
    rows = to_rows(dict(zip(names, values.reshape(len(names), -1), strict=True)))
    at = Atmosphere(*rows)
    if np.any(at.width <= 0) or np.any(at.damping < 0) or np.any(at.eta0 < 0):
        raise InputError("DOPPLER_WIDTH must be positive, and DAMPING and ETA0 not negative")
    if np.any(at.filling < 0) or np.any(at.filling > 1):
        raise InputError("FILLING_FACTOR must be from 0 to 1")
    grid = np.ravel(in_unit(wavelength, "Angstrom", "wavelength")).astype(float)
    stokes = partly_filled(rows, grid, list(find_lines(lines).values()))
    return np.moveaxis(stokes, -1, 0).reshape(*values.shape[1:], 4, len(grid))


def partly_filled(rows: np.ndarray, wavelength: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """Like `synthesize_rows`, with the rest of each pixel field-free."""
    stokes, at = synthesize_rows(rows, wavelength, lines), Atmosphere(*rows)
    if np.any(at.filling < 1):
        field_free = synthesize_rows(np.array(at._replace(b=0 * at.b)), wavelength, lines)
        stokes *= at.filling
        stokes[0] += (1 - at.filling) * field_free[0]
    return stokes


def synthesize_rows(rows: np.ndarray, wavelength: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """(4, wavelength, pixel) from the fields of an Atmosphere, as (field, pixel)."""
    if rows.shape[1] == 1:  # NumPy has finished before the kernel would have loaded
        at, spectrum = Atmosphere(*rows.astype(float)), spectrum_of(wavelength, lines, float)
        with np.errstate(all="ignore"):
            emergent, _ = emergent_stokes(at, spectrum, slice(None), Stokes(ONE, ONE, ONE, ONE))
        return np.array(emergent, np.float32)[..., None]
    stokes = np.empty((4, len(wavelength), rows.shape[1]), np.float32)
    _synthesize(rows, spectrum_of(wavelength, lines, np.float32), stokes)
    return stokes


@kernel
def _synthesize(rows: np.ndarray, spectrum: Spectrum, stokes: np.ndarray) -> None:
    fields = zeros((FIELDS,))
    for pixel in range(0, rows.shape[1], WIDTH):
        for i in range(FIELDS):
            fields[i] = load(rows[i], pixel)
        atmosphere = atmosphere_in(fields)
        for w in range(len(spectrum.offset)):
            emergent, _ = emergent_stokes(atmosphere, spectrum, w, Stokes(ONE, ONE, ONE, ONE))
            for s in range(4):
                store(stokes[s, w], pixel, emergent[s])


def to_rows(parameters: Mapping[str, np.ndarray]) -> np.ndarray:
    """From the units of the maps to the fields of an Atmosphere."""
    b, inclination, azimuth, *others = (np.ravel(parameters[name]) for name in PARAMETERS)
    gamma, twice_phi = np.radians(inclination), 2 * np.radians(azimuth)
    field = b, np.cos(gamma), np.cos(twice_phi), np.sin(twice_phi)
    filling = np.ravel(parameters.get("FILLING_FACTOR", np.ones_like(b)))
    return np.array([*field, *others, filling], np.float32)


def from_rows(rows: np.ndarray) -> dict[str, np.ndarray]:
    b, cos_gamma, cos_2phi, sin_2phi, *others, _ = rows[:FIELDS]
    inclination = np.degrees(np.arccos(cos_gamma))
    azimuth = folded(np.degrees(np.arctan2(sin_2phi, cos_2phi)) / 2)
    return dict(zip(PARAMETERS, (b, inclination, azimuth, *others), strict=True))
