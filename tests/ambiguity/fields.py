"""Analytic magnetic fields, and the simulated maps that an observer would make of them.

A field is a function of x (west), y (north) and the height z. The frame spans −1 to 1.
"""

from functools import cache, partial

import numpy as np
from scipy.integrate import solve_ivp

import stokestui
from stokestui.data.coordinates import rotated_grid
from stokestui.data.maps import Maps, components, folded
from tests import samples

OBSERVER = {"HGLT_OBS": 0.0, "DSUN_OBS": 1.496e11, "RSUN_REF": 6.957e8}
RADIUS = np.degrees(np.arcsin(OBSERVER["RSUN_REF"] / OBSERVER["DSUN_OBS"])) * 3600  # arcsec


def source(x, y, z, alpha):
    """The linear force-free field of a point source (Chiu and Hilton's Green function)."""
    rho2 = x * x + y * y + 1e-12
    r = np.sqrt(rho2 + z * z)
    cos, sin = np.cos(alpha * r), np.sin(alpha * r)
    outward = (cos * rho2 / r**3 - alpha * z * z * sin / r**2 + alpha * np.sin(alpha * z)) / rho2
    around = alpha * (z * cos / r - np.cos(alpha * z)) / rho2
    upward = z * (cos / r**3 + alpha * sin / r**2)
    return np.array([x * outward + y * around, y * outward - x * around, upward])


def bipole(x, y, z, alphas=(2.5, 2.5)):
    leading = 0.3**2 * source(x - 0.35, y - 0.08, z + 0.3, alphas[0])
    return leading - 0.9 * 0.25**2 * source(x + 0.35, y + 0.1, z + 0.25, alphas[1])


def plage(x, y, z):
    """A twisted bipole among 150 small elements of both polarities and twists."""
    random, total = np.random.default_rng(0), bipole(x, y, z, (2, 2))
    for x0, y0, sign, alpha in random.uniform(-1, 1, (150, 4)):
        depth = random.uniform(0.015, 0.04)
        fading = np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / (6 * depth) ** 2)
        total += 0.6 * sign * depth**2 * fading * source(x - x0, y - y0, z + depth, 20 * alpha)
    return total


@cache
def _low_lou_solution():
    def slopes(mu, p):
        return p[1], -(2 * p[0] + 2 * 0.4274 * p[0] ** 3) / (1 - mu * mu)

    return solve_ivp(slopes, (-1 + 1e-6, 1 - 1e-6), (1e-5, 10), dense_output=True, rtol=1e-9).sol


def low_lou(x, y, z, depth=0.3, tilt=np.pi / 4):
    """Low and Lou's nonlinear force-free field with n = m = 1."""
    cos, sin = np.cos(tilt), np.sin(tilt)
    u, w = x * cos - (z + depth) * sin, x * sin + (z + depth) * cos
    rho, r = np.hypot(u, y), np.sqrt(u * u + y * y + w * w)
    grid = np.linspace(-1 + 1e-6, 1 - 1e-6, 20001)
    p, slope = (np.interp(w / r, grid, values) for values in _low_lou_solution()(grid))
    radial, polar, around = -slope / r**3, p / (r * r * rho), 0.4274**0.5 * p * p / (r * r * rho)
    outward, bw = (radial * rho + polar * w) / r, (radial * w - polar * rho) / r
    bu, by = (outward * u - around * y) / rho, (outward * y + around * u) / rho
    return np.array([bu * cos + bw * sin, by, bw * cos - bu * sin])


def arcade(x, y, z, shear=1.1):
    """Linear force-free arcades, whose horizontal field vanishes along whole lines."""
    cos, sin = np.cos(0.4), np.sin(0.4)
    phase = 4 * (x * cos + y * sin)
    across, along = -np.cos(shear) * np.cos(phase), -np.sin(shear) * np.cos(phase)
    field = [across * cos - along * sin, across * sin + along * cos, np.sin(phase)]
    return np.array(field) * np.exp(-4 * np.cos(shear) * z)


def rope(x, y, z, twist=3.0):
    """A half-emerged twisted torus. It is free of divergence, but not of force."""
    height = z + 0.25
    ring = np.hypot(x, height)
    strength = np.exp(-((ring - 0.5) ** 2 + y * y) / 0.3**2) / ring
    outward, by = -twist * y * strength, twist * (ring - 0.5) * strength
    return np.array(
        [(outward * x - strength * height) / ring, by, (outward * height + strength * x) / ring]
    )


FIELDS = {
    "bipole": bipole,
    "bipole, other twist": partial(bipole, alphas=(-3, -3)),
    "opposite twists": partial(bipole, alphas=(3, -3)),
    "Low and Lou": low_lou,
    "sheared arcades": arcade,
    "flux rope": rope,
    "bipole in plage": plage,
}


