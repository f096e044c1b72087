import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError, Maps
from stokestui.ambiguity import resolve
from stokestui.data.corrections import Corrections
from tests.ambiguity import fields

UNSTATED, STATED = Corrections().cards(), Corrections(plus_q=0).cards()
PLACES = (128, 0, 0, 70), (128, 50, 25, 70), (32, 0, 0, 70), (128, -62, -25, 200), (96, 0, 0, 0)
check = partial(resolve, method="potential")


def reframed(vector, degrees=0, mirrored=False):
    """The field with the azimuth `degrees` plus or minus the true one."""
    transverse = vector[0] + (-1j if mirrored else 1j) * vector[1]
    transverse = transverse * np.exp(1j * np.radians(degrees))
    return np.array([transverse.real, transverse.imag, vector[2]])


def advice(maps):
    with pytest.raises(InputError) as refusal:
        check(maps)
    found = re.search(r"mirrored = (\w+)` and `calibrate.plus_q = ([\d.]+)`", str(refusal.value))
    return {"mirrored": found[1] == "true", "plus_q": float(found[2])}


def vector_of(maps):
    return np.array([maps[name] for name in ("BX", "BY", "BZ")])


@pytest.fixture(scope="module")
def sharp(shared):
    stem = shared / "sharp" / "hmi.sharp_cea_720s.377.20110215_020000_TAI"
    west, south, up = (fits.getdata(f"{stem}.{name}.fits") for name in ("Bp", "Bt", "Br"))
    return np.float32([west, -south, up])


@pytest.mark.parametrize("name", fields.FIELDS)
def test_real_shear_and_twist_pass(name):
    for size, west, north, noise in PLACES:
        vector, cards = fields.seen(fields.FIELDS[name], size, west, north)
        for frame in UNSTATED, STATED:
            assert "BR" in check(fields.as_maps(vector, cards | frame, noise))


@pytest.mark.parametrize("alpha", [-3, -4, 5])
def test_a_region_twisted_by_over_50_degrees_passes(alpha):
    vector, cards = fields.seen(partial(fields.bipole, alphas=(alpha, alpha)), 150, -36)
    assert abs(check(fields.as_maps(vector, cards | UNSTATED)).cards["AMBANGLE"]) > 50


def test_extreme_shear_needs_plus_q_to_be_given():
    vector, cards = fields.seen(partial(fields.rope, twist=6), 64)
    with pytest.raises(InputError, match="turned"):
        check(fields.as_maps(vector, cards | UNSTATED))
    assert abs(check(fields.as_maps(vector, cards | STATED)).cards["AMBANGLE"]) > 75


@pytest.mark.parametrize("place", [(0, 0), (50, 25)], ids=str)
@pytest.mark.parametrize("name", ["bipole", "opposite twists", "flux rope", "bipole in plage"])
def test_a_mirrored_azimuth_is_refused(name, place):
    vector, cards = fields.seen(fields.FIELDS[name], 96, *place)
    maps = fields.as_maps(reframed(vector, mirrored=True), cards | STATED, noise=70)
    assert advice(maps) == {"mirrored": True, "plus_q": 0}
    assert "BR" in resolve(maps, "potential", trust_frame=True)


@pytest.mark.parametrize(("plus_q", "mirrored"), [(0, True), (90, False), (45, True), (90, True)])
@pytest.mark.parametrize("size", [40, 200])
def test_the_advice_undoes_a_wrong_calibration(size, plus_q, mirrored):
    truth = stokestui.simulate("hmi", size=(size, size), seed=size).truth
    assert abs(check(Maps(dict(truth), truth.cards | UNSTATED)).cards["AMBANGLE"]) < 10
    cards = truth.cards | Corrections(plus_q=plus_q, mirrored=mirrored).cards()
    wrong = fields.as_maps(reframed(vector_of(truth), plus_q, mirrored), cards, noise=50)
    assert advice(wrong) == {"mirrored": False, "plus_q": 0}


def test_a_wrong_frame_stops_an_inversion_unless_it_is_trusted():
    observation = stokestui.simulate("hmi", size=(32, 32)).observation
    mirrored = replace(observation, corrections=Corrections(plus_q=0, mirrored=True))
    with pytest.raises(InputError, match=r"calibrate\.mirrored = false"):
        stokestui.invert(mirrored, disambiguate=True)
    assert "BR" in stokestui.invert(mirrored, disambiguate=True, trust_frame=True)


def test_an_observed_region_and_its_parts_pass(sharp):
    assert abs(check(fields.as_maps(sharp, UNSTATED)).cards["AMBANGLE"]) < 20
    for side in 24, 64:
        for y, x in np.ndindex(5, 10):  # the quiet Sun and the sheared inversion line among them
            part = sharp[:, 70 * y : 70 * y + side, 70 * x : 70 * x + side]
            assert "BX_RESOLVED" in check(fields.as_maps(part, UNSTATED))


@pytest.mark.parametrize(
    ("degrees", "mirrored", "remedy"),
    [
        (0, True, "0° - AZIMUTH"),
        (90, True, "90° - AZIMUTH"),
        (45, True, "45° - AZIMUTH"),
        (90, False, "90° + AZIMUTH"),
        (45, False, "135° + AZIMUTH"),
        (-45, False, "45° + AZIMUTH"),
    ],
)
def test_an_observed_region_in_a_wrong_frame_is_refused(sharp, degrees, mirrored, remedy):
    with pytest.raises(InputError, match=re.escape(f"about {remedy}")):
        check(fields.as_maps(reframed(sharp, degrees, mirrored)))


def test_a_scan_whose_azimuth_came_mirrored(shared):
    vector = vector_of(stokestui.read_maps(shared / "ar12665" / "atmosphere.fits"))
    told = advice(fields.as_maps(vector, UNSTATED))
    assert told["mirrored"]
    mended = fields.as_maps(reframed(vector, told["plus_q"], mirrored=True), STATED)
    assert check(mended).cards["AMBALIGN"] > 0.5
