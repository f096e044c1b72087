"""The solver on 16 pixels at a time. A lane that finishes takes the next pixel."""

from typing import Any

import numpy as np

from stokestui.atmospheres.milne.physics import FIELDS
from stokestui.kernels.compiling import inline, kernel
from stokestui.kernels.lanes import (
    WIDTH,
    as_lanes,
    full,
    lane,
    refilled,
    room_for,
    scalars,
    zeros,
)
from stokestui.solver.algebra import COLUMNS
from stokestui.solver.iteration import NEXT, ROWS, SCRATCH, Problem, iterate
from stokestui.solver.optics import Optics


def solve(
    problem: Problem, optics: Optics | None, stokes: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The solution (row, pixel) of spectra (4, wavelength, pixel), from a start (field, pixel)."""
    solution, ring = (
        np.empty((ROWS, start.shape[1]), np.float32),
        optics.ring_size() if optics else 0,
    )
    rooms = room_for(stokes.shape[1], 4), room_for(ring, COLUMNS, 4)
    _solve(problem, optics, stokes, start, rooms, ring, solution)
    return solution


@kernel
def _solve(
    problem: Problem,
    optics: Optics | None,
    stokes: np.ndarray,
    start: np.ndarray,
    rooms: tuple[np.ndarray, np.ndarray],
    ring_size: int,
    solution: np.ndarray,
) -> None:
    observed = as_lanes(rooms[0], (stokes.shape[1], 4))
    ring = as_lanes(rooms[1], (ring_size, COLUMNS, 4))
    state, normal, scratch = zeros((ROWS,)), zeros((COLUMNS, COLUMNS)), zeros((SCRATCH, COLUMNS))
    pixel_in, started = np.full(WIDTH, -1), zeros((1,))
    finished, taken, unfinished = full(0) == 0, 0, start.shape[1]

    while True:
        first = taken
        for k in range(WIDTH):
            scalars(started)[0, k] = 0
            if not lane(finished, k):
                continue
            if pixel_in[k] >= 0:
                for i in range(ROWS):
                    solution[i, np.uint64(pixel_in[k])] = scalars(state)[i, k]
                pixel_in[k] = -1
                unfinished -= 1
            if taken < start.shape[1]:
                pixel_in[k], scalars(started)[0, k] = taken, 1
                taken += 1
        if unfinished == 0:
            return
        if taken > first:
            _refill(started[0] > 0, stokes, start, first, observed, state)
        finished = iterate(problem, optics, observed, ring, normal, scratch, state, finished)


@inline
def _refill(
    chosen: Any, stokes: np.ndarray, start: np.ndarray, first: int, observed: Any, state: Any
) -> None:
    for s in range(4):
        for w in range(len(observed)):
            observed[w, s] = refilled(observed[w, s], chosen, stokes[s, w], first)
    for i in range(FIELDS):
        state[NEXT + i] = refilled(state[NEXT + i], chosen, start[i], first)
