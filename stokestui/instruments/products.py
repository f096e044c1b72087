"""Maps from a file: our own, or an observatory's product."""

from pathlib import Path

import numpy as np

from stokestui.coordinates import image_cards
from stokestui.errors import InputError
from stokestui.files import PathLike
from stokestui.fitsfile import Image, LazyCards, Pin, opened
from stokestui.instruments.niris import read_niris_product
from stokestui.maps import Maps, components, folded
from stokestui.quantities import COMPONENTS, FIELD, unit_of

_OWN_CARDS = ("CREATOR", "METHOD", "AZIMREF", "LINES", "CONTLEV", *(f"NOISE_{s}" for s in "IQUV"))
_FACTORS = {("rad", "deg"): 180 / np.pi, ("T", "G"): 1e4, ("kG", "G"): 1e3, ("m/s", "km/s"): 1e-3}


def read_maps(path: PathLike) -> Maps:
    """Open a maps.fits, an output folder that holds one, or a NIRIS ME product."""
    path = Path(path).expanduser()
    path = path / "maps.fits" if path.is_dir() else path
    with opened(path) as hdus:
        primary, pin = LazyCards(hdus[0].header), Pin(path)
        images = {hdu.name: Image(path, hdu, pin) for hdu in hdus if hdu.is_image and hdu.shape}
    stack = images.get("PRIMARY")
    if "B" not in images and stack and len(stack.shape) == 3 and stack.shape[0] >= 3:
        if not _is_niris_product(stack):
            raise InputError(
                f"{path}: holds a stack of planes, and only a NIRIS product (nirisinv_*.fts) has a"
                f" known order; other maps need the extensions {', '.join(FIELD)}"
            )
        return read_niris_product(stack)
    shape = images["B"].shape if "B" in images else ()
    if len(shape) != 2 or any(name not in images or images[name].shape != shape for name in FIELD):
        raise InputError(f"{path}: holds no maps: it needs 2-D extensions {', '.join(FIELD)}")
    if len(images) < primary.get("NEXTEND", 0):
        raise InputError(f"{path}: is truncated: {len(images)} of {primary['NEXTEND']} maps")

    cards = image_cards({**primary, **images["B"].cards})
    cards |= {key: primary[key] for key in _OWN_CARDS if key in primary}
    kept = {name: _in_our_unit(name, im) for name, im in images.items() if im.shape == shape}
    maps = Maps(kept, cards)
    if all(name in maps for name in COMPONENTS):
        return maps
    field = maps["B"], maps["INCLINATION"], folded(maps["AZIMUTH"])
    return Maps(kept | dict(zip(FIELD, field, strict=True)) | components(*field), cards)


def _is_niris_product(image: Image) -> bool:
    labels = f"{image.path.name} {image.cards.get('INSTRUME')}".lower()
    return "niris" in labels or "STARTWV" in image.cards


def _in_our_unit(name: str, image: Image) -> Image | np.ndarray:
    unit = str(image.cards.get("BUNIT", "")).strip()
    factor = _FACTORS.get(("rad" if unit.lower().startswith("rad") else unit, unit_of(name)))
    return image.read() * np.float32(factor) if factor else image
