"""The spectra of given atmospheres, before any instrument has seen them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import atmosphere_of
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.units import in_unit
from stokestui.data.maps import Maps
from stokestui.data.parts import mixed
from stokestui.data.quantities import SECOND, SHARE, defining_names, unit_of
from stokestui.settings.light import Light
from stokestui.settings.lines import LineChoice, find_lines
from stokestui.solver.physics import Physics
from stokestui.solver.stokes import OWN


@checked_keywords
def synthesize(
    atmosphere: Mapping[str, ArrayLike] | ArrayLike, wavelength: ArrayLike, lines: LineChoice
) -> np.ndarray:
    """Stokes spectra of shape (..., 4, wavelength), in the units of S0 and S1.

    The atmosphere maps B (G), INCLINATION, AZIMUTH (deg), VLOS (km/s), DOPPLER_WIDTH (Å), ETA0,
    DAMPING, S0 and S1 to values that broadcast, or is an array with these along its last axis.
    With a FILLING_FACTOR, the rest of the pixel is the same atmosphere with no field. So it is with
    a FILLED_SHARE, beside which B is the pixel's average. Maps of two components give their sum.
    No PSF or stray light is applied: `fitted` gives the spectra as an instrument saw them.
    """
    if isinstance(atmosphere, Maps) and Light.of_cards(atmosphere.cards).stray_light is True:
        raise InputError(
            "the FILLING_FACTOR of these maps is of their observation's `stray_light`, which they"
            " do not hold; use `stokestui.fitted(observation, maps)`"
        )
    if isinstance(atmosphere, Mapping) and "TEMPERATURE" in map(str.upper, atmosphere):
        raise InputError("a stratified atmosphere takes `stokestui.lte.synthesize`")
    maps = _by_name(atmosphere)
    kind, grid = atmosphere_of(maps), np.ravel(in_unit(wavelength, "Angstrom", "wavelength"))
    for name, _, _, (least, most), *_ in kind.parameters[OWN:]:
        if np.any((maps[name] < least) | (maps[name] > most)):
            raise InputError(f"{name} must be from {least:g} to {most:g}")
    if np.any(maps.get("DOPPLER_WIDTH") == 0):
        raise InputError("DOPPLER_WIDTH must be positive")
    for name in {"FILLING_FACTOR", SHARE, SECOND} & set(maps):
        if np.any(maps[name] < 0) or np.any(maps[name] > 1):
            raise InputError(f"{name} must be from 0 to 1")
    physics = kind.physics(grid.astype(float), list(find_lines(lines).values()))
    flat = {name: np.ravel(values) for name, values in maps.items()}
    stokes = mixed(flat, lambda part: partly_filled(kind, physics, kind.to_rows(part), len(grid)))
    return np.moveaxis(stokes, -1, 0).reshape(*maps["B"].shape, 4, len(grid))


def _by_name(atmosphere: Mapping[str, ArrayLike] | ArrayLike) -> dict[str, np.ndarray]:
    """Its parameters as plain numbers of one shape."""
    if not isinstance(atmosphere, Mapping):
        names, array = atmosphere_of(()).names, in_unit(atmosphere, "", "the atmosphere")
        if np.shape(array)[-1:] != (len(names),):
            raise InputError(f"the last axis of an atmosphere must hold {', '.join(names)}")
        return dict(zip(names, np.moveaxis(np.asarray(array), -1, 0), strict=True))
    keys = {key.upper(): key for key in atmosphere}
    if missing := [name for name in atmosphere_of(keys).names if name not in keys]:
        raise InputError(f"the atmosphere has no {', '.join(missing)}")
    names = [name for name in defining_names(keys) if name in keys]
    plain = (in_unit(atmosphere[keys[name]], unit_of(name), name) for name in names)
    return dict(zip(names, np.broadcast_arrays(*plain), strict=True))


def partly_filled(
    atmosphere: Atmosphere, physics: Physics, rows: np.ndarray, points: int
) -> np.ndarray:
    """Like `Atmosphere.spectra`, with the rest of each pixel field-free."""
    stokes, filling = atmosphere.spectra(physics, rows, points), rows[-1]
    if (pixels := np.flatnonzero(filling < 1)).size:
        calm = rows.take(pixels, axis=1)
        calm[0] = 0
        stokes *= filling
        stokes[0][:, pixels] += (1 - calm[-1]) * atmosphere.spectra(physics, calm, points)[0]
    return stokes
