"""HMI's inversions: on the CCD's pixels, and as SHARP records on a CEA grid."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.segments import ON_CCD, ON_CEA, hmi_product, segment_name
from stokestui.data.coordinates import image_cards
from stokestui.data.corrections import Tilt
from stokestui.data.fits.images import Image, NewCards, real
from stokestui.data.maps import Maps, Source, Strip, vector_maps
from stokestui.data.projections import is_cea
from stokestui.data.quantities import COMPONENTS, FIELD, HELIOGRAPHIC, unit_of
from stokestui.data.strips import Computed
from stokestui.data.vectors import RECORD_CARDS, from_above, with_direction
from stokestui.data.wcs import is_mirrored
from stokestui.instruments.formats.hmi import segment_images
from stokestui.instruments.motion import observer_across, observer_speed, observer_tilt
from stokestui.settings.regions import SHARP_PIXEL

LOS_NOISE = 6.4  # G, of the 720 s magnetograms, as mbobra/SHARPs takes it
SAMPLED_ROWS = 64
_MASKS = ("bitmap", "conf_disambig")
Rows = Callable[[slice], np.ndarray]


def read_hmi_product(files: Sequence[Path]) -> Maps:
    """The record that these segments are of, with those that lie beside them."""
    expected = hmi_product(files[0])
    paths = {name: path for name, path in expected.items() if path.exists()}
    paths |= {name: path for name, path in _of_one_record(files).items() if name in expected}
    needed = list(expected)[:3]
    images = segment_images(paths or {"": files[0]}, needed)
    _require_jsoc(images[needed[0]])
    return _on_cea(images) if "Br" in images else _on_ccd(images)


def _of_one_record(files: Sequence[Path]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    records = set()
    for path in files:
        if name := segment_name(path):
            records.add((name.before, name.after.removesuffix(".gz")))
            if len(records) > 1 or paths.setdefault(name.segment, path) != path:
                raise InputError(
                    f"{path}: is of another time or series than {files[0]}; give the files of one"
                    " frame"
                )
    return paths


def _on_cea(images: dict[str, Image]) -> Maps:
    first = images["Br"]
    cards = _cards(first) | {"AMBIG": "hmi"}
    if "CTYPE1" not in cards:  # exported "as is": the grid is known, but not its place
        cards |= {"CTYPE1": "HGLN-CEA", "CTYPE2": "HGLT-CEA"}
        for axis, length in enumerate(first.shape[::-1], 1):
            cards |= {f"CDELT{axis}": SHARP_PIXEL, f"CRPIX{axis}": (length + 1) / 2}
    if not is_cea(cards):
        raise InputError(
            f"{first.path}: has CTYPE1 = {cards['CTYPE1']}, and Br, Bt and Bp are read only on the"
            " CEA grid of hmi.sharp_cea_720s"
        )
    cards |= {"CUNIT1": "deg", "CUNIT2": "deg"}  # wcslib does not know JSOC's "degree"
    names = *HELIOGRAPHIC, *(f"{name}_ERR" for name in HELIOGRAPHIC)
    return from_above(_named(images, dict(zip(ON_CEA, names, strict=False))), cards)


def _on_ccd(images: dict[str, Image]) -> Maps:
    first = images["field"]
    cards = _cards(first)
    # Rows are read when they are used, as a comparison needs few of a full disc's.
    named = zip(ON_CCD, FIELD, strict=False)
    b, inclination, azimuth = (images[old].in_unit(unit_of(new), new) for old, new in named)
    errors = [f"{name}_ERR" for name in FIELD]
    others = _named(images, dict(zip(ON_CCD[3:], errors, strict=False)))
    if "vlos_mag" in images:
        speed = images["vlos_mag"].in_unit("km/s", "vlos_mag", usual="cm/s")
        tilt = observer_tilt(observer_across(first.cards), cards, first.shape)
        at_rest = partial(_at_rest, speed, observer_speed(first.cards), tilt)
        others["VLOS"] = Computed(first.shape, at_rest)
    if "alpha_mag" in images:
        others["FILLING_FACTOR"] = images["alpha_mag"]
    from_x = partial(_from_x, azimuth, is_mirrored(cards))
    maps = vector_maps(b, inclination, Computed(first.shape, from_x), cards, others)
    if all(name in maps for name in errors):
        added = {f"{name}_ERR": maps.pixelwise(partial(_error, name)) for name in COMPONENTS}
        maps = Maps(maps.sources() | added, cards)
    if (resolved := _resolved(azimuth, images.get("disambig"), from_x)) is None:
        return maps
    return with_direction(Maps(maps, cards | {"AMBIG": "hmi"}), Computed(first.shape, resolved))


def _at_rest(speed: Image, observer: float, tilt: Tilt | None, span: slice) -> np.ndarray:
    """With the Sun, as our own velocities are."""
    rows = speed.read(0, span) - observer
    return rows - tilt.rows[span, None] - tilt.columns if tilt else rows


def _from_x(azimuth: Image, mirrored: bool, span: slice) -> np.ndarray:
    """HMI's azimuth runs counter-clockwise from the image's +y axis."""
    angle = azimuth.read(0, span)
    return (90 - angle if mirrored else 90 + angle) % 360


def _cards(image: Image) -> NewCards:
    kept = {key: image.cards[key] for key in RECORD_CARDS if real(image.cards, key) is not None}
    return image_cards(image.cards) | kept


def _named(images: dict[str, Image], names: dict[str, str]) -> dict[str, Source]:
    """These segments under our names, and those that any SHARP record may have."""
    found: dict[str, Source] = {
        name: images[segment].in_unit(unit_of(name), segment)
        for segment, name in (names | {"magnetogram": "BLOS"}).items()
        if segment in images
    }
    found |= {segment.upper(): images[segment] for segment in _MASKS if segment in images}
    if "BLOS" in found:
        found["BLOS_ERR"] = np.broadcast_to(np.float32(LOS_NOISE), found["BLOS"].shape)
    if "continuum" in images:
        counts = images["continuum"].read()
        if (lit := counts[counts > 0]).size:
            found["CONTINUUM"] = counts / np.median(lit)
    return found


def _resolved(azimuth: Image, disambig: Image | None, from_x: Rows) -> Rows | None:
    """The azimuth over 360°, if the record says."""
    # The cut-outs of hmi.sharp_720s come with `disambig` already added.
    if np.mean(_sample(azimuth) > 181) > 1 / 1000:
        return from_x
    if disambig is None:
        return None
    # A patch has one solution. The full disc has three for weak fields, and SHARPs take the third.
    has_one = real(disambig.cards, "AMBPATCH") == 1 or not (_sample(disambig) > 1).any()
    return partial(_with_bit, from_x, disambig, 1 if has_one else 4)


def _with_bit(from_x: Rows, disambig: Image, bit: int, span: slice) -> np.ndarray:
    return (from_x(span) + 180 * (disambig.read(0, span) // bit % 2)) % 360


def _sample(image: Image) -> np.ndarray:
    rows = range(0, image.shape[0], max(image.shape[0] // SAMPLED_ROWS, 1))
    return np.concatenate([image.read(0, slice(row, row + 1)) for row in rows])


def _error(name: str, strip: Strip) -> np.ndarray:
    """Of a component, with the errors of the strength and the angles taken as independent."""
    b, gamma, phi = strip["B"], np.radians(strip["INCLINATION"]), np.radians(strip["AZIMUTH"])
    along, tilted = strip["B_ERR"], b * np.radians(strip["INCLINATION_ERR"])
    if name == "BZ":
        return np.hypot(along * np.cos(gamma), tilted * np.sin(gamma))
    outward = np.hypot(along * np.sin(gamma), tilted * np.cos(gamma))
    turned = b * np.sin(gamma) * np.radians(strip["AZIMUTH_ERR"])
    with_cos, with_sin = (outward, turned) if name == "BX" else (turned, outward)
    return np.hypot(with_cos * np.cos(phi), with_sin * np.sin(phi))


def _require_jsoc(image: Image) -> None:
    """Another code's field.fits would count its azimuth from elsewhere."""
    labels = f"{image.path.name} {image.cards.get('TELESCOP')} {image.cards.get('INSTRUME')}"
    # JSOC's own copies have no keywords, but are always scaled integers.
    is_scaled = image.cards["BITPIX"] > 0 and "BSCALE" in image.cards
    if not ("hmi" in labels.lower() or is_scaled or is_cea(image.cards)):
        raise InputError(
            f"{image.path}: is named as a segment of HMI is, but does not look like JSOC's. If it"
            " is one, name the record's files hmi.*.field.fits or hmi.*.Br.fits and so on; other"
            " maps are one file with the extensions B, INCLINATION and AZIMUTH"
        )
