import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

import stokestui
from stokestui import InputError, Maps
from stokestui.data.coordinates import image_cards
from stokestui.data.projections import degrees_of
from stokestui.regions import remapping
from stokestui.regions.surfaces import central_meridian, places_at, surface_of
from tests.instruments import writers
from tests.regions.scenes import ALPHA, DISTANCE, FLUX, PEAK, RADIUS, changed, spot

AREA = (100 * RADIUS * np.radians(0.03)) ** 2
VIEWS = {
    "at 60°": {"longitude": 60, "latitude": -6},
    "fine and rolled": {
        "longitude": -55,
        "latitude": 25,
        "scale": (0.15, 0.3),
        "roll": 35,
        "size": (170, 300),
    },
    "mirrored": {
        "longitude": 30,
        "latitude": -40,
        "scale": (-0.5, 0.6),
        "roll": 170,
        "size": (90, 90),
    },
}


@pytest.mark.parametrize("view", VIEWS)
def test_the_flux_and_the_twist_are_kept(view):
    cea = stokestui.to_cea(spot(**{"size": (110, 110), **VIEWS[view]}), threshold=0)
    assert np.nansum(cea["BR"]) * AREA == pytest.approx(FLUX, rel=0.002)
    assert np.nanmax(cea["BR"]) == pytest.approx(PEAK, rel=0.01)
    found = stokestui.indices(cea)
    assert found["USFLUX"] == pytest.approx(FLUX, rel=0.01)
    assert found["MEANALP"] == pytest.approx(1e6 * ALPHA, rel=0.02)
    peak = np.nanargmax(cea["BR"])
    assert cea["ALPHA"].flat[peak] == pytest.approx(1e6 * ALPHA, rel=0.02)
    assert cea["JZ"].flat[peak] == pytest.approx(ALPHA * PEAK / (4e-6 * np.pi), rel=0.02)

    cards = {key: value for key, value in cea.cards.items() if key.startswith(("CT", "CR", "CD"))}
    row, column = np.unravel_index(peak, cea.shape)
    longitude, latitude = WCS(fits.Header(cards)).pixel_to_world_values(column, row)
    longitude = (longitude - cea.cards["CRLN_OBS"] + 180) % 360 - 180
    place = VIEWS[view]["longitude"], VIEWS[view]["latitude"]
    assert (longitude, latitude) == pytest.approx(place, abs=0.04)


def test_the_grid_of_a_real_sharp(shared, tmp_path):
    ccd, cea = (
        fits.Header.fromtextfile(shared / f"sharp/hmi_{kind}sharp_magnetogram.header")
        for kind in ("", "cea_")
    )
    kept = (*image_cards(ccd), "LONDTMIN", "LONDTMAX", "LATDTMIN", "LATDTMAX")
    for name, value in {"field": 900, "inclination": 50, "azimuth": 200}.items():
        image = np.full((ccd["NAXIS2"], ccd["NAXIS1"]), value)
        cards = {key: ccd[key] for key in kept if key in ccd}
        writers.write_segment(tmp_path / f"{name}.fits", image, 0.01, **cards)
    ours = stokestui.to_cea(tmp_path)
    assert ours.shape == (cea["NAXIS2"], cea["NAXIS1"])
    for key in "CTYPE", "CRPIX", "CRVAL", "CDELT":
        for card in f"{key}1", f"{key}2":
            assert ours.cards[card] == pytest.approx(cea[card], abs=1e-5)
    assert np.isfinite(ours["BR"]).mean() > 0.9

    undated = {key: value for key, value in image_cards(ccd).items() if key != "CRLN_OBS"}
    assert central_meridian(undated) == pytest.approx(ccd["CRLN_OBS"], abs=1e-4)
    rows, columns = np.array([0, 362, 100]), np.array([0, 688, 500])
    cards = {key: cea[key] for key in cea if key.startswith(("CTYPE", "CRPIX", "CRVAL", "CDELT"))}
    theirs = np.array(WCS(cards).pixel_to_world_values(columns, rows))
    places = degrees_of(places_at(surface_of(ours.cards, ours.shape), rows, columns))
    np.testing.assert_allclose((places - theirs + 180) % 360, 180, atol=1e-5)


def test_the_filling_factor_dilutes_the_field():
    whole = spot(errors=10)
    half = changed(whole, FILLING_FACTOR=np.full(whole.shape, 0.5))
    one, other = (stokestui.indices(maps, threshold=0) for maps in (whole, half))
    for key, times in {"USFLUX": 0.5, "USFLUX_ERR": 0.5, "TOTUSJH": 0.25, "MEANALP": 1}.items():
        assert other[key] == pytest.approx(times * one[key], rel=1e-4)


