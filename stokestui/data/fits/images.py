"""FITS images, read and written a slab at a time so that memory does not grow with the file."""

import bz2
import copy
import gzip
import io
import math
import os
import re
import shutil
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.base.units import factor
from stokestui.base.validation import LARGEST
from stokestui.data.storage import Key, Pin, RawArray, Stored, require_plausible, require_size

Cards = Mapping[str, Any]  # header values by keyword
NewCards = dict[str, Any]  # the same, for the caller to change
BLOCK = 2880
_DTYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
# A card with more axes or columns than the standard's 999, or a size that no file has.
_ENDLESS = re.compile(
    rb"(.{80})*?((Z?NAXIS|TFIELDS) *= *\+? *0*[1-9]\d{3}"
    rb"|(NAXIS\d+|[PG]COUNT) *= *(-|[1-9]\d{17}))",
    re.I | re.S,
)
_OPENING = threading.RLock()  # the filters of warnings belong to all threads


@contextmanager
def opened(path: Path) -> Iterator[fits.HDUList]:
    """Open a file quietly, since observatories write odd cards, and name it in any error."""
    with _quietly(), _named(path), _watched(path) as file, _open(file) as hdus:
        yield hdus


class _Watched:
    """A file that stops astropy at a header which would keep it in a loop for ever."""

    def read(self, size: int | None = -1) -> bytes:
        content = super().read(size)  # type: ignore[misc]
        if size == BLOCK and _ENDLESS.match(content):
            raise OverflowError  # astropy would take a ValueError or an OSError for the file's end
        return content


class _Plain(_Watched, io.BufferedReader):
    pass


class _Gzip(_Watched, gzip.GzipFile):
    pass


class _Bzip2(_Watched, bz2.BZ2File):
    pass


def _watched(path: Path) -> io.BufferedIOBase:
    with path.open("rb") as file:
        start = file.read(2)
    packed = {b"\x1f\x8b": _Gzip, b"BZ": _Bzip2}.get(start)
    return packed(os.fspath(path), "rb") if packed else _Plain(io.FileIO(os.fspath(path)))


def _open(file: io.BufferedIOBase) -> fits.HDUList:
    return fits.open(file, memmap=False, do_not_scale_image_data=True)


@contextmanager
def _quietly() -> Iterator[None]:
    with _OPENING, warnings.catch_warnings(action="ignore", category=AstropyWarning):
        yield


def _named(path: Path) -> AbstractContextManager[None]:
    # Of any kind: astropy computes with whatever stands in a header.
    return named_errors(path, "it is damaged, cut short or not FITS")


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


def real(cards: Cards, keyword: str) -> float | None:
    """A card's number, even in quotes. None for words, and for stand-ins such as NaN and 1e300."""
    with suppress(KeyError, TypeError, ValueError):
        if not isinstance(value := cards[keyword], bool) and abs(float(value)) < LARGEST:
            return float(value)
    return None


def number(cards: Cards, keyword: str, path: Path, default: float | None = None) -> float:
    if (value := real(cards, keyword) if keyword in cards else default) is None:
        raise InputError(f"{path}: the header has no number for {keyword}")
    return value


class Image:
    """One image of an open file. It outlives the file's handle, and any thread may read it."""

    def __init__(self, path: Path, hdu: Any, pin: Pin | None = None) -> None:
        self.path, self.cards = path, LazyCards(hdu.header)
        self.shape: tuple[int, ...] = hdu.shape
        if not all(type(length) is int and length >= 0 for length in self.shape):
            raise InputError(f"{path}: claims the shape {self.shape}; it is damaged")
        self._scale = number(self.cards, "BSCALE", path, 1)
        self._zero = number(self.cards, "BZERO", path, 0)
        place = hdu.fileinfo()
        self._offset, self._dtype = place["datLoc"], np.dtype(_DTYPES[self.cards["BITPIX"]])
        tiled, stream = isinstance(hdu, fits.CompImageHDU), place["file"].compression
        self._gzipped = stream == "gzip" and not tiled
        self._stored: Stored | None = None  # of a compressed image, once it is read in parts
        if not (tiled or stream):
            self._stored = RawArray(path, self._offset, self.shape, self._dtype, pin)
        elif not stream:
            require_size(path, self._offset + place["datSpan"])
        require_plausible(path, self.shape, self._dtype)

    @property
    def bunit(self) -> str:
        """Not `unit`, by which an astropy Quantity is known."""
        return str(self.cards.get("BUNIT") or "").strip()

    def in_unit(self, ours: str, name: str, usual: str = "") -> "Image":
        """The image converted from its BUNIT, or from the `usual` unit if it has none."""
        times = factor(self.bunit or usual, ours, f"{self.path}: BUNIT of {name}")
        converted = copy.copy(self)
        converted._scale, converted._zero = times * self._scale, times * self._zero
        return converted

    def __getitem__(self, key: Key) -> np.ndarray:
        return self._scaled(key, np.float32)

    def read(
        self, axis: int = 0, span: slice = slice(None), dtype: type = np.float32
    ) -> np.ndarray:
        """A span along one axis, scaled, with NaN for BLANK."""
        return self._scaled((slice(None),) * axis + (span,), dtype)

    def _scaled(self, key: Key, dtype: type) -> np.ndarray:
        stored = (source := self._stored or self._unpacked(key))[key]
        with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is flagged later
            values: np.ndarray = stored.astype(dtype, copy=not isinstance(source, RawArray))
            if (self._scale, self._zero) != (1, 0):
                values *= self._scale
                values += self._zero
        if self._dtype.kind != "f" and (blank := real(self.cards, "BLANK")) is not None:
            values[stored == blank] = np.nan
        return values

    def _unpacked(self, key: Key) -> Stored:
        with _OPENING:
            stored = self._stored or (
                self._gunzipped() if self._gzipped else _Tiles(self.path, self._offset)
            )
            # A scan of thousands of slits, each read whole, must not keep as many files open.
            if any(span != slice(None) for span in key):
                self._stored = stored
            return stored

    def _gunzipped(self) -> RawArray:
        """A stream has no random access, so it is unpacked into a file that has no name."""
        with _named(self.path), gzip.open(self.path) as stream, TemporaryFile() as file:
            shutil.copyfileobj(stream, file, 2**20)
            file.flush()
            return RawArray(self.path, self._offset, self.shape, self._dtype, Pin(file.fileno()))


