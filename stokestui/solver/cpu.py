"""The solver on 16 pixels at a time. A lane that finishes takes the next pixel."""

from collections.abc import Callable
from functools import cache

import numpy as np

from stokestui.kernels.compiling import inline, kernel
from stokestui.kernels.lanes import WIDTH, as_lanes, full, lane, refilled, room_for, scalars, zeros
from stokestui.solver.iteration import Memory, Problem, iterate, outcome, scratch_rows
from stokestui.solver.optics import Optics
from stokestui.solver.physics import work_shape
from stokestui.solver.solution import BLOCKS, length_for
from stokestui.solver.stokes import Real


def solve(
    problem: Problem, optics: Optics | None, stokes: np.ndarray, start: np.ndarray, length: int
) -> np.ndarray:
    """The solution (row, pixel) of spectra (4, wavelength, pixel).

    `start` is (row, pixel): an atmosphere, which the two blocks of a prior may follow. The
    solution is the first `length` rows of each pixel's `outcome`.
    """
    width, ring = len(problem.free) + 1, optics.ring_size() if optics else 0
    solution = np.empty((length, start.shape[1]), np.float32)
    rooms = (
        room_for(stokes.shape[1], 4),
        room_for(ring, width, 4),
        room_for(*work_shape(problem.physics)),
    )
    given = problem, optics, stokes, start, rooms, ring, np.full(WIDTH, -1)
    _kernel(problem.physics.__class__)(*given, solution)
    return solution


@cache
def _kernel(physics: type) -> Callable[..., None]:
    def solve(
        problem: Problem,
        optics: Optics | None,
        stokes: np.ndarray,
        start: np.ndarray,
        rooms: tuple[np.ndarray, ...],
        ring_size: int,
        pixel_in: np.ndarray,  # by lane, or −1
        solution: np.ndarray,
    ) -> None:
        width = len(problem.free) + 1
        length = length_for(width)
        memory = Memory(
            observed=as_lanes(rooms[0], (stokes.shape[1], 4)),
            prior=zeros((2 * width,)),
            state=zeros((length,)),
            normal=zeros((width, width)),
            scratch=zeros((scratch_rows(width), width)),
            ring=as_lanes(rooms[1], (ring_size, width, 4)),
            work=as_lanes(rooms[2], work_shape(problem.physics)),
        )
        started = zeros((1,))
        finished, taken, unfinished = full(0) == 0, 0, start.shape[1]
        while True:
            first = taken
            for k in range(WIDTH):
                scalars(started)[0, k] = 0
                if not lane(finished, k):
                    continue
                if pixel_in[k] >= 0:
                    for i in range(length):
                        solution[i, np.uint64(pixel_in[k])] = scalars(memory.state)[i, k]
                    for i in range(length, len(solution)):
                        solution[i, np.uint64(pixel_in[k])] = lane(outcome(memory, i), k)
                    pixel_in[k] = -1
                    unfinished -= 1
                if taken < start.shape[1]:
                    pixel_in[k], scalars(started)[0, k] = taken, 1
                    taken += 1
            if unfinished == 0:
                return
            if taken > first:
                _refill(started[0] > 0, stokes, start, first, memory)
            finished = iterate(problem, optics, memory, finished)

    return kernel(solve, physics, allocates=False)


@inline
def _refill(
    chosen: Real, stokes: np.ndarray, start: np.ndarray, first: int, memory: Memory
) -> None:
    observed, prior, width = memory.observed, memory.prior, len(memory.normal)
    trial = memory.state[BLOCKS + width :]
    for s in range(4):
        for w in range(len(observed)):
            observed[w, s] = refilled(observed[w, s], chosen, stokes[s, w], first)
    for i in range(width):
        trial[i] = refilled(trial[i], chosen, start[i], first)
    for i in range(len(start) - width):
        prior[i] = refilled(prior[i], chosen, start[width + i], first)
