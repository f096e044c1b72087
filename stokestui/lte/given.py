"""A stratified atmosphere as a user gives it, checked."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stokestui.atmospheres.lte.tables import PRESSURES, TEMPERATURES
from stokestui.base.errors import InputError
from stokestui.base.units import in_unit
from stokestui.data.maps import Maps
from stokestui.data.quantities import unit_of
from stokestui.settings.depths import LEAST_MU, STRATIFIED

MAX_DEPTHS = 1000
_UNITS = {name: unit_of(name) for name in STRATIFIED} | {"GAS_PRESSURE": "dyn/cm2"}
_LIMITS = {
    "GAS_PRESSURE": (PRESSURES[0] / 1e3, PRESSURES[1]),  # thinner gas than the tables' is clear
    "TEMPERATURE": (TEMPERATURES[0], 1e6),  # and so is hotter gas, at the top of a chromosphere
    "B": (-1e5, 1e5),
    "VLOS": (-300, 300),
    "VMIC": (0, 100),
}


class Columns(NamedTuple):
    log_tau: np.ndarray
    values: dict[str, np.ndarray]  # (pixel, depth), in the units of the maps
    mu: np.ndarray  # by pixel
    shape: tuple[int, ...]  # of the pixels


def columns_of(atmosphere: Mapping[str, ArrayLike], mu: ArrayLike) -> Columns:
    if not isinstance(atmosphere, Mapping):
        raise InputError(f"the atmosphere must map LOG_TAU and {', '.join(STRATIFIED)} to values")
    named = atmosphere.stratified() if isinstance(atmosphere, Maps) else atmosphere
    given = {str(name).upper(): named[name] for name in named}
    if missing := [name for name in ("LOG_TAU", *STRATIFIED) if name not in given]:
        raise InputError(f"the atmosphere has no {', '.join(missing)}")
    log_tau = _depths(_numbers(given["LOG_TAU"], "", "LOG_TAU"))
    values = {name: _numbers(given[name], _UNITS[name], name) for name in _UNITS if name in given}
    for name, (least, most) in _LIMITS.items():
        if name in values and np.any((values[name] < least) | (values[name] > most)):
            raise InputError(f"{name} must be from {least:g} to {most:g} {_UNITS[name]}")
    cosines = _numbers(mu, "", "mu")
    if np.any((cosines < LEAST_MU) | (cosines > 1)):
        raise InputError(f"mu, the cosine of the heliocentric angle, must be from {LEAST_MU} to 1")
    try:
        _, cosines, *spread = np.broadcast_arrays(log_tau, cosines[..., None], *values.values())
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in values.items())
        raise InputError(
            f"the last axis of each quantity must have the {len(log_tau)} depths of LOG_TAU, and"
            f" its other axes must match those of the rest and of mu; they are {shapes}"
        ) from None
    flat = {name: a.reshape(-1, len(log_tau)) for name, a in zip(values, spread, strict=True)}
    return Columns(log_tau, flat, cosines[..., 0].ravel(), cosines.shape[:-1])


def _numbers(values: ArrayLike, unit: str, name: str) -> np.ndarray:
    array = np.asanyarray(in_unit(values, unit, name))
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be numbers")
    return np.ma.filled(array if array.dtype.kind == "f" else array.astype(float), np.nan)


def _depths(log_tau: np.ndarray) -> np.ndarray:
    if log_tau.ndim != 1 or not 2 <= len(log_tau) <= MAX_DEPTHS:
        raise InputError(f"LOG_TAU must be one row of 2 to {MAX_DEPTHS} depths, for all pixels")
    if not (np.all(np.diff(log_tau) > 0) or np.all(np.diff(log_tau) < 0)):
        raise InputError("LOG_TAU must only rise or only fall")
    if not (-10 <= log_tau.min() <= -1 and 0 <= log_tau.max() <= 4):
        raise InputError(
            f"LOG_TAU runs from {log_tau.min():g} to {log_tau.max():g}, but the top must be from"
            " -10 to -1 and the bottom from 0 to 4; -4 to 1.2 is usual"
        )
    return log_tau.astype(float)