def seen(field, size, west=0.0, north=0.0):
    """(BX, BY, BZ) with a peak of 2800 G, and the cards, of a 40″ frame at this place (degrees)."""
    lon, lat = np.radians([west, north])
    up = np.array([np.cos(lat) * np.sin(lon), np.sin(lat), np.cos(lat) * np.cos(lon)])
    across = np.array([np.cos(lon), 0, -np.sin(lon)])
    axes = np.array([across, np.cross(up, across), up])
    y, x = np.meshgrid(*2 * [np.linspace(-1, 1, size)], indexing="ij")
    place = np.tensordot(axes, [x, y, -(x * up[0] + y * up[1]) / up[2]], 1)
    vector = np.tensordot(axes.T, field(*place), 1)
    cards = rotated_grid((40 / size, 40 / size), 0) | OBSERVER
    cards |= {"CRPIX1": (size + 1) / 2, "CRPIX2": (size + 1) / 2}
    cards |= {"CRVAL1": RADIUS * up[0], "CRVAL2": RADIUS * up[1]}
    return vector * 2800 / np.linalg.norm(vector, axis=0).max(), cards


def full_disc(size):
    """Twelve twisted bipoles out to 65° from the centre, on an image that is upside down."""
    y, x = np.meshgrid(*2 * [np.linspace(1.08, -1.08, size, dtype=np.float32)], indexing="ij")
    with np.errstate(invalid="ignore"):
        place = np.array([x, y, np.sqrt(1 - x * x - y * y)])
    vector = np.zeros_like(place) * place[2]  # NaN off the limb
    for index, lon in enumerate(np.radians(np.linspace(-62, 62, 12))):
        lat = (-1) ** index * 0.35
        up = np.array([np.cos(lat) * np.sin(lon), np.sin(lat), np.cos(lat) * np.cos(lon)])
        across = np.array([np.cos(lon), 0, -np.sin(lon)])
        axes = np.array([across, np.cross(up, across), up])
        near = np.tensordot(up, place, 1) > np.cos(0.25)
        u, v, _ = axes @ place[:, near] / 0.09
        local = bipole(u, v, 0 * u, 2 * [2.5 * np.cos(index)]) * np.exp(-((u * u + v * v) ** 2) / 4)
        vector[:, near] += 2500 * axes.T @ local
    vector[:2] *= -1
    cards = {"CDELT1": 2.16 * RADIUS / (size - 1), "CDELT2": 2.16 * RADIUS / (size - 1)}
    cards |= {"CRPIX1": (size + 1) / 2, "CRPIX2": (size + 1) / 2, "CRVAL1": 0, "CRVAL2": 0}
    return vector, cards | {"CROTA2": 180} | OBSERVER


def as_maps(vector, cards=None, noise=0.0):
    """Noise goes on Bt²·exp(2iφ), as in Q and U: a field of `noise` G is at one sigma."""
    random = np.random.default_rng(2)
    q, u, v = random.standard_normal(vector.shape, np.float32)
    square = (vector[0] + 1j * vector[1]) ** 2 + noise**2 * (q + 1j * u)
    transverse, los = np.sqrt(abs(square)), vector[2] + noise / 10 * v
    field = {
        "B": np.hypot(transverse, los),
        "INCLINATION": np.degrees(np.arctan2(transverse, los)),
        "AZIMUTH": folded(np.degrees(np.angle(square) / 2).astype(np.float32)),
    }
    images = field | components(*field.values())
    return Maps({name: image.astype(np.float32) for name, image in images.items()}, cards)


def inverted(vector, cards):
    """Maps fitted to reference spectra with a noise of 1e-3."""
    atmosphere = samples.atmospheres(vector.shape[1:]) | dict(as_maps(vector))
    rows = [
        samples.noisy({name: image[row] for name, image in atmosphere.items()}, seed=row)
        for row in range(vector.shape[1])
    ]
    spectra = stokestui.from_array(np.float32(rows), samples.INFRARED_GRID, "FeI-15648")
    maps = stokestui.invert(spectra)
    return Maps(dict(maps), maps.cards | cards)


def right(resolved, vector):
    return resolved["BX_RESOLVED"] * vector[0] + resolved["BY_RESOLVED"] * vector[1] > 0


def score(resolved, vector):
    """The percentage that is right among pixels with data and a transverse field above 200 G."""
    counted = (np.hypot(*vector[:2]) > 200) & np.isfinite(resolved["BX"])
    return 100 * right(resolved, vector)[counted].mean()
