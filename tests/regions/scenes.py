"""A simulated, twisted spot on the Sun, as any telescope would see it."""

import numpy as np

from stokestui import Maps
from stokestui.data.coordinates import image_cards, rotated_grid
from stokestui.data.maps import vector_maps

RADIUS, DISTANCE, B0 = 6.96e8, 1.5e11, -6.0
PEAK, WIDTH, ALPHA = 2000, np.radians(0.4), 0.1e-6  # G, radians and 1/m
FLUX = PEAK * 2 * np.pi * (100 * RADIUS * WIDTH) ** 2
DATE = "2020-03-01T00:00:00"


def from_observer(longitude, latitude):
    """West, north and up at a place, in axes toward the sky's west and north and the observer."""
    lon, lat, b0 = np.radians([longitude, latitude, B0])
    up = [np.cos(lat) * np.sin(lon), np.sin(lat), np.cos(lat) * np.cos(lon)]
    west = [np.cos(lon), 0, -np.sin(lon)]
    tilt = np.array([[1, 0, 0], [0, np.cos(b0), -np.sin(b0)], [0, np.sin(b0), np.cos(b0)]])
    return np.array([west, np.cross(up, west), up]) @ tilt.T


def spot(longitude=0, latitude=10, scale=(0.5, 0.5), roll=0, size=(72, 72), date=DATE, errors=0):
    """A frame on a spot of Gaussian Bz, whose current is ALPHA times that."""
    centre = from_observer(longitude, latitude)[2]
    west, north = np.degrees(np.arctan(centre[:2] / (DISTANCE / RADIUS - centre[2]))) * 3600
    cards = rotated_grid(scale, roll) | {
        "CRPIX1": (size[1] + 1) / 2, "CRPIX2": (size[0] + 1) / 2, "CRVAL1": west, "CRVAL2": north,
        "DATE-OBS": date, "HGLT_OBS": B0, "DSUN_OBS": DISTANCE, "RSUN_REF": RADIUS,
    }  # fmt: skip
    y, x = np.indices(size) - (np.array(size)[:, None, None] - 1) / 2
    turn = np.exp(1j * np.radians(roll))
    sky = np.radians(1 / 3600) * (west + 1j * north + turn * (x * scale[0] + 1j * y * scale[1]))
    ray = np.array([np.tan(sky.real), np.tan(sky.imag), -np.ones(size)])
    ray /= np.linalg.norm(ray, axis=0)
    far = DISTANCE / RADIUS
    with np.errstate(invalid="ignore"):
        up = ray * (-far * ray[2] - np.sqrt(1 - far**2 * (1 - ray[2] ** 2)))
    up[2] += far
    around = np.cross(centre, up, axisb=0, axisc=0)
    squared = (around**2).sum(0) + 1e-20
    bz = PEAK * np.exp(-squared / (2 * WIDTH**2))
    field = bz * up + around * ALPHA * RADIUS * WIDTH**2 * (PEAK - bz) / squared

    along = np.cross([0, 1, 0], -ray, axisb=0, axisc=0)
    across = (field * along).sum(0) + 1j * (field * np.cross(-ray, along, axis=0)).sum(0)
    across /= turn
    across = across if scale[0] > 0 else -across.conj()
    los, azimuth = -(field * ray).sum(0), np.angle(across, deg=True) % 360
    others = {"AZIMUTH_RESOLVED": azimuth}
    if errors:
        others |= {f"B{axis}_ERR": np.full(size, errors, float) for axis in "XYZ"}
    b, inclination = np.hypot(abs(across), los), np.degrees(np.arctan2(abs(across), los))
    return vector_maps(b, inclination, azimuth, image_cards(cards), others)


def changed(maps, **images):
    return Maps({**maps, **images}, maps.cards)
