"""Values that are not measurements cost themselves, and nothing more. All are simulated."""

import numpy as np
import pytest

import stokestui
from stokestui import Flag, InputError
from stokestui.settings.lines import CATALOGUE
from tests import reference, samples

GRID = samples.INFRARED_GRID
HMI_LINE = [CATALOGUE["FeI-6173"]]


def fit(stokes, grid=GRID, lines=samples.INFRARED, **keys):
    return stokestui.invert(stokestui.from_array(stokes, grid, lines, **keys))


def assert_same_field(maps, clean, sigmas=2):
    for name in "B", "INCLINATION", "VLOS":
        assert (abs(maps[name] - clean[name]) < sigmas * maps[f"{name}_ERR"]).all(), name
    assert not (maps["FLAGS"] & ~Flag.WEAK_AZIMUTH.value).any()


@pytest.mark.parametrize("psf", [False, 0.02])
def test_a_gap_is_as_if_its_wavelength_were_not_there(spectra, psf):
    keys, damaged = {"noise": 1e-3, "continuum": 1, "psf": psf}, spectra.copy()
    damaged[::3, :, :, 27] = np.nan
    maps = fit(damaged, **keys)
    without = fit(np.delete(spectra, 27, axis=-1), np.delete(GRID, 27), **keys)
    assert (abs(maps["B"] - without["B"]) < 0.4 * without["B_ERR"])[::3].all()
    for name in "B_ERR", "CHI2":
        np.testing.assert_allclose(maps[name][::3], without[name][::3], rtol=0.03)
    np.testing.assert_array_equal(maps["DROPPED"][:3, 0], [4, 0, 0])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, -9999, 500, 3, 0.25, -0.02])
@pytest.mark.parametrize("stokes", [0, 1, 3, slice(None)])
def test_one_bad_sample_costs_only_itself(spectra, stokes, value):
    damaged, random = spectra.copy(), np.random.default_rng(0)
    for y, x in np.ndindex(4, 20):
        damaged[y, x, stokes, random.integers(60)] += value
    found, maps = fit(damaged, continuum=1), fit(spectra, continuum=1)
    assert_same_field(found, maps, 3)
    assert (found["DROPPED"][:4] >= 1).all()
    assert not found["DROPPED"][4:].any()
    assert abs(found["CONTINUUM"] - maps["CONTINUUM"]).max() < 0.02
    assert found["CHI2"].max() < 1.6


def test_a_track_across_three_wavelengths_is_left_out(spectra, maps):
    damaged = spectra.copy()
    damaged[:2, :, :, 31:34] += [0.1, 0.2, 0.12]
    assert_same_field(fit(damaged), maps, 4)


def test_a_spike_in_a_scan_of_six_points():
    truth = samples.atmospheres(300, field=(800, 2000), width=(0.03, 0.04), eta0=(5, 15))
    stokes = samples.noisy(truth, samples.HMI_GRID, HMI_LINE)
    stokes[np.arange(60), np.arange(60) % 4, np.arange(60) % 6] += 0.3
    maps = fit(stokes, samples.HMI_GRID, HMI_LINE, noise=1e-3)
    right = abs(maps["B"][0] - truth["B"]) < 4 * maps["B_ERR"][0]
    assert right[:60].mean() > 0.95
    assert np.mean(maps["DROPPED"][0, :60] > 0) > 0.95
    assert not maps["DROPPED"][0, 60:].any()


@pytest.mark.parametrize("level", [0, 0.3, 2])
def test_a_dead_or_stuck_wavelength_is_left_out(spectra, maps, level):
    damaged = spectra.copy()
    damaged[..., 40] = np.random.default_rng(0).normal(0, 1e-3, (12, 20, 4))
    damaged[..., 0, 40] += level
    observation = stokestui.from_array(damaged, GRID, samples.INFRARED)
    assert observation.summary()["dead_wavelengths"] == [GRID[40]]
    assert_same_field(stokestui.invert(observation), maps, 3)


def test_masks_hide_pixels_and_single_values(spectra, maps):
    masked = np.ma.masked_array(np.round(10_000 * spectra).astype(int))
    masked[5, :, 3, 30] += 100
    masked[:2] = masked[5, :, 3, 30] = np.ma.masked
    for given in masked, list(masked):
        found = fit(given)
        assert (found["FLAGS"][:2] == Flag.NO_DATA).all()
        assert (found["DROPPED"][5] == 1).all()
        assert abs(found["B"] - maps["B"])[2:].max() < 10


@pytest.mark.parametrize("absent", [0, np.nan])
@pytest.mark.parametrize("crosstalk", [False, (0.001, 0.002, 0)])
def test_i_and_v_alone(spectra, truth, absent, crosstalk):
    stokes = spectra.copy()
    stokes[:, :, 1:3] = absent
    observation = stokestui.from_array(
        stokes, GRID, samples.INFRARED, calibrate={"crosstalk": crosstalk}
    )
    maps = stokestui.invert(observation)
    assert observation.noise == pytest.approx([1e-3] * 4, rel=0.1)
    assert np.median(abs(maps["B"] - truth["B"])) < 5
    assert np.median(maps["CHI2"]) == pytest.approx(0.93, abs=0.1)
    assert (maps["FLAGS"] & Flag.WEAK_AZIMUTH).all()
    assert maps["AZIMUTH_ERR"].min() == 90


def test_without_v_the_polarity_is_unknown(spectra):
    stokes = spectra.copy()
    stokes[:, :, 3] = 0
    maps = fit(stokes)
    assert (maps["BZ_ERR"] >= abs(maps["BZ"])).all()


def test_noiseless_spectra_with_no_field_have_none(truth):
    stokes = reference.synthesize(truth | {"B": 0}, GRID, samples.INFRARED)
    assert fit(stokes)["B"].max() < 15


def test_intensity_in_the_wrong_place_is_named(spectra):
    with pytest.raises(InputError, match=r"intensity is at index 3.*Stokes order"):
        fit(np.roll(spectra, -1, axis=2))


@pytest.mark.parametrize("points", [4, 5, 6, 9, 16])
@pytest.mark.parametrize("pixels", [1, 3, 30, 2000])
def test_the_noise_of_a_short_grid_does_not_collapse(points, pixels):
    grid = 6173.3356 + np.linspace(-0.17, 0.17, points)
    for seed in range(10):
        truth = samples.atmospheres(pixels, seed, (0, 50), width=(0.03, 0.04), eta0=(5, 15))
        stokes = samples.noisy(truth, grid, HMI_LINE, seed=seed)
        if pixels > 100:
            stokes /= stokes[:, :1, :1]  # as when each pixel is divided by its continuum
        noise = stokestui.from_array(stokes, grid, HMI_LINE, continuum=1).noise
        assert noise.min() > (0.8e-3 if pixels > 100 else 0.35e-3)
        assert pixels < 100 or noise[1:].max() < 1.4e-3  # few pixels give only an upper limit
