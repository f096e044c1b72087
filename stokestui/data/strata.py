"""A stratified atmosphere between the depths at which its maps are kept."""

from collections.abc import Container, Mapping

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.units import in_unit
from stokestui.data.quantities import stem_of
from stokestui.settings.depths import DEPTHS, PLANES, REFERENCE_DEPTH, STRATIFIED, name_at

Images = Mapping[str, np.ndarray]

POSITIVE = ("B", "TEMPERATURE", "VMIC")
LEAST = 1e-3  # stands for zero in their logarithms, and in degrees from a pole
# How much each quantity, in its `straightened` form, usually changes over a decade of τ.
USUAL_CHANGE = {
    "B": 0.25,
    "INCLINATION": 0.2,
    "AZIMUTH": 0.15,
    "VLOS": 0.8,
    "TEMPERATURE": 0.05,
    "VMIC": 0.35,
}


def is_stratified(maps: Container[str]) -> bool:
    return all(name in maps for name in PLANES)


def checked_depths(log_tau: ArrayLike) -> np.ndarray:
    depths = np.asarray(in_unit(log_tau, "", "log τ"), float)
    if not np.all((depths >= DEPTHS[0]) & (depths <= DEPTHS[-1] + 0.5)):
        raise InputError(f"log τ must be from {DEPTHS[0]:g} to {DEPTHS[-1] + 0.5:g}")
    return depths


def spline_weights(knots: ArrayLike, places: ArrayLike) -> np.ndarray:
    """(place, knot), of the natural cubic spline, which goes on straight beyond its ends."""
    knots, places = np.ravel(knots), np.ravel(places)
    if len(knots) == 1:
        return np.ones((len(places), 1))

    def terms(x: np.ndarray) -> np.ndarray:
        return np.column_stack([abs(x[:, None] - knots) ** 3, np.ones_like(x), x])

    straight_ends = np.hstack([terms(knots)[:, -2:].T, np.zeros((2, 2))])
    return terms(places) @ np.linalg.inv(np.vstack([terms(knots), straight_ends]))[:, :-2]


def _linear_weights(knots: ArrayLike, places: ArrayLike) -> np.ndarray:
    """The same for straight lines, which stay level beyond their ends. Knots are in any order."""
    knots, places = np.ravel(knots), np.ravel(places)
    order = np.argsort(knots)
    return np.array([np.interp(places, knots[order], k) for k in np.eye(len(knots))[:, order]]).T


def weighted(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`weights @ values` over their first axis, without the threads that BLAS would start."""
    return np.einsum("ij,j...->i...", weights, values)


def straightened(name: str, values: np.ndarray) -> np.ndarray:
    """Values (depth, ...) in the form that is interpolated, in which no value is unphysical."""
    if name in POSITIVE:
        return np.log(np.maximum(values, LEAST))
    if name == "INCLINATION":  # artanh(cos γ)
        return -np.log(np.tan(np.radians(np.clip(values, LEAST, 180 - LEAST), dtype=float) / 2))
    return np.unwrap(np.radians(values), period=np.pi, axis=0) if name == "AZIMUTH" else values


def restored(name: str, values: np.ndarray) -> np.ndarray:
    """The reverse of `straightened`. The azimuth runs on smoothly, past 0 and 180°."""
    if name in POSITIVE:
        return np.exp(values)
    if name == "INCLINATION":
        return np.degrees(2 * np.arctan(np.exp(-values)))
    return np.degrees(values) if name == "AZIMUTH" else values


def stretch(name: str, values: np.ndarray) -> np.ndarray:
    """The size of a change in these values, for a unit change in their `straightened` form."""
    if name == "INCLINATION":
        return np.degrees(np.sin(np.radians(values)))
    return values if name in POSITIVE else np.full_like(values, restored(name, np.ones(1))[0])


def planes_of(maps: Images, name: str) -> np.ndarray:
    """(depth, ...), at `DEPTHS`."""
    return np.array([maps[name_at(name, depth)] for depth in DEPTHS])


def as_maps(name: str, planes: np.ndarray) -> dict[str, np.ndarray]:
    """The reverse of `planes_of`."""
    return {name_at(name, depth): plane for depth, plane in zip(DEPTHS, planes, strict=True)}


def profile(maps: Images, name: str, log_tau: ArrayLike) -> np.ndarray:
    """(depth, ...) of one of `STRATIFIED`, or of an error."""
    planes = planes_of(maps, name)
    if name.endswith("_ERR"):
        return weighted(_linear_weights(DEPTHS, log_tau), planes).astype(np.float32)
    smooth = straightened(stem := stem_of(name), planes)
    if stem == "AZIMUTH":  # on the branch of its map at −1, which the ambiguity refers to
        smooth += np.radians(maps[name]) - smooth[DEPTHS.index(REFERENCE_DEPTH)]
    values = weighted(spline_weights(DEPTHS, log_tau), smooth)
    return restored(stem, values).astype(np.float32)


def resampled(name: str, log_tau: np.ndarray, values: np.ndarray) -> np.ndarray:
    """At `DEPTHS`, of values (depth, ...) on another grid. Past its ends, they stay as they are."""
    smooth = np.unwrap(values, period=180, axis=0) if name == "AZIMUTH" else values
    return weighted(_linear_weights(log_tau, DEPTHS), smooth)


def is_unconstrained(name: str, values: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Where the spectra say little that the smoothness of the atmosphere would not."""
    return error > USUAL_CHANGE[name] / 2 * stretch(name, values)


def unconstrained_bits(maps: Images) -> np.ndarray:
    """The map UNCONSTRAINED, which has one bit for each of `STRATIFIED`."""
    marks = (is_unconstrained(name, maps[name], maps[f"{name}_ERR"]) for name in STRATIFIED)
    bits = sum(mark * np.float32(1 << bit) for bit, mark in enumerate(marks))
    return np.where(np.isfinite(maps["B"]), bits, np.float32(np.nan))
