"""The solver on an NVIDIA GPU. A thread fits one pixel, and then takes the next."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cuda, float32, int32

from stokestui.kernels.compiling import cached, inline, renamed_for_cache
from stokestui.kernels.probe import allow_small_launches
from stokestui.kernels.streams import Stream, borrowed_stream
from stokestui.kernels.warps import WARP, own_array
from stokestui.solver import cpu
from stokestui.solver.iteration import Memory, Problem, iterate, outcome, scratch_rows
from stokestui.solver.optics import Optics
from stokestui.solver.physics import work_shape
from stokestui.solver.solution import BLOCKS, length_for
from stokestui.solver.stokes import Reals

PIXELS_A_THREAD = 2  # so that a warp does not only wait for its slowest pixel
MOST_SCRATCH = 2**26  # floats for one stream; fewer threads then take more pixels
FEW, FEW_SHARE = 512, 0.1  # pixels, and of the frame, that one core fits sooner than a GPU


@inline
def _begin(memory: Memory, start: Reals) -> None:
    memory.state[:], memory.prior[:], memory.normal[:], memory.scratch[:] = 0, 0, 0, 0
    width = len(memory.normal)
    for i in range(width):
        memory.state[BLOCKS + width + i] = start[i]
    for i in range(len(start) - width):
        memory.prior[i] = start[width + i]


@cache
def kernel_for(physics: type, width: int, work_row: int, with_optics: bool) -> Any:
    """A block is one warp, so that it waits for no other. `work_row` ends the `work_shape`."""
    length, spare, prior_length = length_for(width), scratch_rows(width), 2 * width

    def solve(
        problem: Problem,
        optics: Any,
        stokes: Reals,
        start: Reals,
        rooms: Reals,
        ring_size: int,
        taken: Reals,
        solution: Reals,
    ) -> None:
        prior, state = cuda.local.array(prior_length, float32), cuda.local.array(length, float32)
        normal = cuda.local.array((width, width), float32)
        scratch = cuda.local.array((spare, width), float32)
        room, work_rows = (
            rooms[cuda.blockIdx.x, :, cuda.threadIdx.x],
            work_shape(problem.physics)[0],
        )
        work = own_array(room, (work_rows, work_row))
        ring = own_array(room[work_rows * work_row :], (ring_size, width, 4))
        pixel, fresh = cuda.grid(1), True
        # The threads meet before each evaluation, or those that begin anew would run out of step.
        while cuda.syncthreads_or(int32(pixel < start.shape[1])):
            if pixel >= start.shape[1]:
                continue
            memory = Memory(stokes[:, :, pixel].T, prior, state, normal, scratch, ring, work)
            if fresh:
                _begin(memory, start[:, pixel])
            if with_optics:
                fresh = iterate(problem, optics, memory, fresh)
            else:
                fresh = iterate(problem, None, memory, fresh)
            if fresh:
                for i in range(len(solution)):
                    solution[i, pixel] = outcome(memory, i)
                pixel = cuda.gridsize(1) + cuda.atomic.add(taken, 0, 1)

    solve.__qualname__ += f"_{width}_{work_row}_{with_optics}"
    return cached(cuda.jit(renamed_for_cache(solve, physics)))


class Solver:
    """Called like `cpu.solve`, for the tiles of a frame of so many pixels.

    A single thread of a GPU is slow, so the second tries of a few pixels stay on the CPU.
    """

    def __init__(self, frame_pixels: int) -> None:
        self.few = min(FEW, FEW_SHARE * frame_pixels)
        self._constants: dict[int, tuple[np.ndarray, Any]] = {}
        allow_small_launches()

    def __call__(
        self,
        problem: Problem,
        optics: Optics | None,
        stokes: np.ndarray,
        start: np.ndarray,
        length: int,
    ) -> np.ndarray:
        if start.shape[1] < self.few:
            return cpu.solve(problem, optics, stokes, start, length)
        with borrowed_stream() as stream:
            run, solution = self.staged(stream, problem, optics, stokes, start, length)
            run()
            return stream.fetched("solution", solution)

    def staged(
        self,
        stream: Stream,
        problem: Problem,
        optics: Optics | None,
        stokes: np.ndarray,
        start: np.ndarray,
        length: int,
    ) -> tuple[Callable[[], None], Any]:
        """Send a tile. Returns what fits it, and the array on the GPU that this fills."""
        pixels, ring_size = start.shape[1], optics.ring_size() if optics else 1
        width, work = len(problem.free) + 1, work_shape(problem.physics)
        each = math.prod(work) + ring_size * width * 4
        wanted, most = math.ceil(pixels / (WARP * PIXELS_A_THREAD)), MOST_SCRATCH // (each * WARP)
        blocks = min(wanted, max(most, 1))
        arguments = (
            self._constant(problem),
            self._constant(optics or 0),
            stream.sent("stokes", stokes),
            stream.sent("start", start),
            stream.array("rooms", (blocks, each, WARP)),
            ring_size,
            stream.sent("taken", np.zeros(1, np.int32)),
            solution := stream.array("solution", (length, pixels)),
        )
        kernel = kernel_for(problem.physics.__class__, width, work[1], optics is not None)

        def run() -> None:
            kernel[blocks, WARP, stream.handle](*arguments)
            # A copy that was queued behind the kernel would hold up those of other streams.
            stream.wait()

        return run, solution

    def _constant(self, part: Any) -> Any:
        """A named tuple with its arrays on the GPU, each sent once."""
        if hasattr(part, "_fields"):
            return type(part)(*map(self._constant, part))
        if not isinstance(part, np.ndarray):
            return part
        if id(part) not in self._constants:  # the array is kept, so that its id stays its own
            self._constants.setdefault(id(part), (part, cuda.to_device(part)))
        return self._constants[id(part)][1]
