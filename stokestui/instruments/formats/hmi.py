"""SDO/HMI: the Stokes series hmi.S_720s, and the inversions that are made from it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.finding import HMI_PRODUCT, HMI_STOKES, hmi_name, hmi_product
from stokestui.data.coordinates import image_cards
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Image, first_image
from stokestui.data.maps import Maps, read_field, vector_maps
from stokestui.data.wcs import is_mirrored
from stokestui.instruments.layout import Source, choose_scan
from stokestui.instruments.motion import observer_across, observer_speed, observer_tilt

REST = 6173.3433  # Å: the pipeline has the line at rest in the middle of the tunings
# The three tuned stages step by 67.56, 67.37 and 69.5 mÅ. The peak of their product follows the
# mean of those, weighted by the inverse square of each stage's free spectral range.
WAVELENGTH = REST + 0.06761 * (np.arange(6) - 2.5)


def _stokes_segments(source: Source) -> list[Path]:
    return [path for path in source.files if hmi_name(path)[1] in HMI_STOKES]


def is_hmi(source: Source) -> bool:
    """Files exported "as is" have no keywords, so their names must do."""
    return len(source.image.shape) == 2 and bool(_stokes_segments(source))


def open_hmi(source: Source) -> Cube:
    paths = _stokes_segments(source)
    if not paths:
        raise InputError(
            f"{source.path}: is not named as a segment of hmi.S_720s is, like *.I0.fits"
        )
    _require_one_record(paths)
    images = _images({hmi_name(path)[1]: path for path in paths}, HMI_STOKES)
    choose_scan(source.path, 1, source.scan)
    # Segment 0 is the reddest.
    planes = [images[f"{stokes}{tuning}"] for stokes in "IQUV" for tuning in range(5, -1, -1)]
    first = images["I0"]
    rows, columns = first.shape
    cards, name = image_cards(first.cards), f"{first.path} and {len(planes) - 1} more"

    def read(span: slice) -> np.ndarray:
        counts = np.empty((len(planes), len(range(rows)[span]), columns), np.float32)
        for index, plane in enumerate(planes):
            counts[index] = plane.read(0, span)
        return counts.reshape(4, len(WAVELENGTH), -1, columns)

    return Cube(
        name=name,
        instrument="hmi",
        shape=(rows, columns),
        wavelength=source.wavelength_or(WAVELENGTH, name),
        read=read,
        cards=cards,
        files=tuple(paths),
        # The pipeline adds 90° to the azimuth from +Q, and then counts it from +y.
        plus_q=0,
        mirrored=is_mirrored(cards),
        observer_speed=observer_speed(first.cards),
        observer_across=observer_across(first.cards),
        rest_wavelength=REST,
    )


def read_hmi_product(files: Sequence[Path]) -> Maps:
    _require_one_record(files)
    paths = {name: path for name, path in hmi_product(files[0]).items() if path.exists()}
    paths |= {hmi_name(path)[1]: path for path in files if hmi_name(path)[1] in HMI_PRODUCT}
    images = _images(paths or {"": files[0]}, HMI_PRODUCT[:3])
    _require_jsoc(field := images["field"])
    cards = image_cards(field.cards)
    b, inclination, azimuth = read_field([images[name] for name in HMI_PRODUCT[:3]])
    others = {}
    if "vlos_mag" in images:
        speed = others["VLOS"] = images["vlos_mag"].in_unit("km/s", "vlos_mag", usual="cm/s").read()
        # At rest with the Sun, as our own are.
        speed -= observer_speed(field.cards)
        if tilt := observer_tilt(observer_across(field.cards), cards, field.shape):
            speed -= tilt.rows[:, None]
            speed -= tilt.columns
    if "alpha_mag" in images:
        others["FILLING_FACTOR"] = images["alpha_mag"].read()
    # Its azimuth runs counter-clockwise from the image's +y axis.
    azimuth = 90 - azimuth if is_mirrored(cards) else 90 + azimuth
    return vector_maps(b, inclination, azimuth, cards, others)


def _require_jsoc(image: Image) -> None:
    """Another code's field.fits would count its azimuth from elsewhere."""
    labels = f"{image.path.name} {image.cards.get('TELESCOP')} {image.cards.get('INSTRUME')}"
    # JSOC's own copies have no keywords, but are always scaled integers.
    if "hmi" not in labels.lower() and not (image.cards["BITPIX"] > 0 and "BSCALE" in image.cards):
        raise InputError(
            f"{image.path}: is named as a segment of HMI is, but does not look like JSOC's. If it"
            " is one, name the record's files hmi.*.field.fits and so on; other maps are one file"
            " with the extensions B, INCLINATION and AZIMUTH"
        )


def _require_one_record(paths: Iterable[Path]) -> None:
    first, *others = paths
    seen = {hmi_name(first)[1]}
    for path in others:
        record, segment, _ = hmi_name(path)
        if record != hmi_name(first)[0] or segment in seen:
            raise InputError(
                f"{path}: is of another time or series than {first}; give the files of one frame"
            )
        seen.add(segment)


def _images(paths: dict[str, Path], needed: Sequence[str]) -> dict[str, Image]:
    if missing := [name for name in needed if name not in paths]:
        raise InputError(
            f"{next(iter(paths.values()))}: its HMI record lacks the"
            f" segment{'s' if len(missing) > 1 else ''} {', '.join(missing)}"
        )
    images = {name: first_image(path) for name, path in paths.items()}
    first = images[needed[0]]
    for image in images.values():
        if len(image.shape) != 2 or image.shape != first.shape:
            raise InputError(
                f"{image.path}: has shape {image.shape}, where all segments are images of one"
                f" shape, and {first.path.name} has {first.shape}"
            )
        if image.cards.get("T_REC") != first.cards.get("T_REC"):
            raise InputError(
                f"{image.path}: is of another time (T_REC) than {first.path.name}; give the files"
                " of one frame"
            )
    return images
