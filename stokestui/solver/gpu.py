"""The solver on an NVIDIA GPU, with one thread for each pixel.

Each Python thread has a stream of its own, so one tile's copies overlap another's fit.
"""

import math
import threading
from typing import Any

import numpy as np
from numba import cuda, float32

from stokestui.atmospheres.milne.physics import FIELDS
from stokestui.kernels.compiling import cached, inline, renamed_for_cache
from stokestui.kernels.probe import allow_small_launches
from stokestui.solver.algebra import COLUMNS
from stokestui.solver.iteration import NEXT, ROWS, SCRATCH, Problem, iterate
from stokestui.solver.optics import Optics

BLOCK = 128  # threads
MOST_RING = 2**26  # floats of scratch space for one stream; fewer threads then take more pixels


@inline
def _fit(
    problem: Problem,
    optics: Optics | None,
    stokes: Any,
    start: Any,
    ring: Any,
    solution: Any,
    state: Any,
    normal: Any,
    scratch: Any,
) -> None:
    """One pixel, of arrays whose pixel axis has been taken away."""
    state[:], normal[:], scratch[:] = 0, 0, 0
    for i in range(FIELDS):
        state[NEXT + i] = start[i]
    fresh = True
    while not iterate(problem, optics, stokes, ring, normal, scratch, state, fresh):
        fresh = False
    for i in range(ROWS):
        solution[i] = state[i]


def _kernel(with_optics: bool) -> Any:
    def solve(
        problem: Problem, optics: Any, stokes: Any, start: Any, rings: Any, solution: Any
    ) -> None:
        state, normal = (
            cuda.local.array(ROWS, float32),
            cuda.local.array((COLUMNS, COLUMNS), float32),
        )
        scratch, thread = cuda.local.array((SCRATCH, COLUMNS), float32), cuda.grid(1)
        for pixel in range(thread, start.shape[1], cuda.gridsize(1)):
            own = stokes[:, :, pixel], start[:, pixel], rings[:, :, :, thread], solution[:, pixel]
            if with_optics:
                _fit(problem, optics, own[0], own[1], own[2], own[3], state, normal, scratch)
            else:
                _fit(problem, None, own[0], own[1], own[2], own[3], state, normal, scratch)

    solve.__qualname__ += f"_{with_optics}"
    return cached(cuda.jit(renamed_for_cache(solve)))


KERNELS = {with_optics: _kernel(with_optics) for with_optics in (False, True)}


class _Stream(threading.local):
    """Allocating waits for the whole GPU, so a thread keeps its buffers."""

    def __init__(self) -> None:
        self.stream, self._buffers = cuda.stream(), dict[str, tuple[np.ndarray, Any]]()
        self._constants: dict[int, tuple[np.ndarray, Any]] = {}

    def buffer(self, name: str, shape: tuple[int, ...], pinned: bool = True) -> tuple[Any, Any]:
        """Page-locked memory on the host, and its twin on the GPU."""
        size = math.prod(shape)
        if name not in self._buffers or self._buffers[name][1].size < size:
            host = cuda.pinned_array(size if pinned else 1, np.float32)
            self._buffers[name] = host, cuda.device_array(size, np.float32, stream=self.stream)
        host, device = self._buffers[name]
        return host[:size].reshape(shape) if pinned else None, device[:size].reshape(shape)

    def sent(self, name: str, values: np.ndarray) -> Any:
        host, device = self.buffer(name, values.shape)
        host[...] = values
        device.copy_to_device(host, stream=self.stream)
        return device

    def constant(self, part: Any) -> Any:
        """A named tuple with its arrays on the GPU, each sent once."""
        if isinstance(part, tuple):
            return type(part)(*map(self.constant, part))
        if not isinstance(part, np.ndarray):
            return part
        if id(part) not in self._constants:  # the array is kept, so that its id stays its own
            self._constants[id(part)] = part, cuda.to_device(part, stream=self.stream)
        return self._constants[id(part)][1]


class Solver:
    """Called like `cpu.solve`."""

    def __init__(self) -> None:
        self._own = _Stream()
        allow_small_launches()

    def __call__(
        self, problem: Problem, optics: Optics | None, stokes: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        own, pixels, ring = self._own, start.shape[1], optics.ring_size() if optics else 1
        blocks = min(math.ceil(pixels / BLOCK), max(MOST_RING // (4 * COLUMNS * ring * BLOCK), 1))
        _, rings = own.buffer("rings", (ring, COLUMNS, 4, blocks * BLOCK), pinned=False)
        host, solution = own.buffer("solution", (ROWS, pixels))
        given = own.sent("stokes", stokes.swapaxes(0, 1)), own.sent("start", start)
        launch = KERNELS[optics is not None][blocks, BLOCK, own.stream]
        launch(own.constant(problem), own.constant(optics or 0), *given, rings, solution)
        solution.copy_to_host(host, stream=own.stream)
        own.stream.synchronize()
        return np.array(host)
