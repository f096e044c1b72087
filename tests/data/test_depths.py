"""Stratified maps at one depth, and on other pixels."""

import pickle
import tracemalloc

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Maps
from stokestui.data.coordinates import image_cards, rotated_grid
from stokestui.data.grids import PixelGrid
from stokestui.data.maps import components
from stokestui.data.matching import matched
from stokestui.data.pointing import pointing_of
from stokestui.data.selection import select
from stokestui.settings import Crop
from stokestui.settings.depths import DEPTHS
from tests import strata
from tests.ambiguity import fields

VECTOR, POINTING = fields.seen(fields.bipole, 24, west=20, north=10)
RESULT = strata.result(VECTOR, POINTING, filled=True)


@pytest.fixture(autouse=True)
def small_strips(monkeypatch):
    monkeypatch.setattr("stokestui.data.strips.STRIP_PIXELS", 250)


def assert_same_angle(found, expected, period):
    assert abs((found - expected + period / 2) % period - period / 2).max() < 0.05


def test_messages_name_the_depths_and_not_every_plane():
    assert repr(RESULT).count("@") == 1
    assert "log τ = -4, -3, -2.5" in repr(RESULT)
    assert RESULT.summary()["depths"] == list(DEPTHS)
    assert not any("@" in name for name in RESULT.summary()["maps"])
    with pytest.raises(KeyError, match=r"choose from B, INCLINATION, [^@]*$"):
        RESULT["nonsense"]
    with pytest.raises(KeyError, match=r"'VLOS'\? \(at log τ = -4, .* names like B@-4.0"):
        RESULT["VLOS@-2"]


@pytest.mark.parametrize("depth", [-4, -2.2, -1, -0.0, 1])
def test_every_map_is_of_that_depth_or_left_out(depth):
    resolved = stokestui.disambiguate(RESULT, trust_frame=True)
    there, true = resolved.at_depth(depth), strata.atmosphere(VECTOR, depth)
    turned = resolved["AZIMUTH_RESOLVED"] + strata.TWIST * (depth + 1)
    assert_same_angle(there["AZIMUTH"], true.pop("AZIMUTH"), 180)
    assert_same_angle(there["AZIMUTH_RESOLVED"], turned, 360)
    vector = components(true["B"], true["INCLINATION"], turned)
    pointing = pointing_of(POINTING)
    rotated = pointing.heliographic(np.array([*vector.values()]), *np.indices(RESULT.shape))
    fields = dict(zip(("BR", "BTHETA", "BPHI"), rotated, strict=True))
    fields |= {"B": true["B"], "BZ": vector["BZ"], "BY_RESOLVED": vector["BY"]}
    for name, expected in (true | fields | {f"FLUX_{n}": v / 2 for n, v in fields.items()}).items():
        np.testing.assert_allclose(there[name], expected, rtol=1e-4, atol=0.01, err_msg=name)
    left_out = {name for name in resolved if "@" not in name} - set(there)
    assert left_out == (set() if depth == -1 else {"FLUX_B_ERR", "AZIMUTH_CONFIDENCE"})
    assert not there.depths


def test_errors_and_marks_follow_the_depth():
    assert RESULT.at_depth(-3).at(2, 3)["BZ_ERR"] == 100
    assert RESULT.at_depth(-2.25).at(2, 3)["BZ_ERR"] == pytest.approx(55)
    assert [RESULT.at_depth(depth).at(2, 3)["UNCONSTRAINED"] for depth in (-3, 0)] == [63, 0]


def test_one_depth_is_saved_resolved_and_pickled_like_any_maps(tmp_path):
    there = Maps(RESULT, POINTING).at_depth(-1.7)
    there.write(tmp_path / "maps.fits")
    read = stokestui.read_maps(tmp_path)
    np.testing.assert_equal(dict(read), dict(pickle.loads(pickle.dumps(there))))
    assert read.summary()["depth"] == -1.7
    assert stokestui.disambiguate(read, trust_frame=True).cards["LOGTAU"] == -1.7
    with pytest.raises(InputError, match=r"only those at log τ = -1\.7"):
        read.at_depth(-1)


def test_pixels_without_data_stay_empty():
    holed = Maps({n: np.where(np.eye(24), np.nan, RESULT[n]) for n in RESULT if n != "FLAGS"})
    for depth in -2, -2.2:
        for name, image in holed.at_depth(depth).items():
            np.testing.assert_array_equal(np.isnan(image), np.eye(24), name)


def test_the_planes_of_a_file_do_not_pile_up_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("stokestui.data.strips.STRIP_PIXELS", 4000)
    strata.result(strata.vector(200)).write(tmp_path / "maps.fits")
    maps = stokestui.read_maps(tmp_path)
    stokestui.disambiguate(RESULT, "potential", trust_frame=True)  # for its imports
    tracemalloc.start()
    kept = [
        stokestui.disambiguate(maps, "potential", trust_frame=True),
        select(maps.shape, Crop(), 2, 1, "maps").of_maps(maps),
        maps.at_depth(-1.2)["BZ"],
    ]
    held, peak = np.divide(tracemalloc.get_traced_memory(), 4 * 200**2)  # in frames
    tracemalloc.stop()
    assert kept[0].depths == kept[1].depths == DEPTHS
    assert held < 20
    assert peak < 100 < len(maps)


def pointed(maps, axes):
    cards = rotated_grid((0.5, 0.5), 0) | {"CRVAL1": 300.0, "CRVAL2": -200.0}
    cards |= {"CRPIX1": 12.5, "CRPIX2": 12.5, "DATE-OBS": "2016-07-28T12:00:00"}
    cards |= {f"PC{i + 1}_{j + 1}": axes[i][j] for i, j in np.ndindex(2, 2)}
    return Maps(maps, image_cards(cards))


def cut(binning, stride):
    return select(RESULT.shape, Crop(x=(3, 22), y=(1, 24)), binning, stride, "maps").of_maps


def onto(axes):
    grid = PixelGrid("there", (20, 30), pointed(RESULT, axes).cards)
    return lambda maps: matched(pointed(maps, np.eye(2)), "here", grid)


def with_plus_q(maps):
    frame = {"AZIMREF": "+Q"}
    grid = PixelGrid("there", maps.shape, frame | {"PLUSQ": 35.0, "MIRRORED": True})
    return matched(Maps(maps, frame), "here", grid)


CHANGES = {
    "cropped": cut(1, 2),
    "binned": cut(3, 1),
    "flipped": onto([[-1, 0], [0, 1]]),
    "turned": onto([[0, -1], [1, 0]]),
    "another +Q": with_plus_q,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_planes_move_as_their_maps_do(change):
    resolved = stokestui.disambiguate(Maps(RESULT), trust_frame=True)
    found, expected = change(resolved).at_depth(-3), change(resolved.at_depth(-3))
    assert {"TEMPERATURE", "VMIC", "VMAC", "MU", "BX"} <= set(expected) <= set(found)
    for name, image in expected.items():
        known = np.isfinite(image)
        assert known.any()
        if name in ("AZIMUTH", "AZIMUTH_RESOLVED"):
            assert_same_angle(found[name][known], image[known], 180 if name == "AZIMUTH" else 360)
        else:
            np.testing.assert_allclose(found[name], image, rtol=1e-4, atol=0.02, err_msg=name)
