"""Maps of the atmosphere: what an inversion makes, and what a comparison reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from types import MethodType
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy.units import Quantity, Unit, UnitBase
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.base.units import in_unit
from stokestui.base.version import PROGRAM
from stokestui.data.fits.headers import map_header
from stokestui.data.fits.images import Cards, Image
from stokestui.data.fits.mapfile import Tile, write_tiles
from stokestui.data.interop import astropy_wcs, sunpy_map
from stokestui.data.listing import listing, name_suggestion, without_planes
from stokestui.data.notebook import maps_html
from stokestui.data.parts import mixed
from stokestui.data.pointing import Pointing, pointing_of
from stokestui.data.quantities import (
    COMPONENTS,
    FIELD,
    HELIOGRAPHIC,
    INTRINSIC,
    OWN_TO_EACH,
    SECOND,
    SHARE,
    of_component,
    stem_of,
    unit_of,
)
from stokestui.data.strata import checked_depths, is_stratified, profile, unconstrained_bits
from stokestui.data.strips import Computed, strips_of
from stokestui.settings.depths import DEPTHS, REFERENCE_DEPTH, STRATIFIED, name_at

if TYPE_CHECKING:
    from astropy.wcs import WCS
    from matplotlib.figure import Figure
    from sunpy.map import GenericMap

WRITTEN_VALUES = 5_000_000  # of all maps together, at a time
Source = np.ndarray | Image | Computed  # of one map
Summary = dict[str, Any]  # JSON that users get


def components(
    b: np.ndarray, inclination: np.ndarray, azimuth: np.ndarray
) -> dict[str, np.ndarray]:
    gamma, phi = np.radians(inclination), np.radians(azimuth)
    transverse = b * np.sin(gamma)
    return {"BX": transverse * np.cos(phi), "BY": transverse * np.sin(phi), "BZ": b * np.cos(gamma)}


def flux_densities(maps: Mapping[str, np.ndarray], filling: np.ndarray) -> dict[str, np.ndarray]:
    """The filling factor, and the field averaged over the pixel."""
    averaged = {f"FLUX_{name}": filling * maps[name] for name in ("B", *COMPONENTS)}
    return {"FILLING_FACTOR": filling} | averaged


def folded(azimuth: np.ndarray) -> np.ndarray:
    """Degrees in [0, 180). NumPy's remainder is ten times slower, and can round up to 180."""
    turned = azimuth - 180 * np.floor(azimuth / 180)
    return turned * ((turned > 0) & (turned < 180)) + 0


def depends_on_depth(name: str) -> bool:
    """Whether a map of a stratified atmosphere holds for one depth only."""
    others = "UNCONSTRAINED", "AZIMUTH_CONFIDENCE"
    return stem_of(name) in (*STRATIFIED, *COMPONENTS, *HELIOGRAPHIC, *others)


