"""Maps as tables: the images of a FITS file, a comparison's errors, and a fit's misfit."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.images import images_in, opened
from stokestui.data.fits.mapfile import PSF_CARD
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.data.quantities import defining_names, shown_unit, unit_of
from stokestui.evaluation import compared
from stokestui.evaluation.metrics import RESOLVED
from stokestui.residuals.sources.table import ColumnSource
from stokestui.settings import CompareSettings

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
    result: Maps, reference: Maps, normalise: bool = False, scored: CompareSettings | None = None
) -> ColumnSource:
    """Result minus reference for what is scored, with the azimuth wrapped to ±90°.

    The maps themselves are columns too, as `result.B` or `reference.FLAGS`, to select and group by.
    """
    circular = (scored or CompareSettings()).model_copy(update={"azimuth": "circular"})
    result, reference, pairs, pixels = compared(result, reference, circular)
    sides = {"result": result, "reference": reference}

    def difference(name: str) -> np.ndarray:
        with np.errstate(all="ignore"):
            return -pairs[name].error / (predicted(name, "normalise") if normalise else 1)

    def predicted(name: str, key: str) -> np.ndarray:
        if not (spreads := [s for m in sides.values() if (s := _spread(m, name)) is not None]):
            raise InputError(f"`{key}` needs {name}_ERR, and neither set of maps has it")
        return np.sqrt(np.square(spreads).sum(axis=0))

    errors = {name: f"predicted error of {name}" for name in pairs}
    columns: dict[str, Callable[[], np.ndarray]] = {
        **{name: partial(difference, name) for name in pairs},
        "field strength": lambda: pairs["B"].reference,
        "continuum": partial(_continuum, reference, result),
        **{f"{side}.{n}": partial(m.__getitem__, n) for side, m in sides.items() for n in m},
        **{column: partial(predicted, name, "split") for name, column in errors.items()},
    }
    units = {"field strength": "G"} | {column: shown_unit(n) for n, column in errors.items()}
    return ColumnSource(
        "the comparison",
        list(columns),
        lambda kinds: {name: columns[name]().astype(float) for name in kinds},
        [name for name in pairs if name not in RESOLVED],  # those have no predicted errors
        units=units if normalise else units | {name: shown_unit(name) for name in pairs},
        aliases={"FIELD": "field strength"},
        simulated=result.simulated or reference.simulated,
        own_splits={"error": errors},
        left_out={"trained": pixels.trained, "masked": pixels.masked},
    )


def _continuum(*sides: Maps) -> np.ndarray:
    for maps in sides:
        if "CONTINUUM" in maps:
            return maps["CONTINUUM"]
    raise InputError("`continuum` needs the map CONTINUUM, and neither set of maps has it")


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
    from stokestui.fitting.matched import boxes_for, matched_spectra

    wavelength = observation.wavelength
    stride = math.ceil(math.sqrt(math.prod(maps.shape) * len(wavelength) / MAX_SPECTRAL_VALUES))
    kept = np.zeros(maps.shape, bool)
    kept[::stride, ::stride] = np.isfinite(maps["B"][::stride, ::stride])
    boxes = [box for box in boxes_for(observation, maps) if kept[box].any()]
    if not boxes:
        raise InputError("the maps hold no fitted pixel")

    places = np.indices(maps.shape)
    pixels = tuple(np.hstack([places[:, *box][:, kept[box]] for box in boxes]))
    observed = np.concatenate(
        [observation.spectra(box).measured().T[kept[box].ravel()] for box in boxes]
    )
    if PSF_CARD in maps.cards:  # every pixel's model adds to its neighbours'
        tiles = (matched_spectra(observation, maps, box)[..., kept[box]] for box in boxes)
        fitted = np.concatenate(list(tiles), axis=2)
    else:
        values = {n: maps.rows(n, slice(None))[pixels] for n in defining_names(maps) if n in maps}
        fitted = fitted_spectra(observation, maps.cards, values, pixels)
    misfit = (observed - fitted.T) / (observation.noise_by_wavelength.T if normalise else 1)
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
