import numpy as np
import pytest

from stokestui import Flag, InputError, Maps
from stokestui.ambiguity import resolve
from tests.ambiguity import fields

PLUS_Q = {"AZIMREF": "counter-clockwise from +Q, modulo 180 deg"}
ADDED = ("AZIMUTH_RESOLVED", "BX_RESOLVED", "BY_RESOLVED", "AZIMUTH_CONFIDENCE")


@pytest.fixture(scope="module")
def bipole():
    return fields.seen(fields.FIELDS["bipole, other twist"], 64)


def turned(vector, degrees):
    transverse = (vector[0] + 1j * vector[1]) * np.exp(1j * np.radians(degrees))
    return np.array([transverse.real, transverse.imag, vector[2]])


def test_a_twisted_region_inverted_from_noisy_spectra(bipole):
    vector, cards = bipole
    maps = fields.inverted(vector, cards)
    assert fields.score(resolve(maps, "potential"), vector) < 90
    assert fields.score(resolve(maps), vector) > 99


@pytest.mark.parametrize("place", [(0, 0), (50, 25)], ids=str)
@pytest.mark.parametrize("name", fields.FIELDS)
def test_analytic_fields(name, place):
    vector, cards = fields.seen(fields.FIELDS[name], 96, *place)
    assert fields.score(resolve(fields.as_maps(vector, cards, noise=70)), vector) > 99


def test_a_full_disc():
    vector, cards = fields.full_disc(400)
    maps = fields.as_maps(np.nan_to_num(vector), cards, noise=70)
    resolved = resolve(maps)
    assert fields.score(resolved, vector) > 99
    assert fields.score(resolve(maps, "potential"), vector) > 85
    for name in *ADDED, "BR":
        np.testing.assert_equal(np.isnan(resolved[name]), np.isnan(vector[2]))


def test_the_maps_agree_and_say_how_they_were_made(bipole):
    maps, calls = fields.as_maps(bipole[0]), []
    resolved = resolve(maps, progress=lambda *call: calls.append(call))
    assert list(resolved) == [*maps, *ADDED]
    assert (resolved.cards["AMBIG"], resolved.cards["AMBPOINT"]) == ("energy", False)
    assert calls[-1][0] == calls[-1][1]
    azimuth = resolved["AZIMUTH_RESOLVED"]
    assert 0 <= azimuth.min() < 10 < 350 < azimuth.max() < 360
    np.testing.assert_allclose(
        np.hypot(maps["BX"], maps["BY"]) * np.exp(1j * np.radians(azimuth)),
        resolved["BX_RESOLVED"] + 1j * resolved["BY_RESOLVED"],
        atol=0.01,
    )


def test_threads_change_nothing():
    maps = fields.as_maps(*fields.full_disc(120), noise=300)
    np.testing.assert_equal(dict(resolve(maps, threads=1)), dict(resolve(maps, threads=3)))


def test_gaps_stay_empty_and_spoil_nothing():
    vector, cards = fields.seen(fields.FIELDS["opposite twists"], 96, 50, 25)
    missing = np.random.default_rng(0).random(vector.shape[1:]) < 0.1
    missing[:, 30:34] = missing[:, 45::7] = missing[70:, :20] = True
    resolved = resolve(fields.as_maps(np.where(missing, np.nan, vector), cards, noise=70))
    assert fields.score(resolved, vector) > 99
    for name in *ADDED, "BPHI":
        np.testing.assert_equal(np.isnan(resolved[name]), missing)


def test_failed_fits_do_not_mislead_the_rest():
    vector, cards = fields.seen(fields.FIELDS["opposite twists"], 200, 20, 10)
    random = np.random.default_rng(0)
    failed = random.random(vector.shape[1:]) < 0.02
    spoilt = np.where(failed, random.normal(0, 2500, vector.shape), vector)
    assert fields.score(resolve(fields.as_maps(spoilt, cards, noise=70)), vector * ~failed) > 99


def test_a_filling_factor_is_applied_and_left_out_of_the_result(bipole):
    vector, _ = bipole
    share = np.random.default_rng(0).uniform(0.05, 1, vector.shape[1:])
    maps = fields.as_maps(vector / share)
    resolved, plain = (
        resolve(Maps({**maps, "FILLING_FACTOR": share})),
        resolve(fields.as_maps(vector)),
    )
    np.testing.assert_allclose(resolved["BX_RESOLVED"] * share, plain["BX_RESOLVED"], atol=0.1)
    np.testing.assert_allclose(resolved[ADDED[-1]], plain[ADDED[-1]], atol=0.01)


