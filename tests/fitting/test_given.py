"""A user's mask, start, fixed maps and stray light."""

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import Flag, InputError
from tests import reference, samples

GRID, LINES = samples.INFRARED_GRID, samples.INFRARED


@pytest.fixture(scope="module")
def observation(spectra):
    return stokestui.from_array(spectra, GRID, LINES, continuum=1, noise=1e-3)


@pytest.mark.parametrize("keys", [{}, {"regularise": True}, {"components": 2}])
def test_only_the_pixels_of_a_mask_are_fitted(observation, truth, keys, small_tiles):
    mask = truth["B"] > 1500
    mask[:4] = False
    maps = stokestui.invert(observation, mask=mask, **keys)
    np.testing.assert_array_equal(maps["FLAGS"] & Flag.NO_DATA == 0, mask)
    np.testing.assert_allclose(maps["B"], np.where(mask, truth["B"], np.nan), rtol=0.03)


def test_images_of_the_whole_frame_are_cropped_with_it(spectra, truth, tmp_path):
    fits.writeto(tmp_path / "mask.fits", (truth["B"] > 1500).astype(np.uint8))
    fits.writeto(tmp_path / "v.fits", 1000 * truth["VLOS"], fits.Header({"BUNIT": "m/s"}))
    part = stokestui.from_array(spectra, GRID, LINES, crop={"x": (5, 15)})
    maps = stokestui.invert(part, mask=tmp_path / "mask.fits", fixed={"vlos": tmp_path / "v.fits"})
    expected = np.where(truth["B"] > 1500, truth["VLOS"], np.nan)[:, 5:15]
    np.testing.assert_allclose(maps["VLOS"], expected, atol=1e-6)


@pytest.mark.parametrize("name", reference.PARAMETERS)
def test_each_parameter_can_be_held_at_a_map(observation, truth, name):
    maps = stokestui.invert(observation, fixed={name.lower(): truth[name]})
    np.testing.assert_allclose(maps[name], truth[name], rtol=2e-5, atol=1e-4)
    assert not maps[f"{name}_ERR"].any()
    assert np.quantile(maps["CHI2"], 0.95) < 1.2


def test_a_fixed_map_is_in_the_frame_of_the_maps(spectra, truth):
    turned = stokestui.from_array(spectra, GRID, LINES, calibrate={"plus_q": 30, "mirrored": True})
    azimuth = stokestui.invert(turned)["AZIMUTH"]
    assert np.median(stokestui.invert(turned, fixed={"azimuth": azimuth})["CHI2"]) < 1.2


def test_the_fit_starts_from_given_maps(observation, truth, maps, tmp_path):
    maps.write(tmp_path / "start.fits")
    for start in truth, tmp_path / "start.fits":
        assert np.median(stokestui.invert(observation, start=start, quick=True)["CHI2"]) < 1.2
    astray = stokestui.invert(observation, start={"B": 5900, "VLOS": 25})
    np.testing.assert_allclose(astray["B"], maps["B"], rtol=0.01)
    first = stokestui.invert(observation, start={"vlos": 0.5}, quick=True)
    np.testing.assert_allclose(first["VLOS"], 0.5)
    np.testing.assert_array_equal(first["B"], stokestui.invert(observation, quick=True)["B"])


@pytest.mark.parametrize("form", ["array", "text", "counts"])
def test_a_stray_profile_takes_the_place_of_the_quiet_suns(truth, form, tmp_path):
    profile = 1 - 0.4 * np.exp(-np.square((GRID - GRID.mean() - 0.2) / 0.25))
    stokes = 0.7 * reference.synthesize(truth, GRID, LINES)
    stokes[..., 0, :] += 0.3 * profile
    counts = 2000 * samples.with_noise(stokes)
    observation = stokestui.from_array(counts, GRID, LINES, continuum=2000, noise=1e-3)
    np.savetxt(tmp_path / "stray.txt", np.c_[GRID, profile][::-1], header="wavelength I")
    given = {"array": profile, "text": tmp_path / "stray.txt", "counts": 2000 * profile}[form]
    maps = stokestui.invert(observation, stray_profile=given, output=tmp_path / "maps.fits")
    assert np.median(maps["FILLING_FACTOR"]) == pytest.approx(0.7, abs=0.02)
    assert np.quantile(abs(maps["B"] / truth["B"] - 1), 0.9) < 0.02
    chi2 = np.square((stokestui.fitted(observation, maps) - observation.at()) / 1e-3)
    np.testing.assert_allclose(chi2.mean(axis=(2, 3)), maps["CHI2"], rtol=2e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mask": np.ones((20, 12))}, r"has the shape \(20, 12\)"),
        ({"mask": np.zeros((12, 20))}, "leaves no pixel"),
        ({"mask": "absent.fits"}, "absent.fits"),
        ({"fixed": {"b": np.full((12, 20), -5)}}, "beyond its `bounds`"),
        ({"fixed": {"colour": np.ones((12, 20))}}, "unknown key 'colour'"),
        ({"start": "hsra.mod"}, 'needs atmosphere = "lte"'),
        ({"start": np.ones((12, 20))}, "maps by name"),
        ({"stray_profile": np.ones(7)}, "each of the 60 wavelengths"),
        ({"stray_profile": np.ones(60), "stray_light": False}, "needs a `stray_light`"),
    ],
)
def test_what_cannot_be_used_is_named(observation, keys, message):
    with pytest.raises(InputError, match=message):
        stokestui.invert(observation, **keys)


def test_a_stray_profile_is_in_the_order_of_the_spectra(spectra):
    profile = np.linspace(0.9, 1, 60) - 0.4 * np.exp(-np.square((GRID - GRID[33]) / 0.25))
    up, down = (
        stokestui.invert(
            stokestui.from_array(spectra[..., order], GRID[order], LINES, continuum=1),
            stray_profile=profile[order],
            stray_light=0.1,
        )
        for order in (np.s_[:], np.s_[::-1])
    )
    np.testing.assert_array_equal(up["B"], down["B"])


def test_a_workspace_follows_these_files(workspace, truth):
    fits.writeto(path := workspace.root / "v.fits", truth["VLOS"])
    workspace.add("results", "held", observation="spot", fixed={"vlos": "v.fits"}, mask="v.fits")
    workspace.run("held")
    np.testing.assert_allclose(workspace.maps("held")["VLOS"], truth["VLOS"], atol=1e-6)
    fits.writeto(path, truth["VLOS"] + 0.1, overwrite=True)
    workspace.run("held")
    np.testing.assert_allclose(workspace.maps("held")["VLOS"], truth["VLOS"] + 0.1, atol=1e-6)
