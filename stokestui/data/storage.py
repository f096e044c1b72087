"""Arrays that stay in their files, and that any thread may read a slab of."""

import math
import os
import weakref
from itertools import product
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.memory import room

Key = tuple[slice, ...]  # for the leading axes; the others are taken whole
MAX_PACKING = 2000  # gzip packs a constant image about 1,000-fold, and spectra pack under 10-fold
ALWAYS_PLAUSIBLE = 2**30  # bytes


class Stored(Protocol):
    """What a FITS image, an HDF5 dataset and a NumPy array have in common."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Key, /) -> np.ndarray: ...


class Pin:
    """Keeps a file's present content readable, even once another file has taken its name."""

    def __init__(self, file: Path | int) -> None:
        self.descriptor = os.dup(file) if isinstance(file, int) else os.open(file, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


def require_size(path: Path, size: int, pin: Pin | None = None) -> None:
    if (found := os.stat(pin.descriptor if pin else path).st_size) < size:
        raise InputError(f"{path}: is truncated: {found:,} of at least {size:,} bytes")


def require_plausible(path: Path, shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Of an array that may be compressed, so that its file's size does not prove its shape."""
    size = math.prod(length or 1 for length in shape) * dtype.itemsize
    if size > ALWAYS_PLAUSIBLE and size > MAX_PACKING * (found := path.stat().st_size):
        raise InputError(
            f"{path}: claims the shape {shape}, which its {found:,} bytes cannot hold; it is"
            " damaged or truncated"
        )


def lies_elsewhere(dataset: Any, file: Any) -> bool:
    """Of an HDF5 dataset. It could be any file of the reader's, whose changes would go unseen."""
    return bool(dataset.file != file or dataset.external or dataset.is_virtual)


def require_memory(path: Path, size: int) -> None:
    """Of a file that is held in memory whole."""
    if size > room().size:
        raise InputError(
            f"{path}: unpacks to {size:,} bytes, more than the memory; save it as .npy or FITS"
        )


class RawArray:
    """Values in C order from a byte offset. Unlike a memory map, it leaves no pages resident."""

    def __init__(
        self,
        path: Path,
        offset: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        pin: Pin | None = None,
    ) -> None:
        require_size(path, offset + math.prod(shape) * dtype.itemsize, pin)
        self.shape, self._dtype = shape, dtype
        self._path, self._offset, self._pin = path, offset, pin

    def __getitem__(self, key: Key) -> np.ndarray:
        # astropy's `section` holds the GIL for longer than the solver needs for the same pixels.
        if (key[-1].step or 1) > 1 and len(key) < len(self.shape):  # read only the chosen lines
            key = (*key, slice(None))
        *outer, kept = (range(length)[span] for length, span in zip(self.shape, key, strict=False))
        strides = [
            math.prod(self.shape[axis + 1 :]) * self._dtype.itemsize for axis in range(len(key))
        ]
        shape = *map(len, outer), kept.stop - kept.start, *self.shape[len(key) :]
        stored = np.empty(shape, self._dtype)
        pin, first = self._pin or Pin(self._path), self._offset + kept.start * strides[-1]
        steps = ([i * stride for i in axis] for axis, stride in zip(outer, strides, strict=False))
        runs = stored.reshape(math.prod(shape[: len(outer)]), -1)
        for run, step in zip(runs, product(*steps), strict=True):
            if os.preadv(pin.descriptor, [run.data], first + sum(step)) < run.nbytes:
                raise InputError(f"{self._path}: was truncated while it was being read")
        # In place, because fresh memory costs ten times what the swapping does.
        native = stored.view(self._dtype.newbyteorder("="))
        np.copyto(native.ravel(), stored.ravel())
        return native[(slice(None),) * len(outer) + (np.s_[:: kept.step],)]
