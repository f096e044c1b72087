"""The coordinates of spectra in memory, from a FITS header or from a WCS object."""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units
from astropy.io import fits

from stokestui.base.errors import InputError
from stokestui.data.coordinates import grid_through, image_cards
from stokestui.data.fits.images import Cards, LazyCards, NewCards, real
from stokestui.data.wcs import has_pointing
from stokestui.instruments.axes import linear_wavelengths, named_axes
from stokestui.instruments.layout import Axes

ARRAY = Path("the array")  # its name in messages
MOST_AXES = 9
PLACES = 200  # along each side of a frame, at which a WCS is asked where it points
_KINDS = {
    "custom:pos.helioprojective.lon": "x",
    "custom:pos.helioprojective.lat": "y",
    "phys.polarization.stokes": "stokes",
    "em.wl": "wavelength",
    "em.freq": "wavelength",
    "em.wavenumber": "wavelength",
    "time": "scan",
}


class World:
    """What a header says of an array's axes. They are listed and counted in NumPy order."""

    def __init__(self, header: Cards) -> None:
        self.header = header
        keys = "CTYPE", "NAXIS"
        given = [i for i in range(1, MOST_AXES) if any(f"{key}{i}" in header for key in keys)]
        self.axes: Axes = named_axes(header, count := max(given, default=0))
        # None where it is not known.
        self.shape: Sequence[float | None] = [
            real(header, f"NAXIS{i}") for i in range(count, 0, -1)
        ]

    def wavelengths(self, points: int) -> np.ndarray | None:
        """In Å, if it has any."""
        if "wavelength" not in self.axes:
            return None
        return linear_wavelengths(ARRAY, self.header, self._fits_axis("wavelength"), points)

    def spectral_cards(self, axis: int) -> Cards:
        """The lines, and whether it is air or vacuum, for wavelengths along this FITS axis."""
        ctypes = (str(self.header.get(f"CTYPE{i}")) for i in range(1, MOST_AXES))
        ctype = next((each for each in ctypes if each.upper().startswith(("WAVE", "AWAV"))), "")
        return {"LINES": self.header.get("LINES", ""), f"CTYPE{axis}": ctype}

    def stokes_codes(self) -> np.ndarray | None:
        """Along the Stokes axis, as FITS has them: I, Q, U and V are 1 to 4."""
        return None

    def image_cards(self, x: int, y: int, shape: tuple[int, int]) -> NewCards:
        """The date, observer and WCS of the image that lies along two of the axes."""
        return image_cards(self.header, len(self.axes) - x, len(self.axes) - y)

    def _fits_axis(self, name: str) -> int:
        return len(self.axes) - self.axes.index(name)


