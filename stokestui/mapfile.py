"""Writing maps.fits tile by tile, in a way that can be watched and resumed."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stokestui.errors import InputError
from stokestui.files import PathLike, replacing, write_text
from stokestui.fitsfile import Cards, Writer
from stokestui.quantities import FLAG_NAMES, meaning_of, unit_of

STRIP = 64  # columns
SAVE_SECONDS = 0.3
_FLAG_CARDS = {f"FLAG{flag.value}": meaning for flag, meaning in FLAG_NAMES.items()}

Box = tuple[slice, slice]  # rows, columns
Tile = tuple[Box, Mapping[str, np.ndarray]]


class Checkpoint:
    """A folder with unfinished maps, and a note of the corner up to which they are filled in."""

    def __init__(self, folder: PathLike) -> None:
        self.maps, self._note = Path(folder) / "maps.fits", Path(folder) / "filled.json"

    def filled(self) -> tuple[int, int]:
        """Rows and columns."""
        with suppress(OSError, ValueError, TypeError):
            rows, columns, size = map(int, json.loads(self._note.read_bytes()))
            if self.maps.stat().st_size == size:
                return rows, columns
        return 0, 0

    def lacking(self, boxes: Iterable[Box]) -> list[Box]:
        rows, columns = self.filled()
        return [box for box in boxes if box[0].stop > rows or box[1].stop > columns]

    def write(
        self, tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards, final: PathLike
    ) -> None:
        """Add the tiles that it lacks, and move the finished file to `final`."""
        self.maps.parent.mkdir(parents=True, exist_ok=True)
        if not (resumed := any(self.filled())):
            self._note.unlink(missing_ok=True)
        with self.maps.open("r+b" if resumed else "wb") as file:
            saved = time.monotonic()
            for rows, columns in _written(file, tiles, shape, cards):
                if time.monotonic() - saved >= SAVE_SECONDS:
                    os.fsync(file.fileno())  # the note must never be ahead of the disk
                    size = os.fstat(file.fileno()).st_size
                    write_text(self._note, json.dumps([rows.stop, columns.stop, size]))
                    saved = time.monotonic()
        self._note.unlink(missing_ok=True)
        with replacing(final) as partial:
            shutil.move(self.maps, partial)


def write_tiles(
    path: PathLike, tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards
) -> None:
    if Path(path).suffix == ".gz":
        raise InputError(f"{path}: maps are written uncompressed; leave out .gz")
    with replacing(path) as partial, partial.open("wb") as file:
        for _ in _written(file, tiles, shape, cards):
            pass


def _written(
    file: BinaryIO, tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards
) -> Iterator[Box]:
    writer = Writer(file)
    for count, (box, tile) in enumerate(_widened(tiles, shape[1])):
        if count == 0:
            writer.add("PRIMARY", (), np.uint8, {**cards, "NEXTEND": len(tile)})
        for name, values in tile.items():
            if count == 0:
                dtype, own = (np.int16, _FLAG_CARDS) if name == "FLAGS" else (np.float32, {})
                own = {"BTYPE": meaning} if (meaning := meaning_of(name, tile)) else own
                writer.add(name, shape, dtype, {"BUNIT": unit_of(name), **cards, **own})
            writer.write(name, values, box[0].start, box[1].start)
        yield box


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
