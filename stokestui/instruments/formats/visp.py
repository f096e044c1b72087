"""DKIST ViSP level 1: an ASDF index, and a file for each Stokes parameter and step."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from astropy.units import Quantity

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.data.coordinates import image_cards, mjd_of
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Cards, first_image
from stokestui.instruments.formats.raster import Raster, raster_of
from stokestui.instruments.layout import Source, choose_scan, matching
from stokestui.instruments.motion import observer_speed
from stokestui.instruments.wavelengths import angstroms

_SPECTRAL, _WEST, _NORTH = (
    "em.wl",
    "custom:pos.helioprojective.lon",
    "custom:pos.helioprojective.lat",
)
# Before this release of the pipeline, on 2023-04-13, Q and U were rotated wrongly.
RIGHT_VERSION, RIGHT_MJD = 2, 60_047


def is_visp(source: Source) -> bool:
    return source.image.cards.get("INSTRUME") == "VISP" and "DNAXIS" in source.image.cards


def open_visp(source: Source) -> Cube:
    dataset = _load(path := source.path)
    *_, steps, points, rows = dataset.shape
    # The package would turn a missing file into NaN without a word, so only its index is used.
    names = np.reshape(dataset.files.fileuri_array, (4, -1, steps))
    scan = choose_scan(path, names.shape[1], source.scan)
    raster = _raster(dataset, scan)
    slits = {int(raster.columns[i]): files for i, files in _slits(path, names[:, scan]).items()}
    columns = range(raster.width)

    def read(span: slice) -> np.ndarray:
        counts = np.full((len(columns[span]), 4, points, rows), np.nan, np.float32)
        for column, step in enumerate(columns[span]):
            for stokes, file in enumerate(slits.get(step, ())):
                counts[column, stokes] = _frame(file, (points, rows))
        return counts.transpose(1, 2, 3, 0)

    wavelength = source.wavelength
    if wavelength is None:
        spectral = _world(dataset, scan, 0, np.arange(points), 0)[_SPECTRAL]
        wavelength = angstroms(path, spectral.to_value("Angstrom"))
    first, last = (first_image(slits[step][0]).cards for step in (min(slits), max(slits)))
    dates = {"DATE-END": last.get("DATE-END"), "DATE-AVG": None}
    cards = image_cards({**first, **dates}, 0, 0) | raster.cards
    plus_q, mirrored = raster.west if raster.west and _q_is_west(first) else (None, False)
    topocentric = first.get("SPECSYS") == "TOPOCENT"
    return Cube(
        name=str(path),
        instrument="visp",
        shape=(rows, raster.width),
        wavelength=matching(path, wavelength, points),
        read=read,
        axis=1,
        cards=image_cards(cards),
        files=(path, *(file for files in slits.values() for file in files)),
        present=tuple(slits),
        plus_q=plus_q,
        mirrored=mirrored,
        observer_speed=(observer_speed(first) + observer_speed(last)) / 2 if topocentric else 0,
    )


def _raster(dataset: Any, scan: int) -> Raster:
    *_, steps, _, rows = dataset.shape
    ends = np.unique([0, rows - 1])
    x, y = np.meshgrid(np.arange(steps), ends)
    places = _world(dataset, scan, x, 0, y)
    west, north = ((places[kind].to_value("deg") + 180) % 360 - 180 for kind in (_WEST, _NORTH))
    return raster_of(ends, 3600 * west.reshape(x.shape), 3600 * north.reshape(x.shape))


def _q_is_west(cards: Cards) -> bool:
    """By the date of the calibration and the pipeline's version, as far as the header has them."""
    signs = []
    if day := mjd_of(cards.get("DATE")):
        signs.append(day >= RIGHT_MJD)
    if version := re.match(r"v?(\d+)\.\d", str(cards.get("CALVERS", cards.get("WKFLVERS")))):
        signs.append(int(version[1]) >= RIGHT_VERSION)
    return bool(signs) and all(signs)


def _load(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of the versions that wrote the index
        try:
            import dkist
        except ImportError:
            raise InputError(
                f"{path}: reading ViSP needs the dkist package: pip install 'stokestui[visp]'"
            ) from None
        with named_errors(path, "it is damaged, not a DKIST dataset, or needs a newer dkist"):
            _refuse_outside_arrays(path)
            dataset = dkist.load_dataset(path)
    kinds = list(getattr(dataset, "array_axis_physical_types", ()))
    if not (len(kinds) in (4, 5) and dataset.shape[0] == 4 and _SPECTRAL in kinds[-2]):
        raise InputError(
            f"{path}: is not a polarimetric ViSP dataset, which is (4, step, wavelength, slit) or"
            " (4, scan, step, wavelength, slit)"
        )
    return dataset


def _refuse_outside_arrays(path: Path) -> None:
    """asdf would fetch an array from whatever file or address the index names."""
    import asdf

    for node in asdf.treeutil.iter_tree(asdf.util.load_yaml(path, tagged=True)):
        is_array = isinstance(node, dict) and "ndarray" in getattr(node, "_tag", "")
        if is_array and isinstance(node.get("source"), str):
            raise InputError(f"{path}: keeps an array in {node['source']}, which is not read")


def _slits(path: Path, names: np.ndarray) -> dict[int, list[Path]]:
    """The four files of each step that has any: a dataset is often fetched in part."""
    for name in map(Path, names.flat):
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f"{path}: names {name}, which lies outside its folder")
    slits = {}
    for step, files in enumerate([path.parent / name for name in four] for four in names.T):
        if not (missing := [file for file in files if not file.exists()]):
            slits[step] = files
        elif len(missing) < 4:
            raise InputError(f"{missing[0]}: is missing, though other files of its step are there")
    if not slits:
        raise InputError(
            f"{path}: none of the scan's {names.size} files is beside it, such as {names[0, 0]}"
        )
    return slits


def _frame(path: Path, shape: tuple[int, int]) -> np.ndarray:
    image = first_image(path)
    if image.shape not in (shape, (1, *shape)):
        raise InputError(f"{path}: has shape {image.shape}, where the index says {shape}")
    return image.read().reshape(shape)


def _world(dataset: Any, scan: int, step: Any, point: Any, row: Any) -> dict[str, Quantity]:
    """Quantities by their physical type."""
    wcs = dataset.wcs.low_level_wcs
    pixel = np.broadcast_arrays(row, point, step, *[scan] * (wcs.pixel_n_dim - 4), 0)
    values = wcs.pixel_to_world_values(*(axis.ravel() for axis in pixel))
    described = zip(wcs.world_axis_physical_types, values, wcs.world_axis_units, strict=True)
    return {kind: Quantity(value, unit) for kind, value, unit in described}
