"""Two atmospheres side by side in a pixel, which differ only in their field and their flow.

After the rows of the first come the second's B, cos γ, φ in radians and velocity, and its share.
"""

from typing import Any, NamedTuple

import numpy as np

from stokestui.kernels.functions import sin_cos
from stokestui.solver import physics as inner
from stokestui.solver.physics import Physics, limit, within
from stokestui.solver.stokes import (
    HALF,
    ONE,
    OWN,
    QUARTER,
    TWO,
    Real,
    Reals,
    Stokes,
    mixed,
    put,
    stokes_in,
    times,
)

ADDED = OWN + 1  # parameters
FIELD_REACH, FLOW_REACH = np.float32(400), np.float32(1.5)  # G and km/s, in one step


class Both(NamedTuple):
    first: Any
    second: Any
    share: Real
    jacobian: Reals


class PairPhysics(NamedTuple):
    physics: Physics
    own: int  # how many parameters that has, without the filling factor

    def work_shape(self) -> tuple[int, int]:
        """That of each component, the derivatives, and last the rows of the second."""
        rows, columns = inner.work_shape(self.physics)
        return 2 * rows + self.own + ADDED + 1, max(columns, self.own + ADDED + 2)

    def prepared(self, rows: Reals, work: Reals) -> Both:
        size, added, other = inner.work_shape(self.physics)[0], rows[self.own + 1 :], work[-1]
        for i in range(len(rows)):
            other[i] = rows[i]
        other[3], other[2] = sin_cos(TWO * added[2])
        other[0], other[1], other[4] = added[0], added[1], added[3]
        first = inner.prepared(self.physics, rows, work[:size])
        second = inner.prepared(self.physics, other, work[size : 2 * size])
        return Both(first, second, added[OWN], work[2 * size : -1, :4])

    def emergent(self, at: Both, index: int, gain: Stokes) -> tuple[Stokes, Reals]:
        jacobian, rest = at.jacobian, ONE - at.share
        first, slopes = inner.emergent(self.physics, at.first, index, gain)
        for i in range(self.own):
            put(jacobian[i], times(rest, stokes_in(slopes[i])))
        second, slopes = inner.emergent(self.physics, at.second, index, gain)
        for i in range(OWN):
            put(jacobian[self.own + i], times(at.share, stokes_in(slopes[i])))
        for i in range(OWN, self.own):
            put(jacobian[i], mixed(ONE, stokes_in(jacobian[i]), at.share, stokes_in(slopes[i])))
        gap = mixed(ONE, second, -ONE, first)
        put(jacobian[-1], gap)
        return mixed(ONE, first, at.share, gap), jacobian

    def blur_of(self, rows: Reals) -> Any:
        return inner.blur_of(self.physics, rows)

    def line_width(self, rows: Reals) -> Real:
        return inner.line_width(self.physics, rows)

    def limit_own(self, rows: Reals, bounds: np.ndarray, low: Reals, high: Reals) -> None:
        inner.limit_own(self.physics, rows, bounds, low, high)
        for i, reach in enumerate((FIELD_REACH, HALF, HALF, FLOW_REACH, QUARTER), self.own):
            limit(i, rows[i + 1], reach, bounds, low, high)

    def advance_own(self, rows: Reals, step: Reals, bounds: np.ndarray, moved: Reals) -> None:
        inner.advance_own(self.physics, rows, step, bounds, moved)
        for i in range(self.own, self.own + ADDED):
            moved[i + 1] = within(rows[i + 1] + step[i], bounds, i)
