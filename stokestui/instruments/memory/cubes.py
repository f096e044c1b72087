"""A cube of an array or an NDCube, laid out by `axes` or by its coordinates."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.units import in_unit
from stokestui.data.coordinates import image_cards
from stokestui.data.cube import Cube
from stokestui.instruments.layout import Axes, cube_of, fitted_axes, inferred_axes
from stokestui.instruments.memory.uncertainty import standard_deviations, with_uncertainty
from stokestui.instruments.memory.worlds import ARRAY, World, world_of
from stokestui.instruments.wavelengths import lacking
from stokestui.settings import ReadSettings

USUAL_AXES = ("y", "x", "stokes", "wavelength")


def cube_in_memory(
    stokes: Any, wavelength: ArrayLike | None, wcs: Any, header: Any, settings: ReadSettings
) -> Cube:
    """`stokes` is an array, or an NDData such as an NDCube."""
    mask = uncertainty = None
    if hasattr(stokes, "uncertainty"):
        if wcs is None:
            wcs = stokes.combined_wcs if _has_tables(stokes) else stokes.wcs
        header = stokes.meta if header is None and isinstance(stokes.meta, Mapping) else header
        uncertainty = None if settings.noise else standard_deviations(stokes)
        stokes, mask = stokes.data, stokes.mask
    values, world, grid = _unmasked(stokes, mask), world_of(wcs, header), _angstroms(wavelength)
    if values.dtype.kind not in "fiu":
        raise InputError("the spectra must be an array of numbers")

    axes = _axes_of(values.shape, settings.axes, world, grid)
    places = _places_in(world, axes, values.shape)
    if grid is None:
        grid = world.wavelengths(values.shape[axes.index("wavelength")])
    if grid is None:
        raise lacking(ARRAY, ", and no WCS or header with a linear spectral axis")
    laid_out = partial(cube_of, ARRAY, "generic", axes=axes, wavelength=grid, scan=settings.scan)
    cube = laid_out(values, header=world.spectral_cards(len(axes) - axes.index("wavelength")))
    if "x" in places and "y" in places:
        cards = world.image_cards(places["x"], places["y"], cube.shape)
    else:
        cards = image_cards(world.header, 0, 0)
    cube, order = replace(cube, cards=cards, files=()), _stokes_order(world)
    if uncertainty is None:
        return _reordered(cube, order)
    return with_uncertainty(_reordered(cube, order), _reordered(laid_out(uncertainty), order))


def _has_tables(cube: Any) -> bool:
    """Whether an NDCube keeps coordinates, such as uneven wavelengths, beside its WCS."""
    return hasattr(cube, "extra_coords") and not cube.extra_coords.is_empty


def _unmasked(stokes: ArrayLike, mask: ArrayLike | None) -> np.ndarray:
    """NaN for what a mask hides, also in a list of masked arrays."""
    given: np.ma.MaskedArray = np.ma.asarray(stokes)
    hidden = np.ma.getmask(given) | np.asarray(False if mask is None else mask, bool)
    if not hidden.any() or given.dtype.kind not in "fiu":
        return np.asarray(given)
    if hidden.ndim not in (0, given.ndim):  # broadcasting might put it on the wrong axes
        raise InputError(f"the mask is {hidden.shape}, and the spectra are {given.shape}")
    return np.where(hidden, np.float32(np.nan), np.asarray(given).astype(np.float32))


def _angstroms(wavelength: ArrayLike | None) -> np.ndarray | None:
    if wavelength is None:
        return None
    grid = np.asarray(in_unit(wavelength, "Angstrom", "wavelength"))
    if grid.ndim != 1 or grid.dtype.kind not in "fiu":
        raise InputError(
            "the wavelengths must be a list of numbers; where the coordinates give them, name the"
            " lines by keyword, as in lines='FeI-6173'"
        )
    return grid.astype(float)


def _axes_of(
    shape: tuple[int, ...], given: Axes | None, world: World, grid: np.ndarray | None
) -> Axes:
    """The user's order; else that of the coordinates, if the array has it; else the usual one."""
    named = world.axes
    if not given and _has_shape(world, shape) and {"stokes", "wavelength"} & {*named}:
        if grid is not None:
            return inferred_axes(ARRAY, shape, len(grid), named)
        if "wavelength" not in named:
            raise lacking(ARRAY)
        return inferred_axes(ARRAY, shape, shape[named.index("wavelength")], named)
    return fitted_axes(ARRAY, shape, given or USUAL_AXES[-max(len(shape), 2) :])


def _has_shape(world: World, shape: tuple[int, ...]) -> bool:
    """Whether the array seems to be in the order of its coordinates."""
    if len(world.axes) != len(shape):
        return False
    if all(world.shape) and (tuple(world.shape) == shape or shape[-2:-1] == (4,)):
        return tuple(world.shape) == shape
    if "stokes" in world.axes:
        return shape[world.axes.index("stokes")] == 4
    return any(length == 4 and not name for length, name in zip(shape, world.axes, strict=True))


def _places_in(world: World, axes: Axes, shape: tuple[int, ...]) -> dict[str, int]:
    """Which axis of the coordinates each of the array's is. Their lengths must agree."""
    named, spectral = world.axes, {"stokes", "wavelength"}
    in_order = len(named) == len(axes) and all(
        theirs in ("", ours) or not spectral & {ours, theirs}
        for ours, theirs in zip(axes, named, strict=True)
    )
    if in_order and len(named) > 2:
        places = {name: index for index, name in enumerate(axes) if name}
    elif len(named) == 2 and not spectral & {*named}:  # of an image
        places = {"y": 0, "x": 1} if {"x", "y"} <= {*axes} else {}
    else:
        places = {name: index for index, name in enumerate(named) if name and name in axes}
    for name, index in places.items():
        if (known := world.shape[index]) and known != (length := shape[axes.index(name)]):
            raise InputError(
                f"{ARRAY}: has {length} along its {name} axis, and its WCS or header is for"
                f" {known:.0f}; slice them alike, or give the array's order with `axes`"
            )
    return places


def _stokes_order(world: World) -> list[int] | None:
    """Where I, Q, U and V lie, if the coordinates give them another order."""
    if (codes := world.stokes_codes()) is None:
        return None
    if np.all(codes < 0):
        raise InputError("wcs: its Stokes axis holds correlations such as RR, and not I, Q, U, V")
    is_shuffled = sorted(codes) == [1, 2, 3, 4] != list(codes)
    return codes.argsort().tolist() if is_shuffled else None


def _reordered(cube: Cube, order: list[int] | None) -> Cube:
    return cube if order is None else replace(cube, read=lambda span: cube.read(span)[order])
