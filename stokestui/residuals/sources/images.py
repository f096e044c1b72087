"""Maps as tables: the images of a FITS file, a comparison's errors, and a fit's misfit."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.images import images_in, opened
from stokestui.data.fits.mapfile import PSF_CARD, Box
from stokestui.data.maps import Maps, Strip
from stokestui.data.observation import Observation
from stokestui.data.quantities import defining_names, shown_unit, unit_of
from stokestui.evaluation import compared
from stokestui.evaluation.metrics import RESOLVED, Pair
from stokestui.residuals.sources.table import LEFT_OUT, ColumnSource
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
    shapes = {name: tuple(n for n in image.shape if n > 1) for name, image in images.items()}

    def read_rows(kinds: Mapping[str, type], span: slice) -> dict[str, np.ndarray]:
        if len(sizes := {shapes[name] for name in kinds}) > 1:
            raise InputError(f"{path}: {', '.join(kinds)} differ in size: {sizes}")
        rows, columns = sizes.pop()
        return {
            n: images[n].read(images[n].shape.index(rows), span, np.float64).reshape(-1, columns)
            for n in kinds
        }

    return ColumnSource(
        str(path),
        list(images),
        lambda kinds: {n: np.atleast_1d(images[n].read(dtype=np.float64).squeeze()) for n in kinds},
        usual=list(images) if len(images) == 1 else [],
        units={name: image.bunit for name, image in images.items()},
        simulated=any(image.cards.get("SIMULATE") for image in images.values()),
        shapes={name: shape for name, shape in shapes.items() if len(shape) == 2},
        read_rows=read_rows,
    )


def comparison_table(
    result: Maps, reference: Maps, normalise: bool = False, scored: CompareSettings | None = None
) -> ColumnSource:
    """Result minus reference for what is scored, with the azimuth wrapped to ±90°.

    The maps themselves are columns too, as `result.B` or `reference.FLAGS`, to select and group by.
    """
    circular = (scored or CompareSettings()).model_copy(update={"azimuth": "circular"})
    comparison = compared(result, reference, circular)
    sides = {"result": comparison.result, "reference": comparison.reference}
    names = list(comparison.ranges)

    def difference(name: str, pairs: Mapping[str, Pair], span: slice) -> np.ndarray:
        with np.errstate(all="ignore"):
            return -pairs[name].error / (predicted(name, "normalise", span) if normalise else 1)

    def predicted(name: str, key: str, span: slice) -> np.ndarray:
        found = (_spread(Strip(maps, span), name) for maps in sides.values())
        if not (spreads := [spread for spread in found if spread is not None]):
            raise InputError(f"`{key}` needs {name}_ERR, and neither set of maps has it")
        return np.sqrt(np.square(spreads).sum(axis=0))

    errors = {name: f"predicted error of {name}" for name in names}
    unpaired: dict[str, Callable[[slice], np.ndarray]] = {
        "continuum": lambda span: _continuum(*(Strip(m, span) for m in reversed(sides.values()))),
        **{f"{side}.{n}": partial(m.rows, n) for side, m in sides.items() for n in m},
        **{column: partial(predicted, name, "split") for name, column in errors.items()},
    }

    def read_rows(kinds: Mapping[str, type], span: slice) -> dict[str, np.ndarray]:
        pairs, pixels = comparison.rows(span)
        paired = {name: difference(name, pairs, span) for name in names if name in kinds}
        paired |= {"field strength": pairs["B"].reference, LEFT_OUT: pixels.trained | pixels.masked}
        return {n: (paired[n] if n in paired else unpaired[n](span)).astype(float) for n in kinds}

    columns = [*names, "field strength", *unpaired]
    units = {"field strength": "G"} | {column: shown_unit(n) for n, column in errors.items()}
    return ColumnSource(
        "the comparison",
        columns,
        lambda kinds: read_rows(kinds, slice(None)),
        [name for name in names if name not in RESOLVED],  # those have no predicted errors
        units=units if normalise else units | {name: shown_unit(name) for name in names},
        aliases={"FIELD": "field strength"},
        simulated=any(maps.simulated for maps in sides.values()),
        own_splits={"error": errors},
        left_out={why: comparison.counts[f"left_out_{why}"] for why in ("trained", "masked")},
        shapes=dict.fromkeys(columns, comparison.result.shape),
        read_rows=read_rows,
    )


def _continuum(*sides: Strip) -> np.ndarray:
    for maps in sides:
        if "CONTINUUM" in maps:
            return maps["CONTINUUM"]
    raise InputError("`continuum` needs the map CONTINUUM, and neither set of maps has it")


def _spread(maps: Strip, name: str) -> np.ndarray | None:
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

    def thinned(name: str) -> np.ndarray:
        return maps.rows(name, slice(None, None, stride))[:, ::stride]

    def kept_in(box: Box) -> np.ndarray:
        """(2, pixel): rows and columns, counted from the box's corner."""
        first = np.array([[math.ceil(span.start / stride)] for span in box])
        part = kept[
            tuple(slice(math.ceil(s.start / stride), math.ceil(s.stop / stride)) for s in box)
        ]
        return stride * (first + np.nonzero(part)) - corner_of(box)

    def corner_of(box: Box) -> np.ndarray:
        return np.array([[span.start] for span in box])

    def observed_at(box: Box, at: np.ndarray) -> np.ndarray:
        spectra = observation.spectra(box)
        return spectra.measured().T[np.ravel_multi_index(tuple(at), spectra.shape)]

    def values_of(name: str) -> np.ndarray:
        return thinned(name)[pixels[0] // stride, pixels[1] // stride]

    kept = np.isfinite(thinned("B"))
    boxes = [(box, at) for box in boxes_for(observation, maps) if (at := kept_in(box)).size]
    if not boxes:
        raise InputError("the maps hold no fitted pixel")

    pixels = tuple(np.hstack([at + corner_of(box) for box, at in boxes]))
    observed = np.concatenate([observed_at(box, at) for box, at in boxes])
    if PSF_CARD in maps.cards:  # every pixel's model adds to its neighbours'
        tiles = (matched_spectra(observation, maps, box)[..., *at] for box, at in boxes)
        fitted = np.concatenate(list(tiles), axis=2)
    else:
        values = {name: values_of(name) for name in defining_names(maps) if name in maps}
        fitted = fitted_spectra(observation, maps.cards, values, pixels)
    misfit = (observed - fitted.T) / (observation.noise_by_wavelength.T if normalise else 1)
    arrays = {name: misfit[..., index].ravel() for index, name in enumerate("IQUV")}
    arrays["wavelength"] = np.tile(wavelength, len(misfit))

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        columns = {
            name: np.repeat(values_of(name), len(wavelength)) if name in maps else arrays[name]
            for name in kinds
        }
        return {name: column.astype(float) for name, column in columns.items()}

    return ColumnSource(
        "the spectra",
        [*arrays, *maps],
        read,
        list("IQUV"),
        simulated=maps.simulated,
        sampled_share=kept.size / math.prod(maps.shape),
    )
