"""The Unno-Rachkovsky solution and its derivatives, at one wavelength."""

from typing import NamedTuple

from stokestui.atmospheres.profiles import (
    Absorption,
    absorb,
    absorption_matrix,
    geometry,
    geometry_slope,
    group_profiles,
    turned,
)
from stokestui.atmospheres.zeeman import Spectrum
from stokestui.kernels.compiling import inline
from stokestui.solver.stokes import ONE, TWO, ZERO, Real, Reals, Stokes, as_observed, times


class Slab(NamedTuple):
    """The rows of the atmosphere, by name."""

    b: Real
    cos_gamma: Real
    cos_2phi: Real
    sin_2phi: Real
    vlos: Real
    width: Real
    eta0: Real
    damping: Real
    s0: Real
    s1: Real
    filling: Real


@inline
def slab_in(rows: Reals) -> Slab:
    return Slab(
        rows[0], rows[1], rows[2], rows[3], rows[4], rows[5],
        rows[6], rows[7], rows[8], rows[9], rows[10],
    )  # fmt: skip


@inline
def transmit(k: Absorption, s: Stokes) -> Stokes:
    """(1 + K)⁻¹·s. Eliminating I and U leaves a symmetric 2×2 system in Q and V."""
    total = ONE + k.eta_i
    qq = total * total - k.eta_q * k.eta_q + k.rho_v * k.rho_v
    vv = total * total - k.eta_v * k.eta_v + k.rho_q * k.rho_q
    qv = k.eta_q * k.eta_v + k.rho_q * k.rho_v
    per_determinant, per_total = ONE / (qq * vv - qv * qv), ONE / total
    for_q = total * s.q - k.eta_q * s.i - k.rho_v * s.u
    for_v = total * s.v - k.eta_v * s.i + k.rho_q * s.u
    q = vv * per_determinant * for_q + qv * per_determinant * for_v
    v = qv * per_determinant * for_q + qq * per_determinant * for_v
    i = (s.i - k.eta_q * q - k.eta_v * v) * per_total
    return Stokes(i, q, (s.u + k.rho_v * q - k.rho_q * v) * per_total, v)


@inline
def emergent_stokes(
    slab: Slab, spectrum: Spectrum, index: int | slice, gain: Stokes
) -> tuple[Stokes, tuple[Stokes, ...]]:
    """S = S0·e + S1·(1 + K)⁻¹·e at one wavelength, times `gain`, and its nine derivatives.

    The compiler drops the derivatives for a caller that ignores them.
    """
    blue = group_profiles(slab, spectrum.offset[index], spectrum.blue)
    pi = group_profiles(slab, spectrum.offset[index], spectrum.pi)
    red = group_profiles(slab, spectrum.offset[index], spectrum.red)
    k = absorption_matrix(geometry(slab, ONE), blue.value, pi.value, red.value)
    zero, cos, sin = ZERO * slab.s0, slab.cos_2phi, slab.sin_2phi
    ray = transmit(k, Stokes(zero + ONE, zero, zero, zero))

    def response(change: Absorption) -> Stokes:
        # ∂S = −S1·(1 + K)⁻¹·∂K·ray, and `change` is −S1·∂K.
        return as_observed(transmit(k, absorb(change, ray)), cos, sin, gain)

    s1 = slab.s1
    by_x = geometry(slab, TWO * s1 / slab.width)
    by_b = response(absorption_matrix(by_x, blue.splitting, pi.splitting, red.splitting))
    by_shift = response(absorption_matrix(by_x, blue.slope, pi.slope, red.slope))
    by_width = response(absorption_matrix(by_x, blue.broadening, pi.broadening, red.broadening))
    by_cos_gamma = response(
        absorption_matrix(geometry_slope(slab, -s1), blue.value, pi.value, red.value)
    )
    by_damping = response(
        absorption_matrix(
            geometry(slab, -TWO * s1), turned(blue.slope), turned(pi.slope), turned(red.slope)
        )
    )
    by_eta0 = times(-s1 / slab.eta0, response(k))
    by_phi = as_observed(Stokes(zero, -TWO * s1 * ray.u, TWO * s1 * ray.q, zero), cos, sin, gain)
    by_vlos = times(spectrum.doppler[index], by_shift)
    by_s0 = Stokes(zero + gain.i, zero, zero, zero)
    by_s1 = as_observed(ray, cos, sin, gain)

    line = times(s1, by_s1)
    stokes = Stokes(line.i + gain.i * slab.s0, line.q, line.u, line.v)
    return stokes, (
        by_b, by_cos_gamma, by_phi, by_vlos, by_width, by_eta0, by_damping, by_s0, by_s1,
    )  # fmt: skip


@inline
def field_free_intensity(
    slab: Slab, spectrum: Spectrum, index: int
) -> tuple[Real, tuple[Real, ...]]:
    """I of the same atmosphere with no field, and its derivatives from VLOS to S1."""
    line = group_profiles(slab, spectrum.offset[index], spectrum.unsplit)
    ray = ONE / (ONE + slab.eta0 * line.value.h)
    by_eta0 = -slab.s1 * ray * ray
    by_profile = TWO * by_eta0 * slab.eta0
    by_x = -by_profile / slab.width
    return slab.s0 + slab.s1 * ray, (
        by_x * line.slope.h * spectrum.doppler[index],
        by_x * line.broadening.h,
        by_eta0 * line.value.h,
        -by_profile * line.slope.f,
        ZERO * ray + ONE,
        ray,
    )
