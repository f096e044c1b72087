"""The spectra of given atmospheres, before any instrument has seen them."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from stokestui.atmospheres.registry import atmosphere_of
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.units import in_unit
from stokestui.data.maps import Maps
from stokestui.data.quantities import fitted_names, unit_of
from stokestui.kernels.compiling import kernel
from stokestui.kernels.lanes import WIDTH, load, store, zeros
from stokestui.settings.light import Light
from stokestui.settings.lines import LineChoice, find_lines
from stokestui.solver.physics import Physics, emergent, prepared
from stokestui.solver.stokes import ONE, OWN, Stokes


@checked_keywords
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
    maps = _by_name(atmosphere)
    kind, grid = atmosphere_of(maps), np.ravel(in_unit(wavelength, "Angstrom", "wavelength"))
    for name, _, _, (least, most), *_ in kind.parameters[OWN:]:
        if np.any((maps[name] < least) | (maps[name] > most)):
            raise InputError(f"{name} must be from {least:g} to {most:g}")
    if np.any(maps.get("DOPPLER_WIDTH") == 0):
        raise InputError("DOPPLER_WIDTH must be positive")
    rows = kind.to_rows(maps)
    if np.any(rows[-1] < 0) or np.any(rows[-1] > 1):
        raise InputError("FILLING_FACTOR must be from 0 to 1")
    physics = kind.physics(grid.astype(float), list(find_lines(lines).values()))
    stokes = partly_filled(physics, rows, len(grid))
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
    names = [name for name in fitted_names(keys) if name in keys]
    plain = (in_unit(atmosphere[keys[name]], unit_of(name), name) for name in names)
    return dict(zip(names, np.broadcast_arrays(*plain), strict=True))


def partly_filled(physics: Physics, rows: np.ndarray, points: int) -> np.ndarray:
    """Like `spectra_of`, with the rest of each pixel field-free."""
    stokes, filling = spectra_of(physics, rows, points), rows[-1]
    if np.any(filling < 1):
        stokes *= filling
        stokes[0] += (1 - filling) * spectra_of(
            physics, np.vstack([0 * rows[0], rows[1:]]), points
        )[0]
    return stokes


def spectra_of(physics: Physics, rows: np.ndarray, points: int) -> np.ndarray:
    """(4, wavelength, pixel) from rows (row, pixel), at the physics' so many wavelengths."""
    if rows.shape[1] == 1:  # NumPy has finished before the kernel would have loaded
        at, every = prepared(physics, rows.astype(float)), np.arange(points)
        with np.errstate(all="ignore"):
            stokes, _ = emergent(physics, at, every, Stokes(ONE, ONE, ONE, ONE))
        return np.array(stokes, np.float32)[..., None]
    spectra = np.empty((4, points, rows.shape[1]), np.float32)
    _kernel(physics.__class__, len(rows))(physics, rows, spectra)
    return spectra


@cache
def _kernel(kind: type, width: int) -> Callable[..., None]:
    def synthesize(physics: Physics, rows: np.ndarray, spectra: np.ndarray) -> None:
        column = zeros((width,))
        for pixel in range(0, rows.shape[1], WIDTH):
            for i in range(width):
                column[i] = load(rows[i], pixel)
            at = prepared(physics, column)
            for w in range(spectra.shape[1]):
                stokes, _ = emergent(physics, at, w, Stokes(ONE, ONE, ONE, ONE))
                for s in range(4):
                    store(spectra[s, w], pixel, stokes[s])

    return kernel(synthesize, kind, Stokes)
