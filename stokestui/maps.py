"""Maps of the atmosphere: what an inversion makes, and what a comparison reads."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stokestui.coordinates import cropped_cards
from stokestui.errors import InputError, suggestion
from stokestui.files import PathLike, replacing
from stokestui.fitsfile import Cards, Image, Writer
from stokestui.quantities import FLAG_NAMES, unit_of

STRIP = 64  # columns

Box = tuple[slice, slice]  # rows, columns
Tile = tuple[Box, Mapping[str, np.ndarray]]

_FLAG_CARDS = {f"FLAG{flag.value}": meaning for flag, meaning in FLAG_NAMES.items()}


def components(b: np.ndarray, inclination: np.ndarray, azimuth: np.ndarray) -> dict[str, Any]:
    gamma, phi = np.radians(inclination), np.radians(azimuth)
    transverse = b * np.sin(gamma)
    return {"BX": transverse * np.cos(phi), "BY": transverse * np.sin(phi), "BZ": b * np.cos(gamma)}


def folded(azimuth: np.ndarray) -> np.ndarray:
    """Degrees in [0, 180). Twice, because the remainder of a tiny negative rounds up to 180."""
    return azimuth % 180 % 180


class Maps(Mapping[str, np.ndarray]):
    """Images of one shape by name, such as `maps["B"]`. Those of a file are read when asked for."""

    def __init__(self, images: Mapping[str, np.ndarray | Image], cards: Cards | None = None):
        self._images, self.cards = dict(images), dict(cards or {})
        self.shape: tuple[int, ...] = next(iter(images.values())).shape

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._images:
            raise KeyError(f"there is no map {name!r}; {suggestion(name, self)}")
        image = self._images[name]
        if isinstance(image, Image):
            image = image.read()
            self._images[name] = image = image.astype(np.int16) if name == "FLAGS" else image
        return image

    def __contains__(self, name: object) -> bool:
        return name in self._images

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)

    def __repr__(self) -> str:
        return f"<Maps {self.shape}{', simulated' * self.simulated}: {', '.join(self)}>"

    @property
    def simulated(self) -> bool:
        return bool(self.cards.get("SIMULATE"))

    def summary(self) -> dict[str, Any]:
        return {"shape": list(self.shape), "maps": list(self), "simulated": self.simulated}

    def select(self, rows: range, columns: range) -> "Maps":
        box = np.ix_(rows, columns)
        cards = cropped_cards(self.cards, rows, columns)
        return Maps({name: image[box] for name, image in self.items()}, cards)

    def write(self, path: PathLike) -> None:
        whole = slice(0, self.shape[0]), slice(0, self.shape[1])
        write_tiles(path, [(whole, self)], self.shape, self.cards)


def collect_tiles(tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards) -> Maps:
    images: dict[str, np.ndarray] = {}
    for box, tile in tiles:
        images = images or {name: np.empty(shape, values.dtype) for name, values in tile.items()}
        for name, values in tile.items():
            images[name][box] = values
    return Maps(images, cards)


def write_tiles(
    path: PathLike, tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards
) -> None:
    if Path(path).suffix == ".gz":
        raise InputError(f"{path}: maps are written uncompressed; leave out .gz")
    with replacing(path) as partial, partial.open("wb") as file:
        writer = Writer(file)
        for count, ((rows, columns), tile) in enumerate(_widened(tiles, shape[1])):
            if count == 0:
                writer.add("PRIMARY", (), np.uint8, {**cards, "NEXTEND": len(tile)})
            for name, values in tile.items():
                if count == 0:
                    dtype, own = (np.int16, _FLAG_CARDS) if name == "FLAGS" else (np.float32, {})
                    writer.add(name, shape, dtype, {"BUNIT": unit_of(name), **cards, **own})
                writer.write(name, values, rows.start, columns.start)


def _widened(tiles: Iterable[Tile], width: int) -> Iterator[Tile]:
    """Join tiles of a few columns, since each row of a tile costs one write."""
    held: list[Tile] = []
    for tile in tiles:
        held.append(tile)
        (rows, first), (_, last) = held[0][0], tile[0]
        if last.stop == width or last.stop - first.start >= STRIP:
            joined = {name: np.hstack([part[name] for _, part in held]) for name in tile[1]}
            yield (rows, slice(first.start, last.stop)), joined
            held = []
