"""Another code's stratified atmospheres, as maps at our own depths."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import image_cards
from stokestui.data.fits.images import Cards, Image
from stokestui.data.maps import Maps, folded, vector_maps
from stokestui.data.quantities import FIELD, unit_of
from stokestui.data.strata import as_maps, resampled
from stokestui.instruments.sir.models import read_model
from stokestui.settings.depths import STRATIFIED

ROWS = 32  # that are read at a time
FASTEST = 100  # km/s


def read_cubes(path: Path, images: Mapping[str, Image], primary: Cards) -> Maps:
    """From the extension LOG_TAU, and one for each quantity as (y, x, depth) or (depth, y, x)."""
    if missing := [name for name in STRATIFIED if name not in images]:
        raise InputError(f"{path}: has LOG_TAU, but lacks the extensions {', '.join(missing)}")
    log_tau, shape = images["LOG_TAU"].read(dtype=float), images["B"].shape
    ends = [axis for axis in (0, 2) if len(shape) == 3 and (shape[axis],) == log_tau.shape]
    if len(ends) != 1 or any(images[name].shape != shape for name in STRATIFIED):
        raise InputError(
            f"{path}: its cubes must all have one shape, of which either the first axis or the last"
            f" has the length of LOG_TAU; B is {shape} and LOG_TAU {log_tau.shape}"
        )
    _check_depths(path, log_tau)
    y_axis, planes = 1 if ends == [0] else 0, {}
    for name in STRATIFIED:
        cube = images[name].in_unit(unit_of(name), name)
        strips = (cube.read(y_axis, slice(y, y + ROWS)) for y in range(0, shape[y_axis], ROWS))
        parts = [resampled(name, log_tau, np.moveaxis(strip, ends[0], 0)) for strip in strips]
        planes[name] = np.concatenate(parts, axis=1)
    flat = {
        name: images[name].in_unit(unit_of(name), name).read()
        for name in ("VMAC", "MU", "FILLING_FACTOR")
        if name in images and images[name].shape == planes["B"].shape[1:]
    }
    cards = image_cards({**primary, **images["B"].cards}, *((1, 2) if y_axis else (2, 3)))
    return _as_maps(path, planes, flat, cards)


def read_models(files: Sequence[Path]) -> Maps:
    """SIR's .mod files, as one row of pixels."""
    models = [read_model(file) for file in files]
    for file, model in zip(files, models, strict=True):
        _check_depths(file, model["LOG_TAU"])
    planes = {
        name: np.stack([resampled(name, m["LOG_TAU"], m[name]) for m in models], axis=1)[:, None]
        for name in STRATIFIED
    }
    return _as_maps(files[0], planes, {"VMAC": np.array([[abs(m["VMAC"]) for m in models]])}, {})


def _check_depths(path: Path, log_tau: np.ndarray) -> None:
    steps = np.diff(log_tau)
    if not (
        (np.all(steps > 0) or np.all(steps < 0)) and log_tau.min() <= -2 and log_tau.max() >= 0
    ):
        raise InputError(f"{path}: log τ must only rise or only fall, and reach from -2 to 0")


def _as_maps(
    path: Path, planes: dict[str, np.ndarray], flat: dict[str, np.ndarray], cards: Cards
) -> Maps:
    for name in "VLOS", "VMIC":
        if np.any(abs(planes[name]) > FASTEST):
            raise InputError(f"{path}: {name} is over {FASTEST} km/s; give its unit as BUNIT")
    gamma, phi = planes["INCLINATION"], abs(planes["AZIMUTH"])
    if np.any(gamma > 0.01) and not (np.any(gamma > 3.15) or np.any(phi > 6.3)):
        raise InputError(f"{path}: the angles look like radians; give their BUNIT as rad or deg")
    maps = {"VMAC": np.zeros_like(planes["B"][0]), **flat}
    for name, values in (planes | {"AZIMUTH": folded(planes["AZIMUTH"])}).items():
        maps |= as_maps(name, values)
    maps = {name: values.astype(np.float32) for name, values in maps.items()}
    b, inclination, azimuth = (maps[name] for name in FIELD)
    return vector_maps(b, inclination, azimuth, cards, maps)
