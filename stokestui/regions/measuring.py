"""The public functions: a region's maps, its indices, and their course over a series."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, Paths
from stokestui.base.finding import find_files
from stokestui.base.parallel import Progress, silent
from stokestui.base.segments import record_of, segment_name
from stokestui.base.version import PROGRAM
from stokestui.data.ephemeris import solar_radius
from stokestui.data.fits.images import NewCards
from stokestui.data.maps import Maps, Summary
from stokestui.data.vectors import from_above
from stokestui.instruments.products import maps_from, protect
from stokestui.regions.counting import LEAST_BITMAP, counted, read_mask, usual_threshold
from stokestui.regions.currents import derived_maps
from stokestui.regions.frames import GRID_CARD, Given, RegionFrame, frame_of
from stokestui.regions.places import region_in
from stokestui.regions.remapping import SHARING, remapped
from stokestui.regions.summary import summary_of
from stokestui.regions.surfaces import Cea, central_meridian, day_of
from stokestui.settings import Crop
from stokestui.settings.merging import Layer
from stokestui.settings.regions import RegionSettings

# Cards that are untrue of the new pixels, or of a field whose azimuth counts from the west.
_LEFT_CARDS = ("CROP", "FRAMEN", "AZIMREF", "PLUSQ", "MIRRORED", "THRESHLD", "NOERRORS", "NEXTEND")


@checked_keywords
def to_cea(
    maps: Given,
    *,
    box: Crop | Layer | None = None,
    longitude: Sequence[float] | None = None,
    latitude: Sequence[float] | None = None,
    mask: ArrayLike | PathLike | None = None,
    threshold: float | None = None,
    pixel: float | None = None,
    scale: float | None = None,
    depth: float | None = None,
    anchor: Given | None = None,
    output: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Maps:
    """Resolved maps on a cylindrical equal-area grid, with their potential field, JZ and shear.

    The region is the whole frame, a `box` of its pixels, a range of `longitude` (from the central
    meridian) and `latitude` in degrees, or a `mask` (y, x). With an `anchor`, it is chosen in those
    maps, and follows the Sun's rotation from their time. `pixel` is the grid's, by default 0.03°.
    The map MASK marks the pixels whose field is above `threshold`, in G. `scale` is in arcsec a
    pixel, for maps with no pointing, and `depth` is the log τ of an LTE result.
    """
    settings = RegionSettings.from_arguments(locals() | {"mask": None})
    protect(output, only_cea=True)
    given, marked = maps_from(maps), None if mask is None else read_mask(mask)
    frame = frame_of(given, settings)
    first = frame if anchor is None else frame_of(anchor, settings)
    if math.isnan(first.day) != math.isnan(frame.day):
        raise InputError("to follow a region, all the maps need a date (DATE-OBS)")
    grid, inside = region_in(first, settings, marked).on(frame, settings.pixel)
    images = remapped(frame, grid, threads, progress)
    images["REGION"] = (inside & (images.get("REGION", 1) > 0)).astype(np.float32)
    if not np.isfinite(images["BR"][images["REGION"] > 0]).any():
        moved = ", after following the Sun's rotation" if abs(frame.day - first.day) > 0 else ""
        raise InputError(f"the maps have no data in the region{moved}")

    least = settings.threshold
    if least is None and ("CONF_DISAMBIG" not in images or "THRESHLD" in given.cards):
        least = usual_threshold(first)
    if marked is not None and "BITMAP" in images:  # the mask takes the place of HMI's patch
        images["BITMAP"] = LEAST_BITMAP * images["REGION"]
    images["MASK"] = counted(images, least).astype(np.float32)
    cards = _cards(frame, grid) | _lacking_errors(given, frame)
    if least is not None:
        cards["THRESHLD"] = least
    if SHARING in images:
        sharing = np.nanmean(images.pop(SHARING)[images["REGION"] > 0])
        cards["OVERSAMP"] = round(float(sharing) * cards.get("OVERSAMP", 1), 3)
    derived = derived_maps(images, solar_radius(cards) * math.radians(grid.pixel))
    cea = from_above(images | derived, cards)
    if output is not None:
        cea.write(output)
    return cea


@checked_keywords
def indices(
    maps: Given,
    *,
    box: Crop | Layer | None = None,
    longitude: Sequence[float] | None = None,
    latitude: Sequence[float] | None = None,
    mask: ArrayLike | PathLike | None = None,
    threshold: float | None = None,
    pixel: float | None = None,
    scale: float | None = None,
    depth: float | None = None,
    anchor: Given | None = None,
    threads: int | None = None,
) -> Summary:
    """The 17 SHARP indices of resolved maps and their errors, as USFLUX, USFLUX_ERR and so on.

    What is not known is None, and `notes` names what was missing. The keywords are `to_cea`'s.
    """
    return summary_of(to_cea(**locals()))


@checked_keywords
def index_series(
    series: Sequence[Given] | Paths,
    *,
    box: Crop | Layer | None = None,
    longitude: Sequence[float] | None = None,
    latitude: Sequence[float] | None = None,
    mask: ArrayLike | PathLike | None = None,
    threshold: float | None = None,
    pixel: float | None = None,
    scale: float | None = None,
    depth: float | None = None,
    follow: bool = True,
    threads: int | None = None,
    progress: Progress = silent,
) -> list[Summary]:
    """The `indices` of several maps, files or HMI records, in the order of their dates.

    The region is chosen in the earliest, and follows the Sun's rotation unless `follow` is false.
    """
    keys = {key: value for key, value in locals().items() if key in RegionSettings.model_fields}
    # Each is opened twice, so that they are never all in memory.
    scans = sorted(scans_of(series), key=lambda scan: np.nan_to_num(day_of(maps_from(scan).cards)))
    anchor, rows = maps_from(scans[0]) if follow else None, list[Summary]()
    for scan in scans:
        try:
            rows.append(indices(scan, **keys, anchor=anchor, threads=threads))
        except InputError as error:
            name = scan if isinstance(scan, Path) else f"scan {len(rows)}"
            raise InputError(f"{name}: {error}") from None
        progress(len(rows), len(scans))
    return rows


def scans_of(series: Sequence[Given] | Paths) -> list[Given]:
    """One entry for each of the maps, output folders, files and HMI records."""
    entries = [series] if isinstance(series, str | os.PathLike | Mapping) else series
    found: dict[object, Given] = {}
    for entry in entries:
        if isinstance(entry, str | os.PathLike):
            found |= {path: path for path in _records_in(entry)}
        else:
            found[len(found)] = entry
    if not found:
        raise InputError("no maps were given")
    return list(found.values())


def _records_in(path: PathLike) -> Iterator[Path]:
    own = Path(path, "maps.fits").expanduser()
    files = [own] if os.path.exists(own) else find_files(path)
    for file in list(filter(segment_name, files)) or files:
        yield record if (record := record_of(file)).exists() else file


def _cards(frame: RegionFrame, grid: Cea) -> NewCards:
    cards = {
        key: value
        for key, value in frame.maps.cards.items()
        if not (GRID_CARD.fullmatch(key) or key.startswith(_LEFT_CARDS))
    }
    if dated := math.isfinite(frame.day):
        cards["CRLN_OBS"] = central_meridian(cards)
        cards["CRLT_OBS"] = cards.get("CRLT_OBS", cards.get("HGLT_OBS", 0.0))
    return cards | grid.cards(dated) | {"CREATOR": PROGRAM}


def _lacking_errors(given: Maps, frame: RegionFrame) -> NewCards:
    """A card that names the maps or segments of errors that are missing."""
    if len(frame.errors) == len(frame.vector):
        return {}
    if "NOERRORS" in given.cards:
        return {"NOERRORS": given.cards["NOERRORS"]}
    if given.cards.get("AMBIG") != "hmi":
        names = {name: name for name in ("BX_ERR", "BY_ERR", "BZ_ERR")}
    elif isinstance(frame.surface, Cea):
        names = {"BR_ERR": "Br_err", "BTHETA_ERR": "Bt_err", "BPHI_ERR": "Bp_err"}
    else:
        names = {
            "B_ERR": "field_err",
            "INCLINATION_ERR": "inclination_err",
            "AZIMUTH_ERR": "azimuth_err",
        }
    return {"NOERRORS": ", ".join(shown for name, shown in names.items() if name not in given)}