def test_finer_pixels_average_their_errors_down():
    coarse, fine = (
        stokestui.to_cea(spot(0, -6, (scale, scale), size=(40, 40), errors=30))["BR_ERR"]
        for scale in (1.0, 0.1)
    )
    assert np.nanmedian(coarse) == pytest.approx(30, rel=0.01)
    assert np.nanmedian(fine) == pytest.approx(30 * 0.1 / 0.505, rel=0.02)


def test_the_error_of_the_flux_is_that_of_the_observed_pixels():
    for scale, side in (2.0, 10), (0.2, 100):
        found = stokestui.indices(
            spot(0, -6, (scale, scale), size=(side, side), errors=30), threshold=0
        )
        area = (100 * (DISTANCE - RADIUS) * np.radians(scale / 3600)) ** 2
        assert found["USFLUX_ERR"] == pytest.approx(30 * side * area, rel=0.05)


def test_a_skipped_slit_is_bridged_and_a_wide_gap_is_told():
    maps = spot(scale=(0.15, 0.5), size=(100, 340))
    b = maps["B"].copy()
    b[:, 170] = np.nan
    found = stokestui.indices(changed(maps, B=b), threshold=0)
    assert found["USFLUX"] == pytest.approx(FLUX, rel=0.005)
    b[:, 170:] = np.nan
    found = stokestui.indices(changed(maps, B=b), threshold=0)
    assert found["USFLUX"] == pytest.approx(FLUX / 2, rel=0.04)
    assert found["coverage"] == pytest.approx(0.5, abs=0.02)
    assert "50% of the region" in found["notes"][-1]


def test_a_frame_across_the_limb_keeps_what_is_on_the_disc():
    maps = spot(76, -6, (0.2, 0.5), size=(100, 400))
    assert np.isnan(maps["B"]).any()
    assert stokestui.indices(maps, threshold=1)["USFLUX"] == pytest.approx(FLUX, rel=0.02)


def test_batches_and_threads_change_nothing(monkeypatch):
    maps = spot(40, roll=50, size=(40, 40), errors=5)
    whole = stokestui.to_cea(maps, threads=1)
    monkeypatch.setattr(remapping, "SAMPLES", 1000)
    parts = stokestui.to_cea(maps, threads=2)
    for name in "BR", "BPHI", "BTHETA_ERR", "BLOS":
        np.testing.assert_allclose(parts[name], whole[name], rtol=1e-5)


def test_the_potential_field_of_a_buried_source():
    y, x = np.indices((120, 120)) - 59.5
    bx, by, bz = np.array([x, y, np.full(x.shape, 5.0)]) * 5e4 / (x**2 + y**2 + 25) ** 1.5
    maps = Maps({"BX_RESOLVED": bx, "BY_RESOLVED": by, "BZ": bz})
    cea = stokestui.to_cea(maps, scale=0.5, threshold=200)
    strong = cea["MASK"] > 0
    for name in "BPHI", "BTHETA":
        assert abs(cea[f"{name}_POTENTIAL"] - cea[name])[strong].max() < 20
    assert cea["SHEAR"][strong].max() < 2
    assert stokestui.indices(cea)["MEANSHR_TRUE"] < 1


def without(maps, *cards):
    return Maps(maps, {key: value for key, value in maps.cards.items() if key not in cards})


@pytest.mark.parametrize(
    ("maps", "keys", "message"),
    [
        (lambda: spot(size=(60, 1)), {}, "at least 3 rows and 3 columns"),
        (lambda: {name: spot()[name] for name in ("B", "AZIMUTH")}, {"scale": 1.0}, "disambiguate"),
        (lambda: without(spot(), "CRVAL1"), {}, "needs the pointing.*`scale`"),
        (lambda: Maps(spot(), spot().cards | {"CRVAL1": 1200.0}), {}, "off the limb"),
        (lambda: spot(0, 0, (40, 40), size=(50, 50)), {}, "spans 1..°.*`box`"),
        (lambda: changed(spot(), B=np.full((72, 72), np.nan)), {}, "no data in the region"),
        (spot, {"scale": 0.5}, "these have one"),
        (spot, {"box": {"x": (10, 80)}}, r"box.x = \[10, 80\] is not a part of 0 to 72"),
        (spot, {"longitude": (30, 32), "latitude": (0, 2)}, "no data in the region"),
        (spot, {"longitude": (30, 32)}, "give both"),
        (spot, {"mask": np.ones((3, 3))}, r"the mask has the shape \(3, 3\)"),
        (spot, {"mask": np.zeros((72, 72))}, "marks no pixel"),
        (spot, {"depth": -1.0}, "one depth only"),
    ],
)
def test_what_cannot_be_remapped_is_refused(maps, keys, message):
    with pytest.raises(InputError, match=message):
        stokestui.to_cea(maps(), **keys)
