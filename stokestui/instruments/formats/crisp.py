"""SST CRISP: SOLARNET cubes, and the older La Palma ones."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.data.coordinates import grid_through, image_cards
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Cards, Image, NewCards, opened, real
from stokestui.data.storage import RawArray
from stokestui.data.wcs import direction_of, has_pointing, pixel_steps
from stokestui.instruments.layout import Source, choose_scan, cube_of, fitted_axes
from stokestui.instruments.wavelengths import angstroms, lacking

AXES = ("scan", "stokes", "wavelength", "y", "x")
HEADER_BYTES = 512
_IDL_TYPES = {"1": "u1", "2": "i2", "3": "i4", "4": "f4", "5": "f8", "12": "u2"}
_Q_NORTH = "(+HPLT,-HPLN,+HPRZ)"  # POLCCONV: +Q to the north, and angles from there to the east
ALIGNED, UNKNOWN = 5, 120  # CSYER1 after an alignment with HMI, and of an unknown orientation


def is_crisp(source: Source) -> bool:
    tabulated = any(source.image.cards.get(f"CTYPE{axis}") == "WAVE-TAB" for axis in (1, 3))
    return tabulated and len(source.image.shape) >= 4


def open_solarnet(source: Source) -> Cube:
    path, image = source.path, source.image
    if image.cards.get("CTYPE1") == "WAVE-TAB":
        raise _transposed(path)
    axes = fitted_axes(path, image.shape, AXES[-max(4, len(image.shape)) :])
    scans, _, points, rows, columns = (1, *image.shape)[-5:]
    scan = choose_scan(path, scans, source.scan)
    table, cavities = _extensions(path, scans, points)
    table = {name: values[scan] for name, values in table.items()}
    wavelength = source.wavelength
    if wavelength is None:
        wavelength = angstroms(path, table["WAVE"][:, 0, 0], image.cards.get("CUNIT3", "nm"))
    cube = cube_of(path, "crisp", image, axes, wavelength, scan)
    cube = replace(cube, cards=_cards(image, table, scans))
    if has_pointing(cube.cards) and str(image.cards.get("POLCCONV")).replace(" ", "") == _Q_NORTH:
        plus_q, mirrored = direction_of(pixel_steps(cube.cards), 90)
        cube = replace(cube, plus_q=plus_q, mirrored=mirrored)
    if len(cavities) != 1:  # several are those of as many prefilters, and a cube has room for one
        return cube
    if cavities[0].shape not in ((scans, 1, 1, rows, columns), (rows, columns)):
        raise InputError(f"{path}: the cavity map has shape {cavities[0].shape}, unlike the data")
    shifts = cavities[0].in_unit("Angstrom", "the cavity map", usual="nm")
    cavity = shifts.read(0, slice(scan, scan + 1) if cavities[0].shape[2:] else slice(None))
    # A pixel's wavelengths are those of the table plus its value.
    return replace(cube, cavity=np.nan_to_num(cavity.reshape(rows, columns)))


def _extensions(path: Path, scans: int, points: int) -> tuple[dict[str, np.ndarray], list[Image]]:
    """Each coordinate at the corners, as (scan, wavelength, y, x), and the cavity maps."""
    with opened(path) as hdus:
        try:
            table = hdus["WCS-TAB"]
            names = table.columns.names[0].split("+")
            values = np.array(table.data[0][0], float).reshape(scans, points, 2, 2, len(names))
            names.index("WAVE")
        except (KeyError, ValueError, TypeError, AttributeError):
            raise InputError(
                f"{path}: lacks a WCS-TAB table of {scans} × {points} wavelengths, as SOLARNET"
                " cubes have (or is truncated before its end)"
            ) from None
        cavities = [Image(path, hdu) for hdu in hdus if hdu.name == "WCSDVARR"]
    return dict(zip(names, np.moveaxis(values, -1, 0), strict=True)), cavities


def _cards(image: Image, table: dict[str, np.ndarray], scans: int) -> NewCards:
    cards = image_cards(image.cards, 0, 0)
    # The header's own dates span all the scans.
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        reference, seconds = datetime.fromisoformat(image.cards["DATEREF"]), table["TIME"]
        times = {"OBS": seconds.min(), "BEG": seconds.min(), "AVG": seconds.mean()}
        for kind, time in (times | {"END": seconds.max()}).items():
            cards[f"DATE-{kind}"] = (reference + timedelta(seconds=time)).isoformat()
    if table.keys() >= {"HPLN", "HPLT"} and _north_is_up(image.cards, scans):
        x, y = np.meshgrid([0, image.shape[-1] - 1], [0, image.shape[-2] - 1])
        cards |= grid_through(x, y, table["HPLN"].mean(axis=0), table["HPLT"].mean(axis=0))
    return image_cards(cards)


def _north_is_up(cards: Cards, scans: int) -> bool:
    """The table always has north up, and only the record of the processing says if that is so."""
    error = real(cards, "CSYER1")
    procedures, options = (
        " ".join(str(cards.get(f"{key}{step}", "")) for step in range(1, 30)).lower()
        for key in ("PRPROC", "PRPARA")
    )
    if (error and error <= ALIGNED) or "fitscube_nup" in procedures:  # which turns an old cube
        return True
    if _option(options, "norotation") or _option(options, "subtract_meanang"):
        return False
    # The cube of a single scan may say "unknown" though it was turned. Directions run from 0 to 7.
    is_single = scans == 1 and not re.search("make_[nw]b_cube", procedures)
    return (error or 0) < UNKNOWN or (is_single and _option(options, "direction") <= 7)


def _option(options: str, name: str) -> int:
    """Its value in JSON or in a list: 0 if it is absent or false, and 1 if it is only named."""
    if not (found := re.search(rf'\b{name}\b"?(?:\s*[:=]\s*"?(\d{{1,9}}|false))?', options)):
        return 0
    return 0 if found[1] == "false" else int(found[1] or 1)


def open_la_palma(source: Source) -> Cube:
    path = source.path
    if path.stem.endswith("_sp"):
        raise _transposed(path)
    with named_errors(path, "it has no La Palma header"), path.open("rb") as file:
        header = dict(re.findall(r"(\w+)\s*=\s*([\w\[]+)", file.read(HEADER_BYTES).decode("latin")))
        order = ">" if header.get("endian", "l").lower().startswith("b") else "<"
        dtype = np.dtype(order + _IDL_TYPES[header["datatype"]])
        columns, rows, planes = (int(header[key]) for key in ("nx", "ny", "nt"))
    if source.wavelength is None:
        raise lacking(path)
    if not (source.axes or header.get("ns", "4" if "stokes" in header else "") == "4"):
        raise InputError(
            f"{path}: its header names no four Stokes parameters; if it holds them, give the order"
            f" with the `axes` key, usually {list(AXES)}"
        )
    scans, rest = divmod(planes, 4 * len(source.wavelength) or planes + 1)
    if rest or not scans:
        raise InputError(
            f"{path}: its {planes} images are not whole scans of four Stokes parameters at"
            f" {len(source.wavelength)} wavelengths; see `wavelength`"
        )
    lengths = dict(zip(AXES, (scans, 4, len(source.wavelength), rows, columns), strict=True))
    given = source.axes or AXES
    axes = list(given) if "scan" in given else ["scan", *given]
    if axes[-2:] != ["y", "x"]:
        raise InputError(f"{path}: is a stack of images, so `axes` must end with y and x")
    stored = RawArray(path, HEADER_BYTES, tuple(lengths[name] for name in axes), dtype)
    return cube_of(path, "crisp", stored, axes, source.wavelength, source.scan)


def _transposed(path: Path) -> InputError:
    return InputError(f"{path}: is the transposed `_sp` copy of a cube; give the `_im` one")
