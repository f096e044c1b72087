"""Line profiles and the absorption matrix of one layer, at one wavelength.

Everything here is +, −, × and ÷ on tuples, with no branch on a value and no allocation. So the
same functions run on NumPy arrays, on the solver's SIMD lanes, and on the float32 scalars of a
GPU thread. Constants are float32, because one float64 would widen all that it touches.
"""

from typing import Any, NamedTuple

import numpy as np

from stokestui.kernels.compiling import inline
from stokestui.solver.stokes import HALF, ONE, QUARTER, ZERO, Real, Stokes

Layer = Any  # a named tuple with b, cos_gamma, vlos, width, eta0 and damping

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
def group_profiles(layer: Layer, offset: Real, components: np.ndarray) -> Group:
    a, per_width = layer.damping, ONE / layer.width
    drift, field = layer.vlos * per_width, layer.b * per_width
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
def geometry(layer: Layer, factor: Real) -> Geometry:
    eta0, cos = layer.eta0 * factor, layer.cos_gamma
    transverse = eta0 * (ONE - cos) * (ONE + cos)
    return Geometry(
        pi=HALF * transverse,
        sigma=QUARTER * eta0 * (ONE + cos * cos),
        circular=HALF * eta0 * cos,
        sigma_linear=QUARTER * transverse,
    )


@inline
def geometry_slope(layer: Layer, factor: Real) -> Geometry:
    """The derivative of `geometry` with respect to cos γ."""
    eta0, cos = layer.eta0 * factor, layer.cos_gamma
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
def turned(p: Profile) -> Profile:
    """i·p: damping is the imaginary part of the argument of w."""
    return Profile(-p.f, p.h)
