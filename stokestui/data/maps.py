"""Maps of the atmosphere: what an inversion makes, and what a comparison reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError, suggestion
from stokestui.base.files import PathLike
from stokestui.base.units import in_unit
from stokestui.data.fits.images import Cards, Image
from stokestui.data.fits.mapfile import Tile, write_tiles
from stokestui.data.quantities import COMPONENTS, FIELD, unit_of
from stokestui.data.strata import checked_depths, is_stratified, profile, unconstrained_bits
from stokestui.settings.depths import DEPTHS, STRATIFIED, has_depth, name_at

STRIP_PIXELS = 250_000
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


class Maps(Mapping[str, np.ndarray]):
    """Images of one shape (y, x) by name, such as `maps["B"]` in G, with a header in `cards`.

    Angles are in degrees and speeds in km/s. An image in a file is read when it is first used.
    """

    def __init__(self, images: Mapping[str, np.ndarray | Image], cards: Cards | None = None):
        self._images: dict[str, np.ndarray | Image] = {
            name: in_unit(image, unit_of(name), name) for name, image in images.items()
        }
        self.cards = dict(cards or {})
        self.shape: tuple[int, ...] = next(iter(images.values())).shape

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._images:
            raise KeyError(f"there is no map {name!r}; {suggestion(name, self)}")
        if isinstance(image := self._images[name], Image):
            self._images[name] = image = self.rows(name, slice(None))
        return image

    def __contains__(self, name: object) -> bool:
        return name in self._images

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)

    def __repr__(self) -> str:
        return f"<Maps {self.shape}{', simulated' if self.simulated else ''}: {', '.join(self)}>"

    @property
    def simulated(self) -> bool:
        return bool(self.cards.get("SIMULATE"))

    def rows(self, name: str, span: slice) -> np.ndarray:
        """Some rows of a map, without reading it whole."""
        image = self._images[name]
        if not isinstance(image, Image):
            return image[span]
        return image.read(0, span).astype(np.int16) if name == "FLAGS" else image.read(0, span)

    def strips(self) -> Iterator[slice]:
        """Spans of rows that are small enough to hold."""
        count = max(STRIP_PIXELS // self.shape[1], 1)
        return (slice(y, min(y + count, self.shape[0])) for y in range(0, self.shape[0], count))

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
        """The maps of an LTE result at one depth, in log τ at 5000 Å."""
        if (depth := checked_depths(log_tau)).ndim:
            raise InputError("`at_depth` takes one depth; `stratified` takes several")
        errors = [f"{name}_ERR" for name in (*STRATIFIED, *COMPONENTS)]
        there = {
            name: self._profile(name, depth)[0] for name in self._by_depth(*STRATIFIED, *errors)
        }
        there["AZIMUTH"] = folded(there["AZIMUTH"])
        there |= components(*(there[name] for name in FIELD))
        if "FILLING_FACTOR" in self:
            there |= flux_densities(there, self["FILLING_FACTOR"])
        if "UNCONSTRAINED" in self:
            there["UNCONSTRAINED"] = unconstrained_bits(there)
        same = {name: image for name, image in self._images.items() if not has_depth(name)}
        return Maps(same | there, self.cards | {"LOGTAU": float(depth)})

    def _by_depth(self, *names: str) -> list[str]:
        """Those of the names that these maps have at every depth."""
        if not is_stratified(self):
            raise InputError('these maps have one depth only; fit them with atmosphere = "lte"')
        return [name for name in names if name_at(name, DEPTHS[0]) in self]

    def _profile(self, name: str, depths: np.ndarray) -> np.ndarray:
        planes = [name_at(name, depth) for depth in DEPTHS]
        strips = ({each: self.rows(each, span) for each in planes} for span in self.strips())
        return np.concatenate([profile(strip, name, depths) for strip in strips], axis=1)

    def summary(self) -> Summary:
        return {"shape": list(self.shape), "maps": list(self), "simulated": self.simulated}

    def write(self, path: PathLike) -> None:
        tiles = (
            ((rows, slice(0, self.shape[1])), {name: self.rows(name, rows) for name in self})
            for rows in self.strips()
        )
        write_tiles(path, tiles, self.shape, self.cards)


def read_field(images: Sequence[Image]) -> list[np.ndarray]:
    """The strength, inclination and azimuth in G and degrees, whatever their BUNIT."""
    named = zip(FIELD, images, strict=True)
    return [image.in_unit(unit_of(name), name).read() for name, image in named]


def vector_maps(
    b: np.ndarray,
    inclination: np.ndarray,
    azimuth: np.ndarray,
    cards: Cards,
    others: Mapping[str, np.ndarray | Image] | None = None,
) -> Maps:
    """In G and degrees. The azimuth runs counter-clockwise from +x, over any range."""
    field = b, inclination, folded(azimuth)
    named = dict(zip(FIELD, field, strict=True))
    return Maps({**named, **(others or {}), **named, **components(*field)}, cards)


def collect_tiles(tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards) -> Maps:
    images: dict[str, np.ndarray] = {}
    for box, tile in tiles:
        images = images or {name: np.empty(shape, values.dtype) for name, values in tile.items()}
        for name, values in tile.items():
            images[name][box] = values
    return Maps(images, cards)
