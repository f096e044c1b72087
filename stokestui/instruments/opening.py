"""From files to a cube in their own counts: recognise the format, and call its reader."""

from collections.abc import Sequence
from pathlib import Path

from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.fitsfile import Image, opened
from stokestui.instruments.generic import open_generic
from stokestui.instruments.hinode import is_hinode, open_hinode
from stokestui.instruments.niris import is_niris, open_niris
from stokestui.settings.files import FileSettings


def open_cube(files: Sequence[Path], settings: FileSettings, format: str | None = None) -> Cube:
    first = _first_image(files[0])
    format = format or _recognise(first)
    if format == "hinode-sp":
        return open_hinode([first, *map(_first_image, files[1:])])
    if len(files) > 1:
        raise InputError(
            f"{files[0]}, {files[1].name}{', ...' * (len(files) > 2)}: a {format} observation"
            f" is one file, and these are {len(files)}"
        )
    return (open_niris if format == "niris" else open_generic)(first, settings.axes)


def _first_image(path: Path) -> Image:
    with opened(path) as hdus:
        for hdu in hdus:
            if hdu.is_image and hdu.shape:
                return Image(path, hdu)
    raise InputError(f"{path}: holds no image")


def _recognise(image: Image) -> str:
    if is_hinode(image) and len(image.shape) == 3:
        return "hinode-sp"
    return "niris" if is_niris(image) else "generic"
