"""One simulated region, as different instruments would map it.

The geometry is astropy's WCS and plain vectors, and none of it is stokestui's. Vectors are in a
frame that has z along the Sun's axis, and x toward the meridian that faces the Earth.
"""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
from astropy.wcs import WCS
from scipy import ndimage

from stokestui import Maps
from stokestui.data.coordinates import image_cards

TILT, CARRINGTON = -6.0, 25.0  # the observer's latitude and longitude
DISTANCE = 1.48e11 / 6.96e8  # in solar radii
TEXEL, TEXELS = 0.012, 512  # degrees; the region repeats beyond them


def unit(longitude, latitude):
    lon, lat = np.radians(np.broadcast_arrays(longitude, latitude))
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def normalised(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def dot(a, b):
    return (a * b).sum(-1)


TOWARD, WEST, NORTH = unit(0, TILT), unit(90, 0), unit(0, TILT + 90)


@cache
def region(seed):
    """The radial, southward and westward field of two spots in plage, by latitude and longitude."""
    random = np.random.default_rng(seed)
    y, x = (np.indices((TEXELS, TEXELS)) - TEXELS / 2) * TEXEL
    radial = ndimage.gaussian_filter(random.standard_normal(x.shape), 4, mode="wrap")
    radial = 60 * (radial / radial.std()) ** 3
    for sign in 1, -1:
        x0, y0 = random.normal([0.5 * sign, 0], 0.1)
        radial += sign * 2500 * np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / 0.25**2)
    ky, kx = np.meshgrid(*2 * [np.fft.fftfreq(TEXELS)], indexing="ij")
    potential = np.fft.fft2(radial) / np.maximum(np.hypot(kx, ky), 1e-9)
    north, west = (np.fft.ifft2(-1j * k * potential).real for k in (ky, kx))
    return np.array([radial, -north + 0.4 * west, west + 0.4 * north])


def local_field(points, place, hours, seed):
    latitude = np.arcsin(points[..., 2])
    spin = 13.34 - 2.12 * np.sin(latitude) ** 2 - 1.83 * np.sin(latitude) ** 4
    longitude = np.degrees(np.arctan2(points[..., 1], points[..., 0])) - spin * hours / 24
    at = np.array([np.degrees(latitude) - place[1], longitude - place[0]]) / TEXEL + TEXELS / 2
    field = [ndimage.map_coordinates(part, at, order=1, mode="grid-wrap") for part in region(seed)]
    return np.where(np.isfinite(latitude), field, np.nan)


def header(kind, unit_name, scale, centre, shape, roll=0):
    cards = {"CROTA2": float(roll)}
    for i in 0, 1:
        cards |= {f"CTYPE{i + 1}": kind[i], f"CUNIT{i + 1}": unit_name, f"CDELT{i + 1}": scale[i]}
        cards |= {f"CRVAL{i + 1}": centre[i], f"CRPIX{i + 1}": (shape[1 - i] + 1) / 2}
    return cards


def world(cards, shape, cuts):
    y, x = (np.indices(np.multiply(shape, cuts)) + 0.5) / cuts - 0.5
    return WCS(cards).wcs_pix2world(x, y, 0)


def binned(images, cuts, psf=0):
    images = ndimage.gaussian_filter(images, psf * cuts / 2.355, axes=(1, 2), mode="nearest")
    count, rows, columns = images.shape
    return images.reshape(count, rows // cuts, cuts, columns // cuts, cuts).mean(axis=(2, 4))


def as_maps(vector, local, cards, hours, resolved=True):
    x, y, z = vector
    images = {
        "B": np.sqrt(x * x + y * y + z * z),
        "INCLINATION": np.degrees(np.arctan2(np.hypot(x, y), z)),
        "AZIMUTH": np.degrees(np.arctan2(y, x)) % 180,
    }
    if resolved:
        names = "BX_RESOLVED", "BY_RESOLVED", "BR", "BTHETA", "BPHI"
        images |= dict(zip(names, (x, y, *local), strict=True))
    date = datetime(2016, 2, 3, 12) + timedelta(hours=hours)
    seen = {"HGLN_OBS": 0.0, "HGLT_OBS": TILT, "DSUN_OBS": 1.48e11, "RSUN_REF": 6.96e8}
    cards = image_cards(cards | seen | {"DATE-OBS": date.isoformat(), "SIMULATE": True})
    return Maps({name: image.astype(np.float32) for name, image in images.items()}, cards)


def image(
    place, pixel, shape, roll=0, error=(0, 0), *, hours=0, seed=0, aim=(0, 0), psf=0, noise=0,
    stretch=1, resolved=True, cuts=3,
):  # fmt: skip
    """Maps on the sky, of the region that is at `place` (degrees) at hour 0.

    They are centred `aim` arcsec from it. Their header is off by `error` arcsec, and its step in x
    is too small by the factor `stretch`. `psf` is a FWHM in pixels, and `noise` is in G.
    """
    sight = unit(place[0] + 13.2 * hours / 24, place[1]) - DISTANCE * TOWARD
    angles = np.arctan2(sight @ WEST, -sight @ TOWARD), np.arcsin(normalised(sight) @ NORTH)
    centre, scale = np.degrees(angles) * 3600 + aim, np.broadcast_to(pixel, 2)
    true = header(("HPLN-TAN", "HPLT-TAN"), "arcsec", scale, centre, shape, roll)
    ray = unit(*world(true, shape, cuts)) @ np.array([-TOWARD, WEST, NORTH])
    closest = -DISTANCE * ray @ TOWARD
    with np.errstate(invalid="ignore"):
        length = closest - np.sqrt(1 - DISTANCE**2 + closest**2)
    up = DISTANCE * TOWARD + length[..., None] * ray
    west = normalised(np.cross([0, 0, 1], up))
    local = local_field(up, place, hours, seed)
    field = sum(
        b[..., None] * e for b, e in zip(local, (up, np.cross(west, up), west), strict=True)
    )
    x_axis, y_axis = (normalised(np.gradient(ray, axis=axis)) for axis in (1, 0))
    vector = binned(np.array([dot(field, axis) for axis in (x_axis, y_axis, -ray)]), cuts, psf)
    vector += np.random.default_rng(shape).normal(0, noise, vector.shape)
    told = header(
        ("HPLN-TAN", "HPLT-TAN"), "arcsec", scale / [stretch, 1], centre + error, shape, roll
    )
    return as_maps(vector, binned(local, cuts, psf), told, hours, resolved)


def cea(place, shape, pixel=0.03, hours=0, seed=0):
    """Maps of the region as a SHARP has them."""
    cards = header(("CRLN-CEA", "CRLT-CEA"), "deg", (pixel, pixel), place, shape)
    cards["CRVAL1"] += CARRINGTON + 13.2 * hours / 24
    longitude, latitude = world(cards, shape, 3)
    local = binned(local_field(unit(longitude - CARRINGTON, latitude), place, hours, seed), 3)
    cards |= {"CRLN_OBS": CARRINGTON, "CRLT_OBS": TILT}
    return as_maps((local[2], -local[1], local[0]), local, cards, hours)
