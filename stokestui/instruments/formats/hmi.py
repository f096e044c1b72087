"""SDO/HMI: the Stokes series hmi.S_720s."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.finding import HMI_STOKES, hmi_name
from stokestui.data.coordinates import image_cards
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Image, first_image
from stokestui.data.wcs import is_mirrored
from stokestui.instruments.layout import Source, choose_scan
from stokestui.instruments.motion import observer_across, observer_speed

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
    images = segment_images({hmi_name(path)[1]: path for path in paths}, HMI_STOKES)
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


def segment_images(paths: dict[str, Path], needed: Sequence[str]) -> dict[str, Image]:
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
