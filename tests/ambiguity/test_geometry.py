import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

from stokestui.ambiguity import resolve
from stokestui.ambiguity.geometry import SurfaceGeometry
from stokestui.ambiguity.potential import potential_field
from stokestui.data.coordinates import rotated_grid
from tests.ambiguity import fields

PLACE = {
    "CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec",
    "CRPIX1": 3.0, "CRPIX2": 5.0, "CRVAL1": -520.0, "CRVAL2": 430.0,
    "HGLT_OBS": -6.5, "DSUN_OBS": 1.48e11, "RSUN_REF": 6.96e8,
}  # fmt: skip
GRIDS = {
    "PC": rotated_grid((9.0, 14.0), 25),
    "CROTA2": {"CDELT1": 9.0, "CDELT2": 12.0, "CROTA2": 160.0},
    "mirrored": rotated_grid((-9.0, 14.0), 70),
    "CD in degrees": {
        "CD1_1": 0.002, "CD1_2": -0.001, "CD2_1": 0.001, "CD2_2": 0.002,
        "CUNIT1": "deg", "CUNIT2": "deg", "CRVAL1": 359.85, "CRVAL2": -0.1,
    },
}  # fmt: skip


def unit(vector):
    return vector / np.linalg.norm(vector, axis=0)


def directions_by_sunpy(cards, shape):
    """Up, south and west, each as (BX, BY, BZ), by finite differences of sunpy's positions."""
    from sunpy.coordinates import HeliographicStonyhurst, Helioprojective

    when = {"obstime": "2020-03-01", "rsun": cards["RSUN_REF"] * u.m}
    sun = HeliographicStonyhurst(**when)
    observer = SkyCoord(0 * u.deg, cards["HGLT_OBS"] * u.deg, cards["DSUN_OBS"] * u.m, frame=sun)
    sky, (rows, columns) = Helioprojective(observer=observer, **when), np.indices(shape)

    def surface(dx, dy):
        angles = WCS(fits.Header(cards)).pixel_to_world_values(columns + dx, rows + dy)
        return SkyCoord(*angles * u.deg, frame=sky).transform_to(sun)

    def xyz(place):
        return place.cartesian.xyz.to_value(u.m)

    here = surface(0, 0)
    z = unit(xyz(observer)[:, None, None] - xyz(here))
    x, y = (xyz(surface(*step)) - xyz(here) for step in ((0.01, 0), (0, 0.01)))
    x = unit(x - z * (x * z).sum(0))
    y = unit(y - z * (y * z).sum(0) - x * (y * x).sum(0))
    moved = [
        SkyCoord(here.lon + west * u.deg, here.lat + north * u.deg, here.radius, frame=sun)
        for west, north in ((0, -1e-3), (1e-3, 0))
    ]
    local = [unit(xyz(here)), *(unit(xyz(place) - xyz(here)) for place in moved)]
    return np.einsum("ac...,bc...->ab...", local, [x, y, z])


@pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")
@pytest.mark.parametrize("grid", GRIDS)
def test_heliographic_components_agree_with_sunpy(grid):
    cards = PLACE | GRIDS[grid]
    for index, direction in enumerate(directions_by_sunpy(cards, (8, 10))):
        found = SurfaceGeometry.of(cards).pointing.heliographic(direction, *np.indices((8, 10)))
        np.testing.assert_allclose(found.T - np.eye(3)[index], 0, atol=1e-4)
        # The maps hold either this vector or its twin, so compare those that were chosen rightly.
        for sign in 1, -1:
            resolved = resolve(fields.as_maps(sign * 1000 * direction, cards))
            right = fields.right(resolved, sign * direction)
            assert right.all() or index > 0
            component = resolved[("BR", "BTHETA", "BPHI")[index]]
            np.testing.assert_allclose(component[right], sign * 1000, atol=0.1)


def test_other_cards_give_the_same_pointing():
    cards = PLACE | GRIDS["PC"]
    other = {key: value for key, value in cards.items() if key not in ("HGLT_OBS", "DSUN_OBS")}
    assert SurfaceGeometry.of(other).pointing is None
    other |= {"CRLT_OBS": -6.5, "RSUN_OBS": 970.007}
    assert SurfaceGeometry.of(other).pointing.observer[1:3] == pytest.approx(
        SurfaceGeometry.of(cards).pointing.observer[1:3], 1e-5
    )


@pytest.mark.parametrize("layout", ["plain", "tall pixels", "transposed"])
@pytest.mark.parametrize("place", [(0, 0), (40, -30)], ids=str)
def test_the_potential_field_is_recovered_from_its_line_of_sight_part(place, layout):
    def compact(x, y, z):
        return fields.bipole(3 * x, 3 * y, 3 * z, (0, 0))

    vector, cards = fields.seen(compact, 200, *place)
    step = cards["CDELT1"]
    if layout == "tall pixels":
        vector, cards = vector[:, ::2], cards | {"CDELT2": 2 * step, "CRPIX2": 50.75}
    if layout == "transposed":
        vector = vector[[1, 0, 2]].transpose(0, 2, 1)
        cards |= {"PC1_1": 0, "PC1_2": 1, "PC2_1": 1, "PC2_2": 0}
    true = vector[0] + 1j * vector[1]
    found = potential_field(vector[2], SurfaceGeometry.of(cards), 1)
    assert abs(found - true).max() < 0.02 * abs(true).max()
