from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError
from stokestui.fitting.forward import fitted_spectra
from stokestui.instruments import observe
from stokestui.settings import ReadSettings
from tests import reference, samples

GRID, LINES = samples.INFRARED_GRID, samples.INFRARED
KM_S = 15648.514 / 299792.458  # Å


@pytest.fixture(scope="module")
def scene():
    """A third of it is magnetic, and the quiet rest has a mean velocity of zero."""
    truth = samples.atmospheres((30, 20))
    truth["B"][10:], truth["VLOS"][10:] = 0, np.tile([0.5, -0.5], 10)
    return truth


def observed(stokes, **settings):
    return stokestui.from_array(stokes, GRID, LINES, **settings)


def test_slope_zero_and_crosstalk_are_measured_and_taken_out(scene):
    stokes = samples.noisy(scene, GRID + 0.37) * (1 - 0.01 * (GRID - GRID.mean()))
    stokes[:, :, 1:] += np.reshape([0.004, -0.002, 0.01], (3, 1)) * stokes[:, :, :1]
    observation = observed(9000 * stokes, instrument="niris", psf=False)
    made = observation.calibration()
    assert made["slope"] == pytest.approx(-0.01, abs=2e-4)
    assert made["wavelength"] == pytest.approx(0.37, abs=0.003)
    assert made["crosstalk"] == pytest.approx([0.004, -0.002, 0.01], abs=1e-4)
    assert made["continuum"] == pytest.approx(9000, rel=0.003)
    maps = stokestui.invert(observation)
    assert np.median(abs(maps["VLOS"] - scene["VLOS"])) < 0.06
    assert np.median(abs(maps["B"] - scene["B"])[:10]) < 4
    assert maps.cards["WAVEZERO"] == made["wavelength"]

    raw = observed(9000 * stokes, instrument="niris", psf=False, calibrate=False)
    assert raw.calibration().keys() == {"continuum", "noise"}
    assert np.median(stokestui.invert(raw)["VLOS"] - scene["VLOS"]) == pytest.approx(
        -0.37 / KM_S, 0.05
    )


def test_one_correction_can_be_given_or_switched_off(scene):
    given = {"wavelength": 0.1, "crosstalk": False}
    made = observed(samples.noisy(scene), instrument="niris", calibrate=given).calibration()
    assert (made["wavelength"], "crosstalk" in made, "slope" in made) == (0.1, False, True)


def test_a_blend_does_not_tilt_the_continuum(scene):
    stokes = samples.noisy(scene) * (1 - 0.2 * np.exp(-np.square((GRID - 15650.9) / 0.12)))
    assert abs(observed(stokes, calibrate={"slope": True}).corrections.slope) < 3e-4


@pytest.mark.parametrize(("unit", "per_angstrom"), [("Angstrom", 1), ("nm", 0.1)])
def test_a_cavity_map_is_taken_out_of_the_velocity(scene, tmp_path, unit, per_angstrom):
    cavity = np.random.default_rng(0).normal(0, 0.05, (30, 20))
    # A pixel tuned to the red sees the line to the blue.
    stokes = samples.noisy(scene | {"VLOS": scene["VLOS"] - cavity / KM_S})
    fits.writeto(
        path := tmp_path / "cavity.fits", cavity * per_angstrom, fits.Header({"BUNIT": unit})
    )
    observation = observed(stokes, calibrate={"cavity": str(path)}, crop={"x": (3, 19)}, stride=2)
    assert abs(stokestui.invert(observation)["VLOS"] - scene["VLOS"][::2, 3:19:2]).max() < 0.1


@pytest.mark.parametrize("mirrored", [False, True])
def test_azimuth_and_velocity_are_brought_to_the_image_and_the_sun(scene, mirrored):
    turned = (scene["AZIMUTH"] - 35) * (-1 if mirrored else 1)
    stokes = samples.noisy(scene | {"AZIMUTH": turned, "VLOS": scene["VLOS"] + 2})
    cube = replace(observed(stokes).cube, plus_q=35.0, mirrored=mirrored, observer_speed=2.0)
    observation = observe(cube, LINES, ReadSettings())
    maps = stokestui.invert(observation)
    assert np.median(samples.azimuth_gap(maps["AZIMUTH"], scene["AZIMUTH"])[:10]) < 0.5
    assert np.median(abs(maps["VLOS"] - scene["VLOS"])) < 0.03
    assert "+x axis" in maps.cards["AZIMREF"]
    model = fitted_spectra(observation, maps.cards, maps.at(2, 3), (2, 3))[..., 0]
    assert abs(model - stokes[2, 3]).max() < 5e-3

    raw = stokestui.invert(observe(cube, LINES, ReadSettings(calibrate=False)))
    assert np.median(samples.azimuth_gap(raw["AZIMUTH"], turned)[:10]) < 0.5
    assert "+Q" in raw.cards["AZIMREF"]


def test_weights_mask_a_telluric_line(truth, spectra):
    stokes = spectra.copy()
    stokes[:, :, 0] *= 1 - 0.1 * np.exp(-np.square((GRID - 15649.2) / 0.2))
    plain, masked = (
        stokestui.invert(observed(stokes, noise=1e-3, continuum=1, weights=weights))
        for weights in ([], [[15648.7, 15649.7, 0, 1, 1, 1]])
    )
    assert (
        np.median(abs(masked["B"] - truth["B"])) < 4 < 10 < np.median(abs(plain["B"] - truth["B"]))
    )
    assert np.median(masked["CHI2"]) == pytest.approx(0.96, abs=0.03)


