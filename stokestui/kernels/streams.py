"""CUDA streams that Python threads borrow, so that one tile's copies overlap another's fit."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from queue import LifoQueue
from typing import Any

import numpy as np
from numba import cuda

MOST_STREAMS = 16  # which bounds the memory, however many cores there are


class _Buffer:
    """Memory that only grows, since allocating is slow and waits for the whole GPU."""

    def __init__(self, allocate: Callable[..., Any]) -> None:
        self._allocate = allocate
        self._whole: Any = None
        self._view: Any = None

    def shaped(self, shape: tuple[int, ...], dtype: Any) -> Any:
        if self._view is None or self._view.shape != shape:
            if self._whole is None or self._whole.size < math.prod(shape):
                self._whole = self._allocate(math.prod(shape), dtype)
            self._view = self._whole[: math.prod(shape)].reshape(shape)
        return self._view


class Stream:
    """Each name has an array on the GPU and a page-locked twin on the host, of one type."""

    def __init__(self) -> None:
        self.handle = cuda.stream()
        self._device: dict[str, _Buffer] = {}
        self._host: dict[str, _Buffer] = {}

    def array(self, name: str, shape: tuple[int, ...], dtype: Any = np.float32) -> Any:
        allocate = partial(cuda.device_array, stream=self.handle)
        return self._device.setdefault(name, _Buffer(allocate)).shaped(shape, dtype)

    def _twin(self, name: str, like: Any) -> np.ndarray:
        twin = self._host.setdefault(name, _Buffer(cuda.pinned_array))
        return twin.shaped(like.shape, like.dtype)

    def sent(self, name: str, values: np.ndarray) -> Any:
        twin, array = self._twin(name, values), self.array(name, values.shape, values.dtype)
        twin[...] = values
        array.copy_to_device(twin, stream=self.handle)
        return array

    def fetched(self, name: str, array: Any) -> np.ndarray:
        array.copy_to_host(twin := self._twin(name, array), stream=self.handle)
        self.wait()
        return np.array(twin)

    def wait(self) -> None:
        self.handle.synchronize()


_idle: LifoQueue[Stream | None] = LifoQueue()
for _ in range(MOST_STREAMS):
    _idle.put(None)  # made when it is first needed


@contextmanager
def borrowed_stream() -> Iterator[Stream]:
    stream = _idle.get()
    try:
        yield (stream := stream or Stream())
    finally:
        _idle.put(stream)
