"""SDO/HMI: the Stokes series hmi.S_720s, and the inversions that are made from it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from stokestui.coordinates import image_cards
from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.finding import HMI_PRODUCT, HMI_STOKES, hmi_name, hmi_product
from stokestui.fitsfile import Cards, Image, first_image, real
from stokestui.instruments.vectors import read_field, vector_maps
from stokestui.maps import Maps

WAVELENGTH = 6173.3433 + 0.069 * (np.arange(6) - 2.5)
FASTEST = 1000  # km/s; beyond it, OBS_VR stands in for an unknown speed


def stokes_segments(files: Sequence[Path]) -> list[Path]:
    return [path for path in files if hmi_name(path)[1] in HMI_STOKES]


def open_hmi(files: Sequence[Path]) -> Cube:
    paths = stokes_segments(files)
    if not paths:
        raise InputError(f"{files[0]}: is not named as a segment of hmi.S_720s is, like *.I0.fits")
    _require_one_record(paths)
    images = _images({hmi_name(path)[1]: path for path in paths}, HMI_STOKES)
    # Segment 0 is the reddest.
    planes = [images[f"{stokes}{tuning}"] for stokes in "IQUV" for tuning in range(5, -1, -1)]
    first = images["I0"]
    rows, columns = first.shape

    def read(span: slice) -> np.ndarray:
        counts = np.empty((len(planes), len(range(rows)[span]), columns), np.float32)
        for index, plane in enumerate(planes):
            counts[index] = plane.read(0, span)
        return counts.reshape(4, len(WAVELENGTH), -1, columns)

    return Cube(
        name=f"{first.path} and {len(planes) - 1} more",
        instrument="hmi",
        shape=(rows, columns),
        wavelength=WAVELENGTH,
        read=read,
        cards=image_cards(first.cards),
        files=tuple(paths),
        # The pipeline adds 90° to the azimuth from +Q, and then counts it from +y.
        plus_q=0,
        observer_speed=observer_speed(first.cards),
    )


def observer_speed(cards: Cards) -> float:
    """In km/s away from the Sun."""
    speed = (real(cards, "OBS_VR") or 0) / 1000
    return speed if abs(speed) < FASTEST else 0


def read_hmi_product(files: Sequence[Path]) -> Maps:
    _require_one_record(files)
    paths = {name: path for name, path in hmi_product(files[0]).items() if path.exists()}
    paths |= {hmi_name(path)[1]: path for path in files if hmi_name(path)[1] in HMI_PRODUCT}
    images = _images(paths or {"": files[0]}, HMI_PRODUCT[:3])
    b, inclination, azimuth = read_field([images[name] for name in HMI_PRODUCT[:3]])
    others = {}
    if "vlos_mag" in images:
        speed = images["vlos_mag"].in_unit("km/s", "vlos_mag", usual="cm/s").read()
        # At rest with the Sun, as our own are.
        others["VLOS"] = speed - observer_speed(images["field"].cards)
    if "alpha_mag" in images:
        others["FILLING_FACTOR"] = images["alpha_mag"].read()
    # Its azimuth runs counter-clockwise from the image's +y axis.
    return vector_maps(b, inclination, azimuth + 90, image_cards(images["field"].cards), others)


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
            f" segment{'s' * (len(missing) > 1)} {', '.join(missing)}"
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
