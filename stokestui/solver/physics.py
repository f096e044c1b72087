"""What the solver asks of an atmosphere's physics.

The physics is a named tuple of float32 constants, such as the wavelengths. Where its class has a
method with the name of a function here, kernels compile that in its place. Methods are plain
arithmetic with no branch on a value, so that they run on lanes and on a GPU.
"""

from typing import Any

import numpy as np

from stokestui.kernels.compiling import inline, overridable
from stokestui.solver.stokes import OWN, Real, Reals, Stokes

Physics = Any


@overridable
def emergent(
    physics: Physics, at: Any, index: int | np.ndarray, gain: Stokes
) -> tuple[Stokes, Any]:
    """The spectrum at one wavelength, and its derivatives by each parameter but the filling
    factor, all times `gain`. They are a tuple, or an array (parameter, 4). `at` is `prepared`.

    With NumPy, `index` is an array of all the wavelengths.
    """
    raise NotImplementedError


@overridable
def line_width(physics: Physics, rows: Reals) -> Real:
    """In Å. A step moves no component of a line by more."""
    raise NotImplementedError


@overridable
def work_shape(physics: Physics) -> tuple[int, int]:
    """Of the memory that each pixel needs for itself."""
    return 1, 1


@overridable
def prepared(physics: Physics, rows: Reals, work: Reals) -> Any:
    """What all wavelengths of one evaluation share."""
    return rows


@overridable
def blur_of(physics: Physics, rows: Reals) -> Any:
    """An `optics.Blur`, if a parameter smears the spectrum."""
    return None


@overridable
def field_free(physics: Physics, at: Any, index: int) -> tuple[Real, Any]:
    """I of the same atmosphere with no field, and its derivatives from the velocity on.

    Only a `filling_factor` needs it.
    """
    return 0, (0,)


@overridable
def limit_own(physics: Physics, rows: Reals, bounds: Any, low: Reals, high: Reals) -> None:
    """Narrow the box in which a step of the atmosphere's own parameters must stay."""


@overridable
def advance_own(physics: Physics, rows: Reals, step: Reals, bounds: Any, moved: Reals) -> None:
    """Fill in the own rows that a step leads to. A curved path can save evaluations."""
    for i in range(OWN, len(rows) - 2):
        moved[i + 1] = within(rows[i + 1] + step[i], bounds, i)


@inline
def within(value: Real, bounds: Any, index: int) -> Real:
    return min(max(value, bounds[0, index]), bounds[1, index])


@inline
def limit(index: int, value: Real, reach: Real, bounds: Any, low: Reals, high: Reals) -> None:
    """Keep one parameter's step within its bounds and its reach."""
    low[index] = max(bounds[0, index] - value, -reach)
    high[index] = min(bounds[1, index] - value, reach)
