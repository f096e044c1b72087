"""By default, a field that fills part of its pixel gets a share, and no other does."""

import numpy as np
import pytest

import stokestui
from stokestui import Flag, InputError
from tests import reference, samples

HINODE = samples.HINODE_GRID, samples.PEER_LINES["6301-6302"]
HMI = samples.HMI_GRID, samples.PEER_LINES["6173"]
INFRARED = samples.INFRARED_GRID, samples.INFRARED


def visible(count, field, **others):
    return samples.atmospheres(count, 3, field, (0.027, 0.035), (8, 18)) | others


def observed(truth, share, sampling, fwhm=0.025, noise=1e-3):
    def seen(atmosphere):
        return reference.smeared(atmosphere, *sampling, reference.gaussian(fwhm), 0.007, 2 * fwhm)

    stokes = samples.with_noise(reference.partly_filled(seen, truth, share), noise)
    return stokestui.from_array(stokes, *sampling, psf=fwhm, continuum=1, noise=noise)


def flux(truth, share):
    return share * truth["B"] * np.cos(np.radians(truth["INCLINATION"]))


@pytest.fixture(scope="module")
def plage():
    truth = visible(100, (1400, 1400), INCLINATION=20)
    return observed(truth, 0.25, HINODE), truth


@pytest.mark.parametrize("share", [0.2, 0.35, 0.5])
def test_plage_has_its_flux_and_its_inclination(share):
    truth = visible(100, (1100, 1700), INCLINATION=np.linspace(18, 45, 100))
    maps = stokestui.invert(observed(truth, share, HINODE))
    np.testing.assert_allclose(maps["BZ"][0], flux(truth, share), rtol=0.04)
    np.testing.assert_allclose(maps["INCLINATION"][0], truth["INCLINATION"], atol=3)
    np.testing.assert_allclose(maps["B"], maps["FILLED_SHARE"] * maps["B_INTRINSIC"], rtol=1e-6)
    np.testing.assert_allclose(maps["B_INTRINSIC"][0], truth["B"], rtol=0.06)
    assert 0.55 < np.mean(abs(maps["BZ"] - flux(truth, share)) < maps["BZ_ERR"]) < 0.82
    assert "FILLING_FACTOR" not in maps  # which a program would multiply B by


def test_a_split_line_has_its_share_too():
    truth = samples.atmospheres(200, field=(900, 2000))
    stokes = reference.partly_filled(lambda a: reference.synthesize(a, *INFRARED), truth, 0.15)
    maps = stokestui.invert(stokestui.from_array(samples.with_noise(stokes), *INFRARED))
    assert np.mean(abs(maps["FILLED_SHARE"] - 0.15) < 0.02) > 0.98


@pytest.mark.parametrize("sampling", [HINODE, HMI], ids=["hinode", "hmi"])
def test_filled_pixels_keep_the_fit_without_shares(sampling):
    truth = visible(3000, (10, 2500))
    truth["B"][::2] /= 8
    stokes = samples.noisy(truth, *sampling)
    observation = stokestui.from_array(stokes, *sampling, continuum=1, noise=1e-3)
    maps, plain = (stokestui.invert(observation, filling_factor=f) for f in (None, False))
    filled = maps["FILLED_SHARE"] == 1
    assert filled.mean() > 0.999
    for name in "B", "INCLINATION", "VLOS", "CHI2":
        np.testing.assert_array_equal(maps[name][filled], plain[name][filled])
    assert "FILLED_SHARE" not in plain


def test_where_the_spectra_cannot_tell_the_errors_say_so():
    truth = visible(200, (1400, 1400), INCLINATION=20)
    observation = observed(truth, 0.25, HMI, fwhm=0.075, noise=5e-3)

    def covered(maps):
        return np.mean(abs(maps["INCLINATION"] - 20) < 2 * maps["INCLINATION_ERR"])

    maps = stokestui.invert(observation)
    assert np.mean(maps["FILLED_SHARE"] == 1) > 0.5
    assert covered(maps) > 0.85
    assert covered(stokestui.invert(observation, filling_factor=False)) < covered(maps) - 0.15


