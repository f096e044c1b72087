"""Maps from a file: our own, or an observatory's product."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, Paths
from stokestui.base.finding import find_files
from stokestui.base.segments import segment_name
from stokestui.data.azimuths import FRAME_CARDS
from stokestui.data.coordinates import image_cards
from stokestui.data.fits.images import Image, LazyCards, images_in, opened, real
from stokestui.data.grids import CROP_CARDS
from stokestui.data.maps import Maps, vector_maps
from stokestui.data.projections import is_cea
from stokestui.data.quantities import COMPONENTS, FIELD, stem_of, unit_of
from stokestui.data.strips import strips_of
from stokestui.data.vectors import RECORD_CARDS
from stokestui.instruments.formats.hmi_products import read_hmi_product
from stokestui.instruments.formats.merlin import is_merlin, read_merlin
from stokestui.instruments.formats.niris import read_niris_product
from stokestui.instruments.formats.sir import in_numbered_order
from stokestui.instruments.stratified import read_cubes, read_models

_LAYOUT_CARDS = (
    "SIMPLE",
    "BITPIX",
    "NAXIS",
    "EXTEND",
    "NEXTEND",
    "CHECKSUM",
    "DATASUM",
    "COMMENT",
    "HISTORY",
    "",
)
_RATIOS = ("FILLING_FACTOR", "ETA0", "DAMPING")  # other maps with no unit of ours keep their own


def read_maps(path: Paths) -> Maps:
    """Open a maps.fits, an output folder that holds one, or a product of NIRIS, Hinode or HMI."""
    own = Path(path, "maps.fits").expanduser() if isinstance(path, str | os.PathLike) else None
    files = [own] if own and os.path.exists(own) else find_files(path)
    if all(file.suffix.lower() == ".mod" for file in files):
        return read_models(in_numbered_order(files))
    if segments := [file for file in files if segment_name(file)]:
        return read_hmi_product(segments)
    if len(files) > 1:
        raise InputError(f"{files[0]}, {files[1].name}: maps are one file, not {len(files)}")
    return _read_file(files[0])


def protect(output: PathLike | None, only_cea: bool = False) -> None:
    """Replace only earlier maps of ours: a slip such as `-o *.fits` must not cost raw data.

    Nor must a region take the place of the inversion that it is cut from.
    """
    if output and Path(output).is_file() and Path(output).stat().st_size:
        with suppress(InputError):
            cards = read_maps(output).cards
            if str(cards.get("CREATOR")).startswith("stokestui") and (
                is_cea(cards) or not only_cea
            ):
                return
        kind = "region" if only_cea else "result"
        raise InputError(f"{output}: exists and is not a {kind} of stokestui, so it is left alone")


def maps_from(given: Mapping[str, np.ndarray] | Paths) -> Maps:
    """Whatever a public function takes as maps."""
    if isinstance(given, Maps):
        return given
    return Maps(given) if isinstance(given, Mapping) else read_maps(given)


def _read_file(path: Path) -> Maps:
    with opened(path) as hdus:
        primary, images = LazyCards(hdus[0].header), images_in(path, hdus)
    if "LOG_TAU" in images:
        return read_cubes(path, images, primary)
    if is_merlin(images):
        return read_merlin(images, primary)
    stack = images.get("PRIMARY")
    if "B" not in images and stack and len(stack.shape) == 3 and stack.shape[0] >= 3:
        if not _is_niris_product(stack):
            raise InputError(
                f"{path}: holds a stack of planes, and only a NIRIS product (nirisinv_*.fts) has a"
                f" known order; other maps need the extensions {', '.join(FIELD)}"
            )
        return read_niris_product(stack)
    if len(images) == 1 and "HARPNUM" in next(iter(images.values())).cards:
        raise InputError(
            f"{path}: is one segment of a SHARP record. Keep them in one folder, with names that"
            " differ only in the segment's: Br, Bt and Bp, or field, inclination and azimuth"
        )
    shape = images["B"].shape if "B" in images else ()
    if len(shape) != 2 or any(name not in images or images[name].shape != shape for name in FIELD):
        raise InputError(f"{path}: holds no maps: it needs 2-D extensions {', '.join(FIELD)}")
    if len(images) < (real(primary, "NEXTEND") or 0):
        raise InputError(f"{path}: is truncated: {len(images)} of {primary['NEXTEND']} maps")

    _refuse_bare_radians(images["INCLINATION"], images["AZIMUTH"])
    cards = image_cards({**primary, **images["B"].cards})
    cards |= {
        key: primary[key]
        for key in ("INSTRUME", *CROP_CARDS, *FRAME_CARDS, *RECORD_CARDS)
        if key in primary
    }
    if str(primary.get("CREATOR")).startswith("stokestui"):
        cards |= {key: value for key, value in primary.items() if key not in _LAYOUT_CARDS}
    kept = {name: _in_our_unit(name, im) for name, im in images.items() if im.shape == shape}
    maps = Maps(kept, cards)
    if all(name in maps for name in COMPONENTS):
        return maps
    return vector_maps(kept["B"], kept["INCLINATION"], kept["AZIMUTH"], cards, kept)


def _is_niris_product(image: Image) -> bool:
    labels = f"{image.path.name} {image.cards.get('INSTRUME')}".lower()
    return "niris" in labels or "STARTWV" in image.cards


def _in_our_unit(name: str, image: Image) -> Image:
    has_unit = unit_of(name) or stem_of(name) in _RATIOS
    return image.in_unit(unit_of(name), name) if has_unit else image


def _refuse_bare_radians(inclination: Image, azimuth: Image) -> None:
    if inclination.bunit or azimuth.bunit:
        return
    seen: set[float] = set()
    for span in strips_of(range(azimuth.shape[0]), azimuth.shape[1]):
        gamma, phi = (a[np.isfinite(a)] for a in (inclination.read(0, span), azimuth.read(0, span)))
        if np.any(abs(gamma) >= 3.15) or np.any(abs(phi) >= 6.3):
            return
        seen |= {gamma.min(), gamma.max()} if gamma.size else set()
    if len(seen) > 1:
        raise InputError(
            f"{inclination.path}: INCLINATION and AZIMUTH look like radians, but have no unit; set"
            " their BUNIT to rad or deg"
        )
