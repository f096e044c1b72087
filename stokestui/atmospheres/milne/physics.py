"""The Unno-Rachkovsky solution and its derivatives, at one wavelength.

Everything here is +, −, × and ÷ on tuples, with no branch on a value and no allocation. So the
same functions run on NumPy arrays, on the solver's SIMD lanes, and on the float32 scalars of a
GPU thread. Constants are float32, because one float64 would widen all that it touches.
"""

from typing import Any, NamedTuple

import numpy as np

from stokestui.atmospheres.zeeman import Spectrum
from stokestui.kernels.compiling import inline

Real = Any  # a scalar, an array or lanes

ZERO, QUARTER, HALF, ONE, TWO = map(np.float32, (0, 0.25, 0.5, 1, 2))
OVER_ROOT_PI = np.float32(1 / np.sqrt(np.pi))

# w(x + ia) as a ratio of polynomials in a − ix, highest power first: a minimax fit on the real
# axis with the exact asymptote, good to 2e-6 for all a ≥ 0. The common factor keeps the squared
# denominator within float32 out to 60,000 Doppler widths.
_NUMERATOR, _DENOMINATOR = (
    tuple(np.array(terms, np.float32) * np.float32(2**-48))
    for terms in (
        [0.5641895835, 6.093224541, 32.475592, 104.7587428, 214.083267, 264.5409693, 160.921812],
        [1, 10.7999593, 58.0613367, 191.0827547, 407.7037858, 556.5522044, 446.1231588, 160.921543],
    )
)


class Atmosphere(NamedTuple):
    """The parameters, with the angles as the cosines and sines that the equations use."""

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


FIELDS = len(Atmosphere._fields)
# The order of the derivatives, and of the parameters in bounds, steps and covariances.
B, COS_GAMMA, PHI, VLOS, DOPPLER_WIDTH, ETA0, DAMPING, S0, S1, FILLING = range(10)


class Stokes(NamedTuple):
    i: Real
    q: Real
    u: Real
    v: Real


class Profile(NamedTuple):
    """Absorption and dispersion: the real and imaginary parts of the Faddeeva function."""

    h: Real
    f: Real


class Group(NamedTuple):
    """Sums over the components of a Zeeman group, weighted by strength."""

    value: Profile  # w
    slope: Profile  # w′/2
    splitting: Profile  # w′/2 × shift per G
    broadening: Profile  # w′/2 × x


class Geometry(NamedTuple):
    """How much the π and σ profiles add to the absorption matrix."""

    pi: Real
    sigma: Real
    circular: Real
    sigma_linear: Real


class Absorption(NamedTuple):
    """The line's absorption matrix, with +Q along the field so that η_U and ρ_U vanish."""

    eta_i: Real
    eta_q: Real
    eta_v: Real
    rho_q: Real
    rho_v: Real


@inline
def atmosphere_in(rows: Any) -> Atmosphere:
    return Atmosphere(
        rows[0], rows[1], rows[2], rows[3], rows[4], rows[5],
        rows[6], rows[7], rows[8], rows[9], rows[10],
    )  # fmt: skip


@inline
def stokes_in(values: Any) -> Stokes:
    return Stokes(values[0], values[1], values[2], values[3])


@inline
def polynomial(terms: tuple[Real, ...], re: Real, im: Real) -> tuple[Real, Real]:
    """Real coefficients at a complex point, in half the products of Horner's rule."""
    twice_re, norm = re + re, re * re + im * im
    high, low = terms[1] + twice_re * terms[0], terms[2] - norm * terms[0]
    for term in terms[3:]:
        high, low = low + twice_re * high, term - norm * high
    return high * re + low, high * im


@inline
def faddeeva(x: Real, damping: Real, strength: Real) -> Profile:
    """strength × w(x + ia), from the polynomials at the conjugate point."""
    top_re, top_im = polynomial(_NUMERATOR, damping, x)
    bottom_re, bottom_im = polynomial(_DENOMINATOR, damping, x)
    scale = strength / (bottom_re * bottom_re + bottom_im * bottom_im)
    return Profile(
        (top_re * bottom_re + top_im * bottom_im) * scale,
        (top_re * bottom_im - top_im * bottom_re) * scale,
    )


@inline
def plus(total: Profile, weight: Real, term: Profile) -> Profile:
    return Profile(total.h + weight * term.h, total.f + weight * term.f)


@inline
def group_profiles(atmosphere: Atmosphere, offset: Real, components: np.ndarray) -> Group:
    a, per_width = atmosphere.damping, ONE / atmosphere.width
    drift, field = atmosphere.vlos * per_width, atmosphere.b * per_width
    nothing = Profile(ZERO * a, ZERO * a)
    value = slope = splitting = broadening = nothing
    for k in range(len(components)):
        centre, doppler = components[k, 0], components[k, 1]
        shift, strength = components[k, 2], components[k, 3]
        x = (offset - centre) * per_width - doppler * drift - shift * field
        w = faddeeva(x, a, strength)
        # w′/2 = −zw + i/√π
        half = Profile(a * w.f - x * w.h, strength * OVER_ROOT_PI - x * w.f - a * w.h)
        value, slope = plus(value, ONE, w), plus(slope, ONE, half)
        splitting, broadening = plus(splitting, shift, half), plus(broadening, x, half)
    return Group(value, slope, splitting, broadening)


@inline
def geometry(atmosphere: Atmosphere, factor: Real) -> Geometry:
    eta0, cos = atmosphere.eta0 * factor, atmosphere.cos_gamma
    transverse = eta0 * (ONE - cos) * (ONE + cos)
    return Geometry(
        pi=HALF * transverse,
        sigma=QUARTER * eta0 * (ONE + cos * cos),
        circular=HALF * eta0 * cos,
        sigma_linear=QUARTER * transverse,
    )