def test_more_weight_on_the_core_leaves_the_continuum_and_the_guess(spectra):
    plain, stressed = (observed(spectra, weights=w) for w in ([], [[15648.4, 15648.6, 5]]))
    assert stressed.continuum == plain.continuum
    guesses = [stokestui.invert(each, quick=True)["B"] for each in (plain, stressed)]
    np.testing.assert_array_equal(*guesses)


def test_a_weight_is_a_factor_on_the_residual(spectra):
    halved = observed(spectra, noise=1e-3, weights=[[15640, 15660, 0.5]])
    ours, theirs = map(stokestui.invert, (halved, observed(spectra, noise=2e-3)))
    for name in "B", "B_ERR", "CHI2":
        np.testing.assert_allclose(ours[name], theirs[name], rtol=2e-3)


def test_parameters_can_be_fixed(spectra):
    observation = observed(spectra, calibrate={"plus_q": 20})
    maps = stokestui.invert(observation, fixed={"damping": 0.25, "AZIMUTH": 70})
    np.testing.assert_allclose(
        [maps["DAMPING"], maps["AZIMUTH"]],
        np.reshape([0.25, 70], (2, 1, 1)) * np.ones((12, 20)),
        rtol=1e-5,
    )
    assert maps["AZIMUTH_ERR"].max() < 1e-3
    with pytest.raises(InputError, match="did you mean 'damping'"):
        stokestui.invert(observation, fixed={"dampng": 1})


def test_a_quick_look_is_rough_but_right(truth, spectra):
    maps = stokestui.invert(observed(spectra), quick=True)
    assert 0.01 < np.median(abs(maps["B"] / truth["B"] - 1)) < 0.2
    assert np.mean(np.sign(maps["BZ"]) == np.sign(90 - truth["INCLINATION"])) > 0.97
    assert maps.cards["METHOD"] == "first guess"


def test_binning_averages_spectra_and_keeps_their_place(tmp_path):
    truth = {
        name: np.kron(image, np.ones((3, 3))) for name, image in samples.atmospheres((6, 8)).items()
    }
    stokes = samples.noisy(truth)
    cards = {"CRPIX1": 5.0, "CRPIX2": 2.0, "CDELT1": 0.1, "CDELT2": 0.1}
    path = samples.write_cube(tmp_path / "cube.fits", stokes, **cards)
    observation = stokestui.read(path, LINES, binning=3, crop={"x": (3, 23)}, stride=2, continuum=1)
    np.testing.assert_allclose(
        observation.stokes()[:, :, 1, 2], stokes[6:9, 15:18].mean(axis=(0, 1)), atol=1e-6
    )
    assert observation.noise[3] == pytest.approx(1e-3 / 3, rel=0.15)
    maps = stokestui.invert(observation)
    assert [maps.cards[key] for key in cards] == pytest.approx([1, 1, 0.6, 0.6])
    whole = stokestui.invert(stokestui.read(path, LINES))
    assert stokestui.compare(maps, observation.aligned(whole, "whole"))["BX"]["mae"] < 5


def test_a_coarse_scan_has_its_noise_measured():
    truth = samples.atmospheres(2000, field=(0, 200), width=(0.025, 0.035), eta0=(4, 12))
    lines = ["FeI-6173"]
    stokes = reference.smeared(
        truth,
        samples.HMI_GRID,
        list(stokestui.settings.lines.find_lines(lines).values()),
        reference.hmi_filter,
        0.01,
    )
    observation = stokestui.from_array(
        samples.with_noise(stokes), samples.HMI_GRID, lines, continuum=1
    )
    assert observation.noise[:3] == pytest.approx([1e-3] * 3, rel=0.5)


def test_a_line_that_is_not_fitted_does_not_bend_its_neighbour():
    pair = samples.PEER_LINES["6301-6302"]
    truth = samples.atmospheres(60, width=(0.025, 0.035), eta0=(8, 20))
    both, alone = (samples.noisy(truth, samples.HINODE_GRID, lines) for lines in (pair, pair[1:]))
    observation = stokestui.from_array(both, samples.HINODE_GRID, pair[1:], noise=1e-3)
    assert len(observation.wavelength) < 65
    assert np.median(abs(stokestui.invert(observation)["B"] / truth["B"] - 1)) < 0.003
    assert len(stokestui.from_array(alone, samples.HINODE_GRID, pair[1:]).wavelength) == 112


def test_a_few_pixels_keep_their_own_velocity(truth):
    flowing = {name: image[:2, :3] for name, image in truth.items()} | {
        "VLOS": np.full((2, 3), 3.0)
    }
    maps = stokestui.invert(observed(samples.noisy(flowing), instrument="niris", psf=False))
    np.testing.assert_allclose(maps["VLOS"], 3, atol=0.1)


def test_resolving_an_instruments_azimuth_needs_its_plus_q(spectra):
    with pytest.raises(InputError, match=r"niris maps counts from \+Q.*calibrate\.plus_q"):
        stokestui.invert(observed(spectra, instrument="niris"), disambiguate=True)
    known = observed(spectra, instrument="niris", calibrate={"plus_q": 0})
    assert "AZIMUTH_RESOLVED" in stokestui.invert(known, disambiguate=True)
