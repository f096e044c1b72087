import json
import math

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError, Maps
from stokestui.data.fits.images import first_image
from stokestui.settings.regions import INDICES
from tests.regions.scenes import FLUX, spot

ERRORS = {
    "USFLUX": "ERRVF", "MEANGAM": "ERRGAM", "MEANGBT": "ERRBT", "MEANGBZ": "ERRBZ",
    "MEANGBH": "ERRBH", "MEANJZD": "ERRJZ", "TOTUSJZ": "ERRUSI", "MEANALP": "ERRALP",
    "MEANJZH": "ERRMIH", "TOTUSJH": "ERRTUI", "ABSNJZH": "ERRTAI", "SAVNCPP": "ERRJHT",
    "MEANPOT": "ERRMPOT", "TOTPOT": "ERRTPOT",
}  # fmt: skip
GRID = {"CTYPE1": "CRLN-CEA", "CDELT1": 0.03, "CDELT2": 0.03}


def r_by_hand(los):
    """Schrijver's R in the pipeline's steps, with loops."""
    small = los[::4, ::4][: los.shape[0] // 4, : los.shape[1] // 4]
    offsets = np.arange(-20, 21)
    bell = np.exp(-4 * math.log(2) * (offsets / 10) ** 2)
    weights, padded, total = np.outer(bell, bell) / bell.sum() ** 2, np.pad(small, 20), 0
    for y, x in np.ndindex(small.shape):
        around = padded[y + 19 : y + 22, x + 19 : x + 22]
        if around.max() > 150 and around.min() < -150:
            total += (weights * abs(padded[y : y + 41, x : x + 41])).sum()
    return math.log10(total)


def test_a_real_record_has_the_indices_of_its_header(shared):
    found = stokestui.indices(shared / "sharp")
    header = first_image(next(shared.glob("sharp/*.Br.fits"))).cards
    for key in {*INDICES, "CMASK"} - {"R_VALUE"}:
        assert found[key] == pytest.approx(header[key], rel=2e-4), key
    for key, card in ERRORS.items():
        rounding = 5e-4 if header[card] == round(header[card], 3) else 0
        assert found[f"{key}_ERR"] == pytest.approx(header[card], rel=2e-4, abs=rounding), key
    los = first_image(next(shared.glob("sharp/*.magnetogram.fits"))).read()
    assert found["R_VALUE"] == pytest.approx(r_by_hand(los), abs=1e-4)
    assert found["notes"] == []


def bipole(size=48):
    y, x = (np.indices((size, size)) - size / 2 + 0.3) / 12
    bell = 1500 * np.exp(-(x**2 + y**2) / 2)
    return {"BR": 2 * x * bell, "BTHETA": (0.4 + x) * bell, "BPHI": (y - 0.6) * bell}


def test_r_of_a_bipole_and_of_one_polarity():
    field = bipole()
    found = stokestui.indices(Maps(field, GRID))
    assert found["R_VALUE"] == pytest.approx(r_by_hand(field["BR"]), abs=1e-4)
    assert stokestui.indices(Maps(field | {"BR": abs(field["BR"])}, GRID))["R_VALUE"] == 0


def test_the_errors_that_the_pipeline_lacks_are_the_scatter_of_noisy_copies():
    field, random = bipole(), np.random.default_rng(0)
    errors = {f"{name}_ERR": np.full((48, 48), 1e-3 if name == "BR" else 40) for name in field}

    def noisy(errors):
        drawn = {name: random.normal(field[name], errors[f"{name}_ERR"]) for name in field}
        return stokestui.indices(
            Maps(drawn | errors, GRID),
            mask=np.hypot(field["BTHETA"], field["BPHI"]) > 300,
            threshold=0,
        )

    # The pipeline's potential field takes up the noise of BR, which its errors leave out.
    draws = [noisy(errors) for _ in range(30)]
    for key in "MEANSHR", "SHRGT45", "MEANSHR_TRUE":
        assert np.std([d[key] for d in draws]) == pytest.approx(draws[0][f"{key}_ERR"], rel=0.4)
    draws = [noisy(errors | {"BR_ERR": np.full((48, 48), 5.0)}) for _ in range(30)]
    scatter = np.std([d["R_VALUE"] for d in draws])
    assert scatter == pytest.approx(draws[0]["R_VALUE_ERR"], rel=0.4)


def test_another_pixel_keeps_the_units():
    maps, box = Maps(bipole(), GRID), {"x": (4, 44), "y": (4, 44)}
    usual, fine = (
        stokestui.indices(maps, box=box, pixel=pixel, threshold=300) for pixel in (None, 0.015)
    )
    assert fine["CMASK"] == pytest.approx(4 * usual["CMASK"], rel=0.02)
    for key in INDICES:
        assert fine[key] == pytest.approx(usual[key], rel=0.03), key


def test_a_box_a_range_and_a_mask_choose_the_same_half(tmp_path):
    maps, mask = spot(0, -6, size=(100, 100)), np.zeros((100, 100), bool)
    mask[:, 50:] = True
    fits.writeto(tmp_path / "mask.fits", np.where(mask, 1, np.nan))
    np.save(tmp_path / "mask.npy", mask)
    for keys in (
        {"box": {"x": (50, 100)}},
        {"longitude": (0, 1.5), "latitude": (-7.5, -4.5)},
        *({"mask": given} for given in (mask, tmp_path / "mask.fits", tmp_path / "mask.npy")),
    ):
        assert stokestui.indices(maps, threshold=0, **keys)["USFLUX"] == pytest.approx(
            FLUX / 2, rel=0.01
        )


def test_noise_is_not_added_up():
    maps = spot(size=(200, 200))
    noise = np.random.default_rng(0).normal(0, 30, (3, 200, 200))
    cea = stokestui.to_cea(maps)
    noisy = Maps(
        {
            n: maps["BZ"] * (n == "BZ") + each
            for n, each in zip(("BX_RESOLVED", "BY_RESOLVED", "BZ"), noise, strict=True)
        },
        maps.cards,
    )
    assert cea.cards["THRESHLD"] < 5
    found = stokestui.indices(noisy)
    assert found["threshold"] == 200
    assert found["USFLUX"] == pytest.approx(0.85 * FLUX, rel=0.05)
    assert "BX_ERR, BY_ERR, BZ_ERR" in found["notes"][0]


def test_a_region_with_no_strong_field_is_told_and_is_json():
    found = stokestui.indices(spot(), threshold=5000)
    assert (found["USFLUX"], found["MEANGAM"], found["MEANALP"], found["CMASK"]) == (
        0,
        None,
        None,
        0,
    )
    assert "lower `threshold`" in json.dumps(found, allow_nan=False)


def later(days, latitude=25):
    """The frame follows the spot, which turns at Howard's rate, less the Earth's in March."""
    sine = math.sin(math.radians(latitude))
    longitude = -20 + days * (14.326 - 2.119 * sine**2 - 1.832 * sine**4 - 1.010)
    return spot(longitude, latitude, size=(100, 100), date=f"2020-03-0{1 + days}T00:00:00")


def test_a_series_follows_the_rotation():
    scans = [later(days) for days in (3, 0, 1)]
    rows = stokestui.index_series(scans, box={"x": (50, 90)}, threshold=0)
    assert [row["date"][:10] for row in rows] == ["2020-03-01", "2020-03-02", "2020-03-04"]
    assert [row["USFLUX"] for row in rows] == pytest.approx([FLUX / 2] * 3, rel=0.05)


def test_a_series_that_stares_at_one_place_loses_its_region():
    scans = [spot(), spot(date="2020-03-03T00:00:00")]
    with pytest.raises(InputError, match=r"scan 1: .* after following the Sun's rotation"):
        stokestui.index_series(scans)
    first, second = stokestui.index_series(scans, follow=False)
    assert first["USFLUX"] == pytest.approx(second["USFLUX"])
