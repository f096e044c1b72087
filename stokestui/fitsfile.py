"""FITS images, read and written a slab at a time so that memory does not grow with the file."""

import math
import os
import warnings
import weakref
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning

from stokestui.errors import InputError

Cards = Mapping[str, Any]  # header values by keyword
BLOCK = 2880
_DTYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


@contextmanager
def opened(path: Path) -> Iterator[fits.HDUList]:
    """Open a file quietly, since observatories write odd cards, and name it in any error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AstropyWarning)
        try:
            with open(path, "rb") as file, fits.open(file, memmap=False) as hdus:
                yield hdus
        except InputError:
            raise
        except (OSError, EOFError, zlib.error, fits.VerifyError) as error:
            refused = isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError)
            cause = error.args[1] if refused else "it is damaged, cut short or not FITS"
            raise InputError(f"{path}: cannot be read: {cause}") from error


class LazyCards(Mapping[str, Any]):
    """A header without its unreadable cards. Parsing them all would cost more than a slit's fit."""

    def __init__(self, header: fits.Header) -> None:
        self._header = header

    def __getitem__(self, keyword: str) -> Any:
        try:
            return self._header[keyword]
        except fits.VerifyError:
            raise KeyError(keyword) from None

    def __iter__(self) -> Iterator[str]:
        return (keyword for keyword in dict.fromkeys(self._header) if keyword in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def number(cards: Cards, keyword: str, path: Path) -> float:
    try:
        return float(cards[keyword])
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path}: the header has no number for {keyword}") from None


class Pin:
    """Keeps a file's present content readable, even once another file has taken its name."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


class Image:
    """One image of an open file. It outlives the file's handle, and any thread may read it."""

    def __init__(self, path: Path, hdu: Any, pin: Pin | None = None) -> None:
        self.path, self.cards, self._pin = path, LazyCards(hdu.header), pin
        self.shape: tuple[int, ...] = hdu.shape
        self._unpacked: np.ndarray | None = None
        place = hdu.fileinfo()
        self._offset, self._dtype = place["datLoc"], np.dtype(_DTYPES[self.cards["BITPIX"]])
        if isinstance(hdu, fits.CompImageHDU) or place["file"].compression:
            # A compressed stream has no random access.
            try:
                self._unpacked = hdu.data
            except (TypeError, ValueError, MemoryError) as error:
                raise InputError(f"{path}: cannot be unpacked: {error}") from error
        else:
            size = self._offset + math.prod(self.shape) * self._dtype.itemsize
            if (found := path.stat().st_size) < size:
                raise InputError(f"{path}: is truncated: {found:,} of at least {size:,} bytes")

    def read(
        self, axis: int = 0, span: slice = slice(None), dtype: type = np.float32
    ) -> np.ndarray:
        """A span along one axis, scaled, with NaN for BLANK."""
        if self._unpacked is not None:
            return self._unpacked[(slice(None),) * axis + (span,)].astype(dtype)
        start, stop, step = span.indices(self.shape[axis])
        stored = self._read_stored(axis, start, stop)[(slice(None),) * axis + (np.s_[::step],)]
        values: np.ndarray = stored.astype(dtype)
        if "BLANK" in self.cards and self._dtype.kind != "f":
            values[stored == self.cards["BLANK"]] = np.nan
        scale, zero = self.cards.get("BSCALE", 1), self.cards.get("BZERO", 0)
        if (scale, zero) != (1, 0):
            values *= scale
            values += zero
        return values

    def _read_stored(self, axis: int, start: int, stop: int) -> np.ndarray:
        # astropy's `section` holds the GIL for longer than the solver needs for the same pixels.
        outer, length, inner = self.shape[:axis], self.shape[axis], self.shape[axis + 1 :]
        stored = np.empty((*outer, stop - start, *inner), self._dtype)
        line = math.prod(inner) * self._dtype.itemsize
        pin = self._pin or Pin(self.path)
        for index, run in enumerate(stored.reshape(math.prod(outer), -1)):
            position = self._offset + (index * length + start) * line
            if os.preadv(pin.descriptor, [run.data], position) < run.nbytes:
                raise InputError(f"{self.path}: was truncated while it was being read")
        return stored


class Writer:
    """Lays out the images of a new file, and fills them box by box in any order."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor, self._end = file.fileno(), 0
        self._images: dict[str, tuple[int, tuple[int, ...], np.dtype]] = {}

    def add(self, name: str, shape: Sequence[int], dtype: Any, cards: Cards) -> None:
        """Append an image. The first is the primary HDU, which may have the shape ()."""
        dtype = np.dtype(dtype).newbyteorder(">")
        placeholder = np.broadcast_to(np.zeros((), dtype), shape) if shape else None
        hdu = fits.ImageHDU(placeholder, name=name) if self._end else fits.PrimaryHDU(placeholder)
        hdu.header.update({key: _plain(value) for key, value in cards.items()})
        header = hdu.header.tostring().encode("ascii")
        self._write_at(self._end, header)
        self._images[name] = self._end + len(header), tuple(shape), dtype
        size = 0 if placeholder is None else placeholder.nbytes
        self._end += len(header) + math.ceil(size / BLOCK) * BLOCK
        if os.fstat(self._descriptor).st_size < self._end:  # a resumed file is already laid out
            os.ftruncate(self._descriptor, self._end)

    def write(self, name: str, values: np.ndarray, row: int = 0, column: int = 0) -> None:
        """Put `values` at a row and column of the image's last two axes."""
        offset, shape, dtype = self._images[name]
        rows, columns = (1, *shape)[-2:]
        planes = np.ascontiguousarray(values, dtype).reshape(-1, *(1, *values.shape)[-2:])
        for index, plane in enumerate(planes):
            runs = [plane] if plane.shape[1] == columns else plane
            for line, run in enumerate(runs, index * rows + row):
                self._write_at(offset + (line * columns + column) * dtype.itemsize, run)

    def _write_at(self, position: int, content: Any) -> None:
        rest = memoryview(content).cast("B")
        while rest:  # a filling disk takes part of a write before it refuses one
            written = os.pwrite(self._descriptor, rest, position)
            position, rest = position + written, rest[written:]


def _plain(value: Any) -> Any:
    """Headers hold printable ASCII only."""
    return value.encode("unicode_escape").decode() if isinstance(value, str) else value