def test_the_misfit_of_a_missing_share_is_no_spike():
    truth = visible(400, (1200, 1600), INCLINATION=25)
    assert not stokestui.invert(observed(truth, 0.3, HMI, fwhm=0.075))["DROPPED"].any()


def test_the_maps_give_back_the_spectra(plage, tmp_path):
    observation, truth = plage
    stokestui.invert(observation, output=tmp_path / "maps.fits")
    maps = stokestui.read_maps(tmp_path / "maps.fits")
    misfit = (stokestui.fitted(observation, maps) - observation.at()) / 1e-3
    np.testing.assert_allclose(np.square(misfit).mean(axis=(2, 3)), maps["CHI2"], rtol=2e-3)
    true = reference.partly_filled(lambda a: reference.synthesize(a, *HINODE), truth, 0.25)
    assert abs(stokestui.synthesize(maps, *HINODE)[0] - true).max() < 4e-3
    averaged = {name: np.broadcast_to(truth[name], (1, 100)) for name in truth}
    assert stokestui.compare(maps, averaged | {"B": averaged["B"] / 4})["B"]["mae"] < 4


@pytest.mark.parametrize("keys", [{"fixed": {"b": 900}}, {"bounds": {"b": (900, 3000)}}])
def test_a_field_that_is_held_up_stays_there(plage, keys):
    assert stokestui.invert(plage[0], **keys)["B"].min() >= 900


def test_real_plage_gets_a_share_and_the_umbra_keeps_its_field(shared):
    maps = stokestui.invert(stokestui.read(shared / "hinode" / "SP3D*.fits"))
    plage = (maps["CONTINUUM"] > 0.9) & (abs(maps["BZ"]) > 150)
    assert np.mean(maps["FILLED_SHARE"][plage] < 0.7) > 0.6
    assert 900 < np.median(maps["B_INTRINSIC"][plage & (maps["FILLED_SHARE"] < 1)]) < 1700
    assert np.all(maps["FILLED_SHARE"][maps["CONTINUUM"] < 0.5] == 1)


def test_a_network_learns_the_shares():
    truth, share = samples.atmospheres(4000, field=(1200, 1800)), np.resize([0.3, 1], 4000)
    seen = reference.synthesize(truth, *INFRARED), reference.synthesize(truth | {"B": 0}, *INFRARED)
    stokes = samples.with_noise(seen[1] + share[:, None, None] * (seen[0] - seen[1]))
    observation = stokestui.from_array(stokes.reshape(40, 100, 4, -1), *INFRARED)
    model = stokestui.train((observation, stokestui.invert(observation)), epochs=12)
    maps = stokestui.invert(observation, model)
    assert np.median(abs(maps["FILLED_SHARE"].ravel() - share)[::2]) < 0.03
    assert np.mean(maps["FILLED_SHARE"].ravel()[1::2] == 1) > 0.95
    assert np.median(abs(maps["B"].ravel() / (share * truth["B"]) - 1)[::2]) < 0.08
    assert np.mean(maps["FLAGS"] & Flag.NOT_TRUSTED > 0) < 0.2
    unshared = stokestui.invert(observation, model, filling_factor=False)
    np.testing.assert_allclose(unshared["B"], maps["B"], rtol=1e-5)
    with pytest.raises(InputError, match="another `stray_light` or `filling_factor`"):
        stokestui.invert(observation, model, filling_factor=True)


def test_a_result_holds_the_strength_within_a_share(plage):
    maps = stokestui.invert(plage[0])
    held = stokestui.invert(plage[0], fixed={"b": maps}, filling_factor=True)
    np.testing.assert_allclose(held["FLUX_BZ"], maps["BZ"], rtol=0.01)