class Maps(Mapping[str, np.ndarray]):
    """Images of one shape (y, x) by name, such as `maps["B"]` in G, with a header in `cards`.

    Angles are in degrees and speeds in km/s. An image in a file is read when it is first used.
    """

    def __init__(self, images: Mapping[str, Source], cards: Cards | None = None):
        images = images.sources() if isinstance(images, Maps) else images
        self._images: dict[str, Source] = {
            name: in_unit(image, unit_of(name), name) for name, image in images.items()
        }
        self.cards = dict(cards or {})
        self.shape: tuple[int, ...] = next(iter(images.values())).shape

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._images:
            raise KeyError(f"there is no map {name!r}; {name_suggestion(name, self)}")
        if isinstance(image := self._images[name], Image | Computed):
            self._images[name] = image = self.rows(name, slice(None))
        return image

    def __contains__(self, name: object) -> bool:
        return name in self._images

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)

    def __repr__(self) -> str:
        depth = f", at log τ = {self.cards['LOGTAU']}" if "LOGTAU" in self.cards else ""
        origin = ", simulated" if self.simulated else ""
        return f"<Maps {self.shape}{origin}{depth}: {listing(self)}>"

    def _repr_html_(self) -> str:
        return maps_html(self, self.shape, self.cards, self.rows)

    @property
    def wcs(self) -> "WCS | None":
        """The astropy WCS, with the date and the observer. None without a pointing."""
        return astropy_wcs(self.cards, self.shape)

    @property
    def units(self) -> dict[str, UnitBase]:
        """The astropy unit of each map."""
        return {name: Unit(unit_of(name)) for name in self}

    def quantity(self, name: str) -> Quantity:
        """A map with its unit."""
        return self[name] << Unit(unit_of(name))

    @property
    def plot(self) -> Callable[..., "Figure"]:
        """`stokestui.plot` of these maps. It is bound, so that `help` shows its keywords."""
        from stokestui.views.plotting import plot  # the one import that points up the layers

        return MethodType(plot, self)

    def to_sunpy(self, name: str) -> "GenericMap":
        """One map as SunPy would open it from maps.fits."""
        return sunpy_map(self[name], map_header(name, self, self.cards))

    @property
    def simulated(self) -> bool:
        return bool(self.cards.get("SIMULATE"))

    @property
    def depths(self) -> tuple[float, ...]:
        """The log τ at which a stratified atmosphere is kept. Other maps have none."""
        return DEPTHS if is_stratified(self) else ()

    def sources(self) -> dict[str, Source]:
        """The maps, of which to make others without reading them."""
        return dict(self._images)

    def pixelwise(self, function: Callable[["Strip"], np.ndarray]) -> Computed:
        """A new map that follows from these, pixel by pixel."""
        return Computed(self.shape, partial(self._of_strip, function))

    def _of_strip(self, function: Callable[["Strip"], np.ndarray], span: slice) -> np.ndarray:
        return function(Strip(self, span))

    def rows(self, name: str, span: slice) -> np.ndarray:
        """Some rows of a map, without reading it whole."""
        image = self._images[name]
        if isinstance(image, Computed):
            return image.rows(span)
        if not isinstance(image, Image):
            return image[span]
        return image.read(0, span).astype(np.int16) if name == "FLAGS" else image.read(0, span)

    def strips(self) -> Iterator[slice]:
        """Spans of rows that are small enough to hold."""
        return strips_of(range(self.shape[0]), self.shape[1])

    def at(self, y: int, x: int) -> dict[str, float]:
        """Every map's value at one pixel."""
        return {name: float(self.rows(name, slice(y, y + 1))[0, x]) for name in self}

    def stratified(self, log_tau: ArrayLike = DEPTHS) -> dict[str, np.ndarray]:
        """An LTE atmosphere as `lte.synthesize` takes it: LOG_TAU, and each quantity and its error
        as (y, x, depth)."""
        depths = np.ravel(checked_depths(log_tau))
        names = self._by_depth(*STRATIFIED, *(f"{name}_ERR" for name in STRATIFIED))
        cubes = {name: np.moveaxis(self._profile(name, depths), 0, -1) for name in names}
        return {"LOG_TAU": depths, **cubes}

    def at_depth(self, log_tau: float) -> "Maps":
        """The maps of an LTE result at one depth, in log τ at 5000 Å.

        Those that are known only at −1 are left out elsewhere: the errors of the flux densities,
        of B_INTRINSIC and of each component, and AZIMUTH_CONFIDENCE.
        """
        if (given := checked_depths(log_tau)).ndim:
            raise InputError("`at_depth` takes one depth; `stratified` takes several")
        depth = float(given) + 0  # never −0, which would name another plane
        errors = (f"{name}_ERR" for name in (*STRATIFIED, *COMPONENTS))
        own = (of_component(name, number) for name in OWN_TO_EACH for number in (1, 2))
        varying = self._by_depth(*STRATIFIED, *errors, *own)
        images = {name: self._images[name] for name in without_planes(self)}
        if depth != REFERENCE_DEPTH:
            varying += ["AZIMUTH_RESOLVED"] if "AZIMUTH_RESOLVED" in self else []
            images = {name: image for name, image in images.items() if not depends_on_depth(name)}
            images |= {name: self.pixelwise(partial(_value_at, name, depth)) for name in varying}
        if "AZIMUTH_RESOLVED" in self:
            pointing = pointing_of(self.cards) if "BR" in self else None
            for name, image in resolved_maps(Maps(images), pointing).items():
                images.setdefault(name, image)
        there = Maps(images)
        for name in self._derived_names(there):
            images.setdefault(name, there.pixelwise(partial(_derived, name)))
        ordered = {name: images[name] for name in self if name in images} | images
        return Maps(ordered, self.cards | {"CREATOR": PROGRAM, "LOGTAU": depth})

    def _derived_names(self, there: "Maps") -> list[str]:
        resolved = "BX_RESOLVED", "BY_RESOLVED", *HELIOGRAPHIC
        names = ["B", *COMPONENTS, *(name for name in resolved if name in there)]
        if "FILLING_FACTOR" in self:
            names += [f"FLUX_{name}" for name in names]
        return [*names, *(name for name in (INTRINSIC, "UNCONSTRAINED") if name in self)]

    def _by_depth(self, *names: str) -> list[str]:
        """Those of the names that these maps have at every depth."""
        if "LOGTAU" in self.cards and not self.depths:
            raise InputError(f"these maps are only those at log τ = {self.cards['LOGTAU']}")
        if not self.depths:
            raise InputError('these maps have one depth only; fit them with atmosphere = "lte"')
        return [name for name in names if all(name_at(name, depth) in self for depth in DEPTHS)]

    def _profile(self, name: str, depths: np.ndarray) -> np.ndarray:
        parts = [profile(Strip(self, span), name, depths) for span in self.strips()]
        return np.concatenate(parts, axis=1)

    def summary(self) -> Summary:
        """`maps` leaves out those at other `depths`."""
        told = {"shape": [*self.shape], "maps": without_planes(self), "simulated": self.simulated}
        if self.depths:
            return told | {"depths": list(self.depths)}
        return told | {"depth": self.cards["LOGTAU"]} if "LOGTAU" in self.cards else told

    def write(self, path: PathLike) -> None:
        tiles = (
            ((rows, slice(0, self.shape[1])), {name: self.rows(name, rows) for name in self})
            for rows in strips_of(range(self.shape[0]), self.shape[1], WRITTEN_VALUES // len(self))
        )
        write_tiles(path, tiles, self.shape, self.cards)


class Strip(Mapping[str, np.ndarray]):
    """Some rows of every map. Each is read when it is asked for."""

    def __init__(self, maps: Maps, span: slice) -> None:
        self.maps, self.span = maps, span

    def __getitem__(self, name: str) -> np.ndarray:
        return self.maps.rows(name, self.span)

    def __contains__(self, name: object) -> bool:
        return name in self.maps

    def __iter__(self) -> Iterator[str]:
        return iter(self.maps)

    def __len__(self) -> int:
        return len(self.maps)


def _value_at(name: str, depth: float, strip: Strip) -> np.ndarray:
    """A map that is kept at every depth, or the resolved azimuth."""
    if name == "AZIMUTH_RESOLVED":  # the field turns smoothly from where it was resolved
        return (strip[name] + profile(strip, "AZIMUTH", depth)[0] - strip["AZIMUTH"]) % 360
    values = strip[name_at(name, depth)] if depth in DEPTHS else profile(strip, name, depth)[0]
    return folded(values) if stem_of(name) == "AZIMUTH" else values


def _derived(name: str, strip: Strip) -> np.ndarray:
    """A map that follows from the atmosphere at one depth."""
    if name in strip:
        return strip[name]
    if name == "UNCONSTRAINED":
        return unconstrained_bits(strip)
    if name == INTRINSIC:
        return mixed(strip, itemgetter("B")) if SECOND in strip else strip["B"] / strip[SHARE]
    if name.startswith("FLUX_"):
        return strip["FILLING_FACTOR"] * _derived(name.removeprefix("FLUX_"), strip)
    return components(*(strip[part] for part in FIELD))[name]


def resolved_maps(maps: Maps, pointing: Pointing | None) -> dict[str, Source]:
    """The components that follow from B, INCLINATION and AZIMUTH_RESOLVED, made on demand.

    BR, BTHETA and BPHI need the pointing.
    """

    def vector(span: slice) -> list[np.ndarray]:
        field = (maps.rows(name, span) for name in ("B", "INCLINATION", "AZIMUTH_RESOLVED"))
        return list(components(*field).values())

    made: dict[str, Source] = {
        "BX_RESOLVED": Computed(maps.shape, lambda span: vector(span)[0]),
        "BY_RESOLVED": Computed(maps.shape, lambda span: vector(span)[1]),
    }
    if pointing is None:
        return made

    @lru_cache(maxsize=4)  # the three are written one after another, a few strips at a time
    def turned(start: int, stop: int) -> np.ndarray:
        field, pixels = np.array(vector(slice(start, stop))), np.ogrid[start:stop, : maps.shape[1]]
        return pointing.heliographic(field, *pixels).astype(np.float32)

    def component(index: int, span: slice) -> np.ndarray:
        return turned(span.start, span.stop)[index]

    for index, name in enumerate(HELIOGRAPHIC):
        made[name] = Computed(maps.shape, partial(component, index))
    return made


def read_field(images: Sequence[Image]) -> list[np.ndarray]:
    """The strength, inclination and azimuth in G and degrees, whatever their BUNIT."""
    named = zip(FIELD, images, strict=True)
    return [image.in_unit(unit_of(name), name).read() for name, image in named]


def vector_maps(
    b: Source,
    inclination: Source,
    azimuth: Source,
    cards: Cards,
    others: Mapping[str, Source] | None = None,
) -> Maps:
    """In G and degrees. The azimuth runs counter-clockwise from +x, over any range."""
    given = Maps(dict(zip(FIELD, (b, inclination, azimuth), strict=True)))
    named = given.sources() | {"AZIMUTH": given.pixelwise(_folded_azimuth)}
    vector = {name: Maps(named).pixelwise(partial(_derived, name)) for name in COMPONENTS}
    return Maps({**named, **(others or {}), **named, **vector}, cards)


def _folded_azimuth(strip: Strip) -> np.ndarray:
    return folded(strip["AZIMUTH"])


def collect_tiles(tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards) -> Maps:
    images: dict[str, np.ndarray] = {}
    for box, tile in tiles:
        images = images or {name: np.empty(shape, values.dtype) for name, values in tile.items()}
        for name, values in tile.items():
            images[name][box] = values
    return Maps(images, cards)