def test_with_a_filling_factor_the_flux_densities_are_resolved_too():
    vector, cards = fields.seen(fields.bipole, 48, 40, 20)
    share = np.random.default_rng(0).uniform(0.05, 1, vector.shape[1:])
    resolved = resolve(Maps({**fields.as_maps(vector / share), "FILLING_FACTOR": share}, cards))
    plain = resolve(fields.as_maps(vector, cards))
    for name in "BX_RESOLVED", "BY_RESOLVED", "BR", "BTHETA", "BPHI":
        np.testing.assert_allclose(resolved[f"FLUX_{name}"], plain[name], atol=0.1)
    assert "FLUX_BR" not in plain
    assert "FLUX_BR" not in resolve(Maps(dict(resolved)))  # the pointing is gone


@pytest.mark.parametrize("method", ["energy", "potential"])
def test_confidence_tells_right_from_wrong(method):
    vector, cards = fields.seen(fields.bipole, 128)
    resolved = resolve(fields.as_maps(vector, cards, noise=300), method)
    sure, right = resolved["AZIMUTH_CONFIDENCE"], fields.right(resolved, vector)
    assert 0 <= sure.min() < sure.max() <= 1
    assert right[sure > 0.5].mean() > 0.98
    assert right[sure < 0.1].mean() < 0.8
    assert np.median(sure[np.hypot(*vector[:2]) < 150]) < 0.2


@pytest.mark.parametrize("doubt", [{"BX_ERR": 1e3, "BY_ERR": 1e3}, {"FLAGS": Flag.WEAK_AZIMUTH}])
def test_errors_and_flags_lower_the_confidence(bipole, doubt):
    maps = fields.as_maps(bipole[0])
    doubted = Maps({**maps, **{name: np.full(maps.shape, value) for name, value in doubt.items()}})
    assert np.median(resolve(maps)["AZIMUTH_CONFIDENCE"]) > 0.9
    assert resolve(doubted)["AZIMUTH_CONFIDENCE"].max() < 0.21


@pytest.mark.parametrize("degrees", [60, 90, -70])
def test_a_wrong_plus_q_is_refused(degrees):
    vector = turned(fields.seen(lambda *at: fields.bipole(*at, (0, 0)), 64)[0], degrees)
    with pytest.raises(InputError, match=r"calibrate\.plus_q"):
        resolve(fields.as_maps(vector, PLUS_Q, noise=70))
    angle = resolve(fields.as_maps(vector), trust_frame=True).cards["AMBANGLE"]
    assert abs((angle - degrees + 90) % 180 - 90) < 3


def test_twist_is_not_taken_for_a_wrong_plus_q():
    vector, cards = fields.seen(fields.FIELDS["opposite twists"], 64, 50, 25)
    assert resolve(fields.as_maps(vector, cards | PLUS_Q, noise=70)).cards["AMBANGLE"] < -60


@pytest.mark.parametrize("noise", [0, 100])
def test_an_empty_field_is_not_refused_and_not_trusted(noise):
    resolved = resolve(fields.as_maps(np.zeros((3, 40, 50)), PLUS_Q, noise))
    assert resolved["AZIMUTH_CONFIDENCE"].mean() < 0.15


def test_what_cannot_be_resolved(bipole):
    vector, cards = bipole
    for small in vector[:, :, :1], vector[:, 0], vector[:, :1, :1], np.nan * vector:
        with pytest.raises(InputError, match="at least 4 rows"):
            resolve(fields.as_maps(small))
    with pytest.raises(InputError, match="off the limb"):
        resolve(fields.as_maps(vector, cards | {"CRVAL1": 1200}))
    with pytest.raises(InputError, match="in metres"):
        resolve(fields.as_maps(vector, cards | {"DSUN_OBS": 1.0}))
    with pytest.raises(InputError, match="did you mean 'energy'"):
        resolve(fields.as_maps(vector), "enrgy")
    with pytest.raises(InputError, match="BX, BY, BZ"):
        resolve(Maps({"AZIMUTH": vector[0]}))