@inline
def geometry_slope(atmosphere: Atmosphere, factor: Real) -> Geometry:
    """The derivative of `geometry` with respect to cos γ."""
    eta0, cos = atmosphere.eta0 * factor, atmosphere.cos_gamma
    return Geometry(-eta0 * cos, HALF * eta0 * cos, HALF * eta0, -HALF * eta0 * cos)


@inline
def absorption_matrix(share: Geometry, blue: Profile, pi: Profile, red: Profile) -> Absorption:
    return Absorption(
        eta_i=share.pi * pi.h + share.sigma * (blue.h + red.h),
        eta_q=share.pi * pi.h - share.sigma_linear * (blue.h + red.h),
        eta_v=share.circular * (red.h - blue.h),
        rho_q=share.pi * pi.f - share.sigma_linear * (blue.f + red.f),
        rho_v=share.circular * (red.f - blue.f),
    )


@inline
def absorb(k: Absorption, s: Stokes) -> Stokes:
    """K·s"""
    return Stokes(
        k.eta_i * s.i + k.eta_q * s.q + k.eta_v * s.v,
        k.eta_q * s.i + k.eta_i * s.q + k.rho_v * s.u,
        k.eta_i * s.u - k.rho_v * s.q + k.rho_q * s.v,
        k.eta_v * s.i - k.rho_q * s.u + k.eta_i * s.v,
    )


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
def as_observed(s: Stokes, atmosphere: Atmosphere, gain: Stokes) -> Stokes:
    """Turn from the field's frame to the observer's, and scale each Stokes parameter."""
    cos, sin = atmosphere.cos_2phi, atmosphere.sin_2phi
    q = gain.q * cos * s.q - gain.q * sin * s.u
    u = gain.u * sin * s.q + gain.u * cos * s.u
    return Stokes(gain.i * s.i, q, u, gain.v * s.v)


@inline
def times(factor: Real, s: Stokes) -> Stokes:
    return Stokes(factor * s.i, factor * s.q, factor * s.u, factor * s.v)


@inline
def turned(p: Profile) -> Profile:
    """i·p: damping is the imaginary part of the argument of w."""
    return Profile(-p.f, p.h)


@inline
def emergent_stokes(
    atmosphere: Atmosphere, spectrum: Spectrum, index: int | slice, gain: Stokes
) -> tuple[Stokes, tuple[Stokes, ...]]:
    """S = S0·e + S1·(1 + K)⁻¹·e at one wavelength, times `gain`, and its nine derivatives.

    The compiler drops the derivatives for a caller that ignores them.
    """
    blue = group_profiles(atmosphere, spectrum.offset[index], spectrum.blue)
    pi = group_profiles(atmosphere, spectrum.offset[index], spectrum.pi)
    red = group_profiles(atmosphere, spectrum.offset[index], spectrum.red)
    k = absorption_matrix(geometry(atmosphere, ONE), blue.value, pi.value, red.value)
    zero = ZERO * atmosphere.s0
    ray = transmit(k, Stokes(zero + ONE, zero, zero, zero))

    def response(change: Absorption) -> Stokes:
        # ∂S = −S1·(1 + K)⁻¹·∂K·ray, and `change` is −S1·∂K.
        return as_observed(transmit(k, absorb(change, ray)), atmosphere, gain)

    s1 = atmosphere.s1
    by_x = geometry(atmosphere, TWO * s1 / atmosphere.width)
    by_b = response(absorption_matrix(by_x, blue.splitting, pi.splitting, red.splitting))
    by_shift = response(absorption_matrix(by_x, blue.slope, pi.slope, red.slope))
    by_width = response(absorption_matrix(by_x, blue.broadening, pi.broadening, red.broadening))
    by_cos_gamma = response(
        absorption_matrix(geometry_slope(atmosphere, -s1), blue.value, pi.value, red.value)
    )
    by_damping = response(
        absorption_matrix(
            geometry(atmosphere, -TWO * s1), turned(blue.slope), turned(pi.slope), turned(red.slope)
        )
    )
    by_eta0 = times(-s1 / atmosphere.eta0, response(k))
    by_phi = as_observed(Stokes(zero, -TWO * s1 * ray.u, TWO * s1 * ray.q, zero), atmosphere, gain)
    by_vlos = times(spectrum.doppler[index], by_shift)
    by_s0 = Stokes(zero + gain.i, zero, zero, zero)
    by_s1 = as_observed(ray, atmosphere, gain)

    line = times(s1, by_s1)
    stokes = Stokes(line.i + gain.i * atmosphere.s0, line.q, line.u, line.v)
    return stokes, (
        by_b, by_cos_gamma, by_phi, by_vlos, by_width, by_eta0, by_damping, by_s0, by_s1,
    )  # fmt: skip


@inline
def field_free_intensity(
    atmosphere: Atmosphere, spectrum: Spectrum, index: int
) -> tuple[Real, tuple[Real, ...]]:
    """I of the same atmosphere with no field, and its derivatives from VLOS to S1."""
    line = group_profiles(atmosphere, spectrum.offset[index], spectrum.unsplit)
    ray = ONE / (ONE + atmosphere.eta0 * line.value.h)
    by_eta0 = -atmosphere.s1 * ray * ray
    by_profile = TWO * by_eta0 * atmosphere.eta0
    by_x = -by_profile / atmosphere.width
    return atmosphere.s0 + atmosphere.s1 * ray, (
        by_x * line.slope.h * spectrum.doppler[index],
        by_x * line.broadening.h,
        by_eta0 * line.value.h,
        -by_profile * line.slope.f,
        ZERO * ray + ONE,
        ray,
    )
