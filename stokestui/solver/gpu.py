"""The solver on an NVIDIA GPU, with one thread for each pixel.

Each Python thread has a stream of its own, so one tile's copies overlap another's fit.
"""

import math
import threading
from functools import cache
from typing import Any

import numpy as np
from numba import cuda, float32

from stokestui.kernels.compiling import cached, inline, renamed_for_cache
from stokestui.kernels.probe import allow_small_launches
from stokestui.solver.iteration import Memory, Problem, iterate, outcome, scratch_rows
from stokestui.solver.optics import Optics
from stokestui.solver.physics import work_shape
from stokestui.solver.solution import BLOCKS, length_for
from stokestui.solver.stokes import Reals

BLOCK = 128  # threads
MOST_SCRATCH = 2**27  # floats for one stream; fewer threads then take more pixels


@inline
def _fit(
    problem: Problem, optics: Optics | None, memory: Memory, start: Reals, solution: Reals
) -> None:
    """One pixel, of arrays whose pixel axis has been taken away."""
    memory.state[:], memory.prior[:], memory.normal[:], memory.scratch[:] = 0, 0, 0, 0
    width = len(memory.normal)
    for i in range(width):
        memory.state[BLOCKS + width + i] = start[i]
    for i in range(len(start) - width):
        memory.prior[i] = start[width + i]
    fresh = True
    while not iterate(problem, optics, memory, fresh):
        fresh = False
    for i in range(len(solution)):
        solution[i] = outcome(memory, i)


@cache
def kernel_for(physics: type, width: int, with_optics: bool) -> Any:
    length, spare, prior_length = length_for(width), scratch_rows(width), 2 * width

    def solve(
        problem: Problem,
        optics: Any,
        stokes: Reals,
        start: Reals,
        rings: Reals,
        works: Reals,
        solution: Reals,
    ) -> None:
        prior, state = cuda.local.array(prior_length, float32), cuda.local.array(length, float32)
        normal = cuda.local.array((width, width), float32)
        scratch, thread = cuda.local.array((spare, width), float32), cuda.grid(1)
        for pixel in range(thread, start.shape[1], cuda.gridsize(1)):
            own = rings[:, :, :, thread], works[:, :, thread]
            memory = Memory(stokes[:, :, pixel], prior, state, normal, scratch, *own)
            if with_optics:
                _fit(problem, optics, memory, start[:, pixel], solution[:, pixel])
            else:
                _fit(problem, None, memory, start[:, pixel], solution[:, pixel])

    solve.__qualname__ += f"_{with_optics}"
    return cached(cuda.jit(renamed_for_cache(solve, physics)))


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
        if hasattr(part, "_fields"):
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
        self,
        problem: Problem,
        optics: Optics | None,
        stokes: np.ndarray,
        start: np.ndarray,
        length: int,
    ) -> np.ndarray:
        own, pixels, ring = self._own, start.shape[1], optics.ring_size() if optics else 1
        width, work = len(problem.free) + 1, work_shape(problem.physics)
        each = 4 * width * ring + math.prod(work)
        blocks = min(math.ceil(pixels / BLOCK), max(MOST_SCRATCH // (each * BLOCK), 1))
        _, rings = own.buffer("rings", (ring, width, 4, blocks * BLOCK), pinned=False)
        _, works = own.buffer("works", (*work, blocks * BLOCK), pinned=False)
        host, solution = own.buffer("solution", (length, pixels))
        given = own.sent("stokes", stokes.swapaxes(0, 1)), own.sent("start", start)
        kernel = kernel_for(problem.physics.__class__, width, optics is not None)
        launch = kernel[blocks, BLOCK, own.stream]
        launch(own.constant(problem), own.constant(optics or 0), *given, rings, works, solution)
        solution.copy_to_host(host, stream=own.stream)
        own.stream.synchronize()
        return np.array(host)