class _Tiles:
    """A compressed image, of which astropy unpacks only the tiles that are asked for."""

    def __init__(self, path: Path, offset: int) -> None:
        with ExitStack() as stack, _quietly(), _named(path):
            hdus = stack.enter_context(_open(stack.enter_context(_watched(path))))
            self._section = next(h for h in hdus if h.fileinfo()["datLoc"] == offset).section
            weakref.finalize(self, stack.pop_all().close)
        self.shape, self._path = self._section.shape, path
        self._turn = threading.Lock()  # all threads share one position in the file

    def __getitem__(self, key: Key) -> np.ndarray:
        with self._turn:
            try:
                return self._section[key]
            except Exception as error:  # each codec has errors of its own
                raise InputError(f"{self._path}: cannot be unpacked: {error}") from error


def first_image(path: Path) -> Image:
    with opened(path) as hdus:
        for hdu in hdus:
            if hdu.is_image and hdu.shape:
                return Image(path, hdu)
    raise InputError(f"{path}: holds no image")


def images_in(path: Path, hdus: fits.HDUList) -> dict[str, Image]:
    """The images of an open file by name, or by number if they have none. They pin its content."""
    pin = Pin(path)
    return {
        hdu.name or str(index): Image(path, hdu, pin)
        for index, hdu in enumerate(hdus)
        if hdu.is_image and hdu.shape
    }


def named_image(path: Path, name: str) -> Image | None:
    with opened(path) as hdus:
        found = name in hdus and hdus[name].is_image and hdus[name].shape
        return Image(path, hdus[name]) if found else None


class Writer:
    """Lays out the images of a new file, and fills them box by box in any order."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor, self._end = file.fileno(), 0
        self._images: dict[str, tuple[int, tuple[int, ...], np.dtype]] = {}

    def add(self, name: str, shape: Sequence[int], dtype: Any, cards: Cards) -> None:
        """Append an image. The first is the primary HDU, which may have the shape ()."""
        dtype = np.dtype(dtype).newbyteorder(">")
        bits = next(bits for bits, kind in _DTYPES.items() if kind == dtype)
        axes = {f"NAXIS{axis}": length for axis, length in enumerate(shape[::-1], 1)}
        layout: NewCards = {"BITPIX": bits, "NAXIS": len(shape), **axes}
        if self._end:
            layout = {"XTENSION": "IMAGE", **layout, "PCOUNT": 0, "GCOUNT": 1, "EXTNAME": name}
        else:
            layout = {"SIMPLE": True, **layout, "EXTEND": True}
        text = (
            "".join(_card(key, value) for key, value in {**layout, **cards, **layout}.items())
            + "END"
        )
        header = text.ljust(math.ceil(len(text) / BLOCK) * BLOCK).encode("ascii")
        self._write_at(self._end, header)
        self._images[name] = self._end + len(header), tuple(shape), dtype
        size = math.prod(shape) * dtype.itemsize if shape else 0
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


@lru_cache(maxsize=1024, typed=True)  # every map of a file has the same ones
def _card(key: str, value: Any) -> str:
    """Headers hold printable ASCII only."""
    if isinstance(value, str):
        value = re.sub("[^ -~]", lambda found: found[0].encode("unicode_escape").decode(), value)
    return str(fits.Card(key, value).image)
