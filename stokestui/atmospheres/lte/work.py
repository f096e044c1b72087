"""The memory in which one column of atmosphere is worked out: a row of values for each depth."""

from itertools import accumulate
from typing import NamedTuple

from stokestui.atmospheres.lte.medium import Medium
from stokestui.atmospheres.profiles import Absorption
from stokestui.kernels.compiling import inline
from stokestui.solver.stokes import Real, Reals

# The quantities of the atmosphere, in the forms by which the spectra are differentiated.
B, COS_GAMMA, PHI, VLOS, LN_T, VMIC, LN_P = range(QUANTITIES := 7)
COS_2PHI, SIN_2PHI, PRESSURE_BY_T, PRESSURE_BY_P = range(QUANTITIES, QUANTITIES + 4)

# Where each part of a row starts. After these come the bands and the lines.
_SIZES = PRESSURE_BY_P + 1, 7, 5 * QUANTITIES, 16, 4, 4 * QUANTITIES
OPACITY, CHANGES, TRANSMISSION, EXCESS, RESPONSE, BANDS = accumulate(_SIZES)


class Continuum(NamedTuple):
    """Of one band. Opacities are optical thicknesses of a step, along the line of sight."""

    opacity: Real
    by_t: Real  # of the opacity, by ln T
    by_p: Real
    source: Real
    source_by_t: Real
    slope: Real  # of the source function, for each step
    upper: Real  # the parts of its rise across the cell below
    lower: Real


class Layer(NamedTuple):
    """Of one line. The first six are those of a Milne-Eddington slab."""

    b: Real
    cos_gamma: Real
    vlos: Real
    width: Real
    eta0: Real
    damping: Real
    eta0_by_t: Real  # of ln η₀, by ln T
    eta0_by_p: Real
    width_by_t: Real  # of the width's logarithm
    width_by_vmic: Real
    damping_by_t: Real  # of a at a constant width
    damping_by_p: Real


BAND_SIZE, LINE_SIZE = len(Continuum._fields), len(Layer._fields)


@inline
def band_start(band: int) -> int:
    return BANDS + band * BAND_SIZE


@inline
def line_start(medium: Medium, line: int) -> int:
    return band_start(len(medium.photon)) + line * LINE_SIZE


@inline
def row_length(medium: Medium) -> int:
    return line_start(medium, len(medium.doppler))


@inline
def continuum_in(row: Reals) -> Continuum:
    return Continuum(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7])


@inline
def layer_in(row: Reals) -> Layer:
    return Layer(
        row[0], row[1], row[2], row[3], row[4], row[5],
        row[6], row[7], row[8], row[9], row[10], row[11],
    )  # fmt: skip


@inline
def absorption_in(row: Reals) -> Absorption:
    return Absorption(row[0], row[1], row[2], row[3], row[4])


@inline
def put_all(row: Reals, values: tuple[Real, ...]) -> None:
    for i in range(len(values)):
        row[i] = values[i]