class WcsWorld(World):
    """What an object with astropy's common WCS interface says: a WCS, a slice of one, or a gWCS."""

    def __init__(self, wcs: Any, header: Cards) -> None:
        self._wcs = wcs = getattr(wcs, "low_level_wcs", wcs)
        self._is_fits, base = hasattr(wcs, "to_header"), _unwrapped(wcs)
        own = _header_of(base) if hasattr(base, "to_header") else _frame_cards(base)
        self.header = _context(header) | own
        self.shape = wcs.array_shape or [None] * wcs.pixel_n_dim
        with warnings.catch_warnings(action="ignore"):  # of Å, which the VO standard deprecates
            self._units = wcs.world_axis_units
        kinds = [str(kind).partition(";")[0] for kind in wcs.world_axis_physical_types]
        self._worlds = {_KINDS[kind]: i for i, kind in enumerate(kinds) if kind in _KINDS}
        by_ctype = named_axes(own if self._is_fits else {}, wcs.pixel_n_dim)  # also SOLAR-X
        self.axes = [a or b for a, b in zip(self._named_by_kind(), by_ctype, strict=True)]
        if "x" not in self._worlds and (sky := [k for k in kinds if "pos." in k]):
            raise InputError(f"wcs: its coordinates are {', '.join(sky)}, and not helioprojective")

    def _named_by_kind(self) -> Axes:
        """Longitude and latitude both depend on both axes of an image, and the time on a slit's."""
        depends, axes = self._wcs.axis_correlation_matrix, [""] * self._wcs.pixel_n_dim
        # Whichever has the fewest axes to choose from goes first, and the time last.
        for name, world in sorted(
            self._worlds.items(), key=lambda pair: (pair[0] == "scan", depends[pair[1]].sum())
        ):
            if free := [axis for axis in np.flatnonzero(depends[world]) if not axes[axis]]:
                axes[free[0]] = name
        return axes[::-1]

    def _values(self, name: str, pixels: Mapping[int, np.ndarray]) -> units.Quantity:
        """A world coordinate at some indices, and in the middle of the other axes."""
        middle = [(length or 1) // 2 for length in self.shape]
        indices = np.broadcast_arrays(*(pixels.get(i, at) for i, at in enumerate(middle)))
        values = self._wcs.pixel_to_world_values(*(each.ravel() for each in indices[::-1]))
        world = self._worlds[name]
        own = values[world] if self._wcs.world_n_dim > 1 else values
        return units.Quantity(own, self._units[world], float)

    def _along(self, name: str, length: int) -> units.Quantity:
        return self._values(name, {self.axes.index(name): np.arange(length)})

    def wavelengths(self, points: int) -> np.ndarray | None:
        if "wavelength" not in self.axes or "wavelength" not in self._worlds:
            return None
        return self._along("wavelength", points).to_value("Angstrom", units.spectral())

    def stokes_codes(self) -> np.ndarray | None:
        known = "stokes" in self.axes and "stokes" in self._worlds
        return self._along("stokes", 4).value.round() if known else None

    def image_cards(self, x: int, y: int, shape: tuple[int, int]) -> NewCards:
        if self._is_fits:
            return _in_arcsec(super().image_cards(x, y, shape))
        cards = image_cards(self.header, 0, 0)
        if not {"x", "y"} <= self._worlds.keys():
            return cards
        spans = (np.linspace(0, max(length - 1, 0.25), PLACES) for length in shape)
        rows, columns = np.meshgrid(*spans)
        degrees = (self._values(name, {x: columns, y: rows}).to_value("deg") for name in "xy")
        west, north = (3600 * ((each + 180) % 360 - 180) for each in degrees)
        return image_cards(cards | (grid_through(columns, rows, west, north) or {"RASTER": False}))


def world_of(wcs: Any, header: Any) -> World:
    """`wcs` gives the coordinates, and `header` what that lacks. Either may be None."""
    if hasattr(header, "pixel_to_world") and wcs is None:
        wcs, header = header, None
    cards = _as_cards({} if header is None else header, "header")
    if wcs is None:
        return World(cards)
    if hasattr(wcs, "low_level_wcs") or hasattr(wcs, "pixel_to_world_values"):
        return WcsWorld(wcs, cards)
    return World(_context(cards) | _as_cards(wcs, "wcs"))


def _context(header: Cards) -> NewCards:
    """Without its own WCS, which may be from before the array was sliced."""
    return image_cards(header, 0, 0) | {"LINES": header.get("LINES", "")}


def _as_cards(given: Any, keyword: str) -> NewCards:
    if not isinstance(given, fits.Header | Mapping):
        raise InputError(
            f"{keyword}: should be an astropy WCS, a FITS header or a mapping of its cards, not a"
            f" {type(given).__name__}"
        )
    cards = LazyCards(given) if isinstance(given, fits.Header) else given
    return {str(key).upper(): value for key, value in cards.items()}


def _unwrapped(wcs: Any) -> Any:
    """The WCS that was sliced, resampled or joined with tables. Only it knows the date."""
    while (inner := getattr(wcs, "_wcs", None)) is not None:
        wcs = inner[0] if isinstance(inner, list | tuple) else inner
    return wcs


def _header_of(wcs: Any) -> NewCards:
    with warnings.catch_warnings(action="ignore"):  # of the cards that it leaves out
        return _as_cards(wcs.to_header(), "wcs")


def _in_arcsec(cards: NewCards) -> NewCards:
    """astropy turns a pointing into degrees, with the east just under 360."""
    if not has_pointing(cards):
        return cards
    for i in (i for i in (1, 2) if cards.get(f"CUNIT{i}") == "deg"):
        cards[f"CRVAL{i}"] = round(3600 * math.remainder(cards[f"CRVAL{i}"], 360), 7)
        cards |= {f"CDELT{i}": 3600 * cards[f"CDELT{i}"], f"CUNIT{i}": "arcsec"}
    return cards


def _frame_cards(wcs: Any) -> NewCards:
    """The date and observer of the SunPy frame in which a gWCS has its coordinates."""
    classes = wcs.world_axis_object_classes.values()
    frames = (keywords.get("frame") for _, _, keywords, *_ in classes)
    frame = next((each for each in frames if getattr(each, "obstime", None) is not None), None)
    if frame is None:
        return {}
    cards = {"DATE-OBS": frame.obstime.ravel()[0].utc.isot}
    if hasattr(frame, "observer") and hasattr(observer := frame.observer, "radius"):
        cards |= {
            "HGLN_OBS": np.ravel(observer.lon.to_value("deg"))[0],
            "HGLT_OBS": np.ravel(observer.lat.to_value("deg"))[0],
            "DSUN_OBS": np.ravel(observer.radius.to_value("m"))[0],
            "RSUN_REF": frame.rsun.to_value("m"),
        }
    return cards
