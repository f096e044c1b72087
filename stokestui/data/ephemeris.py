"""Where an observer on or near the Earth stands, as seen from the Sun, and how that turns."""

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.wcs import card_number

SOLAR_RADIUS = 695_700_000.0  # m
_POLE = np.radians([286.13, 63.87])  # the Sun's, in right ascension and declination
_MERIDIAN = 84.176  # Carrington's, in degrees at J2000
CARRINGTON_SPIN, EARTH_SPIN = 14.1844, 0.985  # degrees a day about the Sun, against the stars
_TT_AHEAD = 68  # seconds ahead of UTC, within 5 since 1996


def solar_radius(cards: Cards) -> float:
    """In metres."""
    radius = card_number(cards, "RSUN_REF", default=SOLAR_RADIUS)
    if not SOLAR_RADIUS / 2 < radius < 2 * SOLAR_RADIUS:
        raise InputError(f"RSUN_REF must be the Sun's radius in metres, not {radius:g}")
    return radius


def solar_spin(sine: np.ndarray) -> np.ndarray:
    """Degrees a day against the stars, at the sine of a latitude (Howard et al. 1990)."""
    return 14.326 - 2.119 * sine**2 - 1.832 * sine**4


def observer_cards(mjd: float, known: Cards) -> dict[str, float]:
    """The Earth's place, corrected by a Carrington position if the header has one."""
    import erfa  # slow to import, and many cubes have no pointing

    days = mjd + _TT_AHEAD / erfa.DAYSEC - erfa.DJM00
    earth = erfa.ufunc.epv00(erfa.DJ00, days)[0]["p"]
    # In the Sun's equatorial frame, from its ascending node.
    turn = erfa.rx(np.pi / 2 - _POLE[1], erfa.rz(np.pi / 2 + _POLE[0], np.eye(3)))
    longitude, latitude, distance = erfa.p2s(turn @ earth)
    cards = {
        "HGLN_OBS": 0.0,
        "HGLT_OBS": float(np.degrees(latitude)),
        "DSUN_OBS": float(distance * erfa.DAU),
        "RSUN_REF": SOLAR_RADIUS,
    }
    carrington = [known.get(key) for key in ("CRLN_OBS", "CRLT_OBS", "DSUN_OBS")]
    match carrington:
        case [int() | float() as lon, int() | float() as lat, int() | float() as metres]:
            # Carrington longitudes refer to the time when the light left the Sun.
            days -= (metres - SOLAR_RADIUS) / erfa.CMPS / erfa.DAYSEC
            from_earth = lon - np.degrees(longitude) + _MERIDIAN + CARRINGTON_SPIN * days
            cards |= {"HGLN_OBS": round(float((from_earth + 180) % 360 - 180), 8), "HGLT_OBS": lat}
    return cards
