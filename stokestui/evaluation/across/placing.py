"""The headers of two sets of maps, read so that they show one Sun in Stonyhurst's frame."""

import math
from dataclasses import replace

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.ephemeris import SOLAR_RADIUS, observer_cards
from stokestui.data.fits.images import Cards, real
from stokestui.data.grids import PixelGrid
from stokestui.data.pointing import Pointing, sky_plane
from stokestui.data.projections import EqualAreaMap, Observer, Projection, cea_longitudes, is_cea
from stokestui.data.wcs import card_number

# Degrees. A CRLN_OBS that leaves out the light's travel time is off by 0.08, which is over 1″.
SAME_MERIDIAN = 0.12
_NO_DATE = {"HGLT_OBS": 0.0, "DSUN_OBS": 1.496e11}
_OBSERVER_CARDS = ("HGLN_OBS", "HGLT_OBS", "CRLT_OBS", "DSUN_OBS", "RSUN_OBS")


def projections(*grids: PixelGrid) -> list[Projection]:
    """Of grids that are on the sky or are CEA maps. One with no observer takes that of another."""
    # Headers differ in the Sun's radius by 0.4″. A CEA map was made with its own.
    ranked = sorted((grid.cards for grid in grids), key=is_cea, reverse=True)
    radius = next(filter(None, (real(cards, "RSUN_REF") for cards in ranked)), SOLAR_RADIUS)
    observers = [_observer_cards(grid.cards) for grid in grids]
    usual = next(filter(None, observers), _NO_DATE)
    observers = [own or usual for own in observers]
    longitudes = [own.get("HGLN_OBS", 0) for own in observers]
    if any(real(grid.cards, "CRLN_OBS") is None for grid in grids):  # nothing to hold one against
        longitudes = [card_number(grid.cards, "HGLN_OBS", default=0) for grid in grids]
    if np.ptp(longitudes) < SAME_MERIDIAN:
        longitudes = [longitudes[0]] * len(grids)
    return [
        _projection(grid, Observer.of({**grid.cards, **own, "RSUN_REF": radius}, longitude))
        for grid, own, longitude in zip(grids, observers, longitudes, strict=True)
    ]


def _observer_cards(cards: Cards) -> dict[str, float]:
    own = {key: value for key in _OBSERVER_CARDS if (value := real(cards, key)) is not None}
    if (mjd := real(cards, "MJD-OBS")) is not None:
        return observer_cards(mjd, cards) | own
    has_latitude = own.keys() & {"HGLT_OBS", "CRLT_OBS"}
    return own if has_latitude and own.keys() & {"DSUN_OBS", "RSUN_OBS"} else {}


def _projection(grid: PixelGrid, observer: Observer) -> Projection:
    sky, cea = sky_plane(grid.cards), EqualAreaMap.of(grid.cards)
    if sky and math.isfinite(observer.radius):
        return Pointing(sky.origin, sky.matrix, observer)
    if not (cea and np.isfinite([*cea.centre, observer.radius]).all()):
        raise InputError(f"the header of {grid.name} lacks one of CRPIX, CRVAL, CDELT and DSUN_OBS")
    longitude, latitude = cea.centre
    if cea_longitudes(grid.cards) == "Carrington":
        if (meridian := real(grid.cards, "CRLN_OBS")) is None:
            raise InputError(f"{grid.name} is a CEA map, and its header needs CRLN_OBS to place it")
        longitude += observer.longitude - meridian
    return replace(cea, centre=(longitude, latitude)).seen_by(observer)
