"""Writing maps.fits tile by tile, in a way that can be watched and resumed."""

import errno
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from warnings import catch_warnings

import numpy as np
from astropy.io import fits

from stokestui.base.checkpoint import Checkpoint
from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, creating, replacing, writing_to
from stokestui.data.fits.headers import map_header
from stokestui.data.fits.images import Cards, Writer

STRIP = 64  # columns
SAVE_SECONDS = 0.3
PSF_CARD = "SPATPSF"  # too long to repeat beside every map

Box = tuple[slice, slice]  # rows, columns
Tile = tuple[Box, Mapping[str, np.ndarray]]


class _Note(NamedTuple):
    """The corner up to which a checkpoint's maps are filled in."""

    rows: int = 0
    columns: int = 0
    size: int = 0  # bytes of the file
    checksum: int = 0  # of the values up to the corner


class SavedMaps:
    """Maps in a checkpoint, which may be unfinished."""

    def __init__(self, checkpoint: Checkpoint, number: int | None = None) -> None:
        """Those of a pass that is not the last have its `number`."""
        name = "maps" if number is None else f"pass{number}"
        self._checkpoint, self._note = checkpoint, f"{name}.filled"
        self.path = checkpoint.folder / f"{name}.fits"

    @classmethod
    def latest(cls, checkpoint: Checkpoint) -> "SavedMaps":
        """Of the last pass that has any tiles."""
        numbers = range(len(list(checkpoint.folder.glob("pass*.fits"))))
        each = [cls(checkpoint, number) for number in (None, *reversed(numbers))]
        return next((saved for saved in each if any(saved.filled())), each[0])

    def filled(self) -> tuple[int, int]:
        """Rows and columns."""
        return self._noted()[:2]

    def _noted(self) -> _Note:
        note = _Note(*json.loads(self._checkpoint.load(self._note) or "[]"))
        return note if self.path.is_file() and self.path.stat().st_size == note.size else _Note()

    def _is_sound(self) -> bool:
        rows, columns, size, checksum = self._noted()
        # astropy raises and warns of all sorts on a damaged header.
        with suppress(Exception), catch_warnings(action="ignore"), fits.open(self.path) as images:
            found = sum(_checksum(image.data[:rows, :columns]) for image in images[1:])
            return size > 0 and found == checksum
        return False

    def lacking(self, boxes: Iterable[Box]) -> list[Box]:
        """All of them, if the saved values have been damaged or were made from something else."""
        if not self._is_sound():
            self.remove()  # not overwritten: a copy of the workspace may share it by a link
        rows, columns = self.filled()
        return [box for box in boxes if box[0].stop > rows or box[1].stop > columns]

    def fill(self, tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards) -> None:
        """Add the tiles that are `lacking`."""
        saved, checksum = time.monotonic(), self._noted().checksum
        with writing_to(self.path), self.path.open("r+b" if self.path.exists() else "wb") as file:
            for (rows, columns), stored in _written(file, tiles, shape, cards):
                checksum += sum(map(_checksum, stored.values()))
                if time.monotonic() - saved >= SAVE_SECONDS or (rows.stop, columns.stop) == shape:
                    os.fsync(file.fileno())  # the note must never be ahead of the disk
                    note = _Note(rows.stop, columns.stop, os.fstat(file.fileno()).st_size, checksum)
                    self._checkpoint.save(self._note, json.dumps(note).encode())
                    saved = time.monotonic()

    def move_to(self, target: Path) -> None:
        """`shutil.move` would leave half a copy on another disk if it were killed."""
        try:
            with replacing(target) as partial:
                self.path.rename(partial)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            with creating(target) as copy, self.path.open("rb") as file:
                shutil.copyfileobj(file, copy)
        self.remove()

    def remove(self) -> None:
        (self._checkpoint.folder / self._note).unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)


def write_tiles(
    path: PathLike, tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards
) -> None:
    if Path(path).suffix == ".gz":
        raise InputError(f"{path}: maps are written uncompressed; leave out .gz")
    with creating(path) as file:
        for _ in _written(file, tiles, shape, cards):
            pass


def _written(
    file: BinaryIO, tiles: Iterable[Tile], shape: tuple[int, ...], cards: Cards
) -> Iterator[Tile]:
    """Each tile once it is written, in the types that the file has."""
    writer, shared = Writer(file), {key: cards[key] for key in cards if key != PSF_CARD}
    for count, (box, tile) in enumerate(_widened(tiles, shape[1])):
        if count == 0:
            writer.add("PRIMARY", (), np.uint8, {**cards, "NEXTEND": len(tile)})
        stored = {
            n: np.asarray(v, np.int16 if n == "FLAGS" else np.float32) for n, v in tile.items()
        }
        for name, values in stored.items():
            if count == 0:
                writer.add(name, shape, values.dtype, map_header(name, tile, shared))
            writer.write(name, values, box[0].start, box[1].start)
        yield box, stored


def _checksum(values: np.ndarray) -> int:
    """A sum of bit patterns, which is the same however the values are cut into tiles."""
    return int(values.view(f"{values.dtype.byteorder}u{values.itemsize}").sum(dtype=np.uint64))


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
