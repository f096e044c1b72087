"""Maps as tables: the images of a FITS file, a comparison's errors, and a fit's misfit."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.images import images_in, opened
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import defining_names, shown_unit, unit_of
from stokestui.evaluation import at_depth, on_result, paired
from stokestui.residuals.sources.table import ColumnSource

MAX_SPECTRAL_VALUES = 1_000_000  # for each Stokes parameter; larger results are thinned evenly


def read_images(path: Path) -> ColumnSource:
    with opened(path) as hdus:
        found = images_in(path, hdus)
    images = {
        name: image for name, image in found.items() if sum(size > 1 for size in image.shape) <= 2
    }
    if not images:
        raise InputError(f"{path}: holds no map or series")
    return ColumnSource(
        str(path),
        list(images),
        lambda kinds: {n: np.atleast_1d(images[n].read(dtype=np.float64).squeeze()) for n in kinds},
        usual=list(images) if len(images) == 1 else [],
        units={name: image.bunit for name, image in images.items()},
        simulated=any(image.cards.get("SIMULATE") for image in images.values()),
    )


def comparison_table(
    result: Maps, reference: Maps, normalise: bool = False, depth: float | None = None
) -> ColumnSource:
    """Result minus reference for what is scored, with the azimuth wrapped to ±90°.

    The maps themselves are columns too, as `result.B` or `reference.FLAGS`, to select and group by.
    """
    result, reference = at_depth(result, reference, depth)
    reference = on_result(result, reference)
    errors = {name: -pair.error for name, pair in paired(result, reference).items()}
    for name in errors if normalise else ():
        spreads = [s for maps in (result, reference) if (s := _spread(maps, name)) is not None]
        if not spreads:
            raise InputError(f"`normalise` needs {name}_ERR, and neither set of maps has it")
        with np.errstate(all="ignore"):
            errors[name] = errors[name] / np.sqrt(np.square(spreads).sum(axis=0))
    sides = {"result": result, "reference": reference}
    places = {f"{side}.{name}": (maps, name) for side, maps in sides.items() for name in maps}

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        images = {n: errors[n] if n in errors else places[n][0][places[n][1]] for n in kinds}
        return {name: image.astype(float) for name, image in images.items()}

    units = {} if normalise else {name: shown_unit(name) for name in errors}
    simulated = result.simulated or reference.simulated
    return ColumnSource(
        "the comparison", [*errors, *places], read, list(errors), units=units, simulated=simulated
    )


def _spread(maps: Maps, name: str) -> np.ndarray | None:
    """The error of what is compared, which is the flux density if there is a filling factor."""
    if f"FLUX_{name}_ERR" in maps:
        return maps[f"FLUX_{name}_ERR"]
    if f"{name}_ERR" not in maps:
        return None
    return maps[f"{name}_ERR"] * (maps.get("FILLING_FACTOR", 1) if unit_of(name) == "G" else 1)


def spectra_table(observation: Observation, maps: Maps, normalise: bool = False) -> ColumnSource:
    """Observed minus fitted I, Q, U and V, one spectrum after another.

    `wavelength` and the maps are columns too, to select and group by.
    """
    from stokestui.fitting.forward import fitted_spectra  # numba is slow to import

    wavelength = observation.wavelength
    stride = math.ceil(math.sqrt(math.prod(maps.shape) * len(wavelength) / MAX_SPECTRAL_VALUES))
    kept = np.zeros(maps.shape, bool)
    kept[::stride, ::stride] = np.isfinite(maps["B"][::stride, ::stride])
    boxes = [box for box in observation.cube.boxes() if kept[box].any()]
    if not boxes:
        raise InputError("the maps hold no fitted pixel")

    places = np.indices(maps.shape)
    pixels = tuple(np.hstack([places[:, *box][:, kept[box]] for box in boxes]))
    observed = np.concatenate(
        [observation.spectra(box).measured().T[kept[box].ravel()] for box in boxes]
    )
    values = {n: maps.rows(n, slice(None))[pixels] for n in defining_names(maps) if n in maps}
    fitted = fitted_spectra(observation, maps.cards, values, pixels)
    misfit = (observed - fitted.T) / (observation.noise if normalise else 1)
    arrays = {name: misfit[..., index].ravel() for index, name in enumerate("IQUV")}
    arrays["wavelength"] = np.tile(wavelength, len(misfit))

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        columns = {
            name: np.repeat(maps[name][pixels], len(wavelength)) if name in maps else arrays[name]
            for name in kinds
        }
        return {name: column.astype(float) for name, column in columns.items()}

    return ColumnSource(
        "the spectra", [*arrays, *maps], read, list("IQUV"), simulated=maps.simulated
    )
