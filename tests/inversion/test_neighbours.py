"""The regularised and the coupled fit."""

import numpy as np
import pytest
from astropy.io import fits
from scipy.special import j1

import stokestui
from stokestui import Flag, InputError
from stokestui.instruments.telescopes import diffraction
from stokestui.settings.instruments import Aperture
from tests import neighbours, samples
from tests.neighbours import GRID, misses, observed, spectra

_OFFSETS = np.hypot(*np.mgrid[-6:7, -6:7])
PSF = (1 + _OFFSETS**2 / 1.5) ** -2
PSF /= PSF.sum()
LINES_630 = samples.PEER_LINES["6301-6302"]
METHODS = {"regularised": {"regularise": True}, "coupled": {"spatial_psf": PSF}}


def waves(shape):
    """A smooth atmosphere."""
    y, x = np.indices(shape)
    field = {
        "B": 500 + 300 * np.sin(x / 7 + y / 11),
        "INCLINATION": 80 + 40 * np.cos(y / 6),
        "AZIMUTH": 4.0 * x,
        "VLOS": 0.5 * np.sin(x / 5) * np.cos(y / 8),
    }
    line = {"DOPPLER_WIDTH": 0.03, "ETA0": 10, "DAMPING": 0.25, "S0": 0.3, "S1": 0.7}
    return field | {name: np.full(shape, value) for name, value in line.items()}


@pytest.fixture(scope="module")
def blurred():
    truth = neighbours.steps((56, 24))
    return spectra(truth, 1e-3, PSF), truth


def test_regularised_beats_pymilnes_best_on_the_benchmark(shared):
    truth = neighbours.region(96)
    maps = stokestui.invert(observed(spectra(truth, 5e-3), 5e-3), regularise=True)
    assert np.all(misses(maps, truth) < [9.6, 41.9, 23])
    true = truth | {"BZ": neighbours.scored(truth)[0]}
    for name in "BZ", "B", "VLOS", "DOPPLER_WIDTH", "ETA0":
        assert 0.6 < np.mean(abs(maps[name] - true[name]) < maps[f"{name}_ERR"]) < 0.8, name


def test_coupled_beats_the_best_of_the_benchmark(shared):
    truth, path = neighbours.region(48), shared / "psf" / "hinode_0.16.fits"
    observation = observed(spectra(truth, 1e-3, fits.getdata(path)), 1e-3)
    maps = stokestui.invert(observation, spatial_psf=path)
    assert np.all(misses(maps, truth) < [9.5, 39.4, 78])
    assert 0.9 < maps["CHI2"].mean() < 1.05


def test_steps_and_lone_pores_survive():
    truth = neighbours.steps((60, 60))
    observation = observed(spectra(truth, 3e-3), 3e-3)
    alone, together = (stokestui.invert(observation, regularise=each) for each in (False, True))
    assert np.all(misses(together, truth) < misses(alone, truth))
    pores = np.s_[6::13, 4::17]
    gaps = (abs(maps["B"] - truth["B"])[pores].max() for maps in (together, alone))
    assert next(gaps) < 1.2 * next(gaps)


def test_a_number_scales_the_strength():
    observation = observed(spectra(waves((30, 30)), 5e-3), 5e-3)
    fits_ = [stokestui.invert(observation, regularise=strength) for strength in (0, 0.1, 1, 10)]
    assert np.all(np.diff([maps["CHI2"].mean() for maps in fits_]) > 0)
    assert "REGULAR" not in fits_[0].cards


def test_noise_of_i_that_is_overstated_does_not_smooth_the_flow():
    truth = waves((40, 40))
    truth["VLOS"] = truth["VLOS"] + np.random.default_rng(0).normal(0, 0.015, (40, 40))
    stokes = spectra(truth, 1e-3, grid=samples.HINODE_GRID, lines=LINES_630)
    observation = observed(stokes, [8e-3, 1e-3, 1e-3, 1e-3], samples.HINODE_GRID, LINES_630)
    alone, together = (stokestui.invert(observation, regularise=each) for each in (False, True))
    assert misses(together, truth)[2] < 1.05 * misses(alone, truth)[2]


@pytest.mark.parametrize("method", METHODS)
def test_gaps_cost_only_their_own_pixels(method):
    truth = waves((40, 40))
    stokes = spectra(truth, 4e-3, PSF if method == "coupled" else None)
    stokes[:, 17] = stokes[8:14, 25:31] = stokes[30, 5, :, 9] = np.nan
    observation, gaps = observed(stokes, 4e-3), np.isnan(stokes).all(axis=(2, 3))
    maps = stokestui.invert(observation, **METHODS[method])
    np.testing.assert_array_equal(maps["FLAGS"] & Flag.NO_DATA > 0, gaps)
    for name in maps.keys() - {"FLAGS"}:
        np.testing.assert_array_equal(np.isnan(maps[name]), gaps, name)
    assert np.all(misses(maps, truth) < 0.8 * misses(stokestui.invert(observation), truth))
    chi2 = np.nanmean(np.square((stokestui.fitted(observation, maps) - stokes)[~gaps]), axis=(1, 2))
    np.testing.assert_allclose(chi2 / 4e-3**2, maps["CHI2"][~gaps], rtol=2e-3)


def test_the_sky_beyond_a_blurred_limb_has_no_field():
    truth, disc = waves((24, 30)), np.arange(30) < 20
    sharp = spectra(truth, 0) * disc[:, None, None]
    observation = observed(samples.with_noise(neighbours.blurred(sharp, PSF)), 1e-3)
    maps = stokestui.invert(observation, spatial_psf=PSF)
    np.testing.assert_array_equal(np.isfinite(maps["B"]), np.broadcast_to(disc, (24, 30)))
    assert np.quantile(abs(maps["B"] - truth["B"])[:, 16:20], 0.95) < 30


def test_a_mask_does_not_bend_the_coupled_fit_beside_it(blurred):
    mask = np.hypot(*np.mgrid[-28:28, -12:12]) < 10
    observation = observed(blurred[0], 1e-3)
    maps = stokestui.invert(observation, spatial_psf=PSF, mask=mask)
    assert misses(maps, blurred[1])[0] < 0.5 * misses(stokestui.invert(observation), blurred[1])[0]
    chi2 = np.square((stokestui.fitted(observation, maps) - blurred[0]) / 1e-3).mean(axis=(2, 3))
    np.testing.assert_allclose(chi2, maps["CHI2"], rtol=5e-3)


def test_a_cosmic_ray_is_not_sharpened():
    clean = spectra(waves((20, 20)), 1e-3, PSF)
    struck = clean.copy()
    struck[9, 9, 1, 8] += 0.15
    one, other = (stokestui.invert(observed(s, 1e-3), spatial_psf=PSF) for s in (clean, struck))
    assert other["DROPPED"][9, 9] >= 1
    assert abs(one["B"] - other["B"]).max() < 25


def test_a_rough_cavity_map_is_not_coupled(blurred, tmp_path):
    fits.writeto(tmp_path / "cavity.fits", np.random.default_rng(0).normal(0, 0.005, (56, 24)))
    observation = observed(blurred[0], 1e-3, calibrate={"cavity": str(tmp_path / "cavity.fits")})
    with pytest.raises(InputError, match="cavity map changes"):
        stokestui.invert(observation, spatial_psf=PSF)


def test_coupled_sharpens_steps(blurred):
    observation = observed(blurred[0], 1e-3)
    sharp, plain = (stokestui.invert(observation, spatial_psf=psf) for psf in (PSF, False))
    assert np.all(misses(sharp, blurred[1]) < [0.2, 0.4, 0.2] * misses(plain, blurred[1]))


def test_a_lopsided_psf_is_taken_the_right_way_round():
    psf, truth = np.outer([0.1, 0.8, 0.1], [0.05, 0.6, 0.35]), neighbours.steps((24, 24))
    maps = stokestui.invert(observed(spectra(truth, 1e-3, psf), 1e-3), spatial_psf=psf)
    assert misses(maps, truth)[0] < 25


@pytest.mark.parametrize("method", METHODS)
def test_tiles_leave_no_seam_and_a_stopped_fit_resumes(blurred, method, request, tmp_path):
    observation, keys = observed(blurred[0], 1e-3), METHODS[method]
    whole = stokestui.invert(observation, **keys)
    request.getfixturevalue("small_tiles")
    request.getfixturevalue("monkeypatch").setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)
    keys = keys | {"output": tmp_path / "maps.fits", "checkpoint": tmp_path / "saved", "threads": 1}

    def stop(done, total):
        if done > 0.6 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stokestui.invert(observation, **keys, progress=stop)
    shares = []
    tiled = stokestui.invert(observation, **keys, progress=lambda n, of: shares.append(n / of))
    assert shares[0] > 0.5
    assert shares[-1] == 1
    assert list(tiled) == list(whole)
    for name in "BZ", "VLOS":  # a transform of another size rounds otherwise
        assert np.quantile(abs(tiled[name] - whole[name]) / whole[f"{name}_ERR"], 0.99) < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (60, 1), (1, 60)])
def test_a_slit_or_a_pixel_is_regularised_and_not_coupled(shape):
    truth = waves(shape)
    observation = observed(spectra(truth, 4e-3), 4e-3)
    alone, together = (stokestui.invert(observation, regularise=each) for each in (False, True))
    miss = [np.mean(np.square(maps["B"] - truth["B"])) for maps in (together, alone)]
    assert miss[0] < (1.1 if shape == (1, 1) else 0.8) * miss[1] + 1
    with pytest.raises(InputError, match="needs an image of at least 8 pixels"):
        stokestui.invert(observation, spatial_psf=PSF)


@pytest.mark.parametrize("method", METHODS)
def test_a_stratified_atmosphere_gains_too(method):
    clean, truth = stokestui.simulate("hinode-sp", size=(128, 128), atmosphere="lte", noise=0)
    part = np.s_[40:56, 40:56]
    stokes = clean.at(*part)
    stokes = samples.with_noise(
        neighbours.blurred(stokes, PSF) if method == "coupled" else stokes, 6e-3
    )
    sampling = clean.wavelength, list(clean.lines)
    observation = observed(stokes, 6e-3, *sampling, psf=clean.response.fwhm)
    true = {name: truth[name][part] for name in ("B", "INCLINATION", "VLOS")}
    alone, together = (
        stokestui.invert(observation, atmosphere="lte", **keys) for keys in ({}, METHODS[method])
    )
    assert np.all(misses(together, true, 1) < 0.95 * misses(alone, true, 1))
    assert 0.9 < together["CHI2"].mean() < 1.1


def test_an_apertures_psf_is_the_pattern_of_a_ring():
    psf, hole = diffraction(Aperture(diameter=1, obscuration=0.344), np.array([3, 4])), 0.344
    y, x = np.mgrid[-36:37, -48:49]
    angle = np.pi * np.hypot(y / 3, x / 4) + 1e-9
    true = np.square(2 * (j1(angle) - hole * j1(hole * angle)) / (angle * (1 - hole**2)))
    np.testing.assert_allclose(psf / psf.max(), true, atol=2e-4)


def cube_with_pixels(folder, stokes, pixel):
    wcs = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec"}
    path = samples.write_cube(folder / "cube.fits", stokes, GRID, CDELT1=pixel, CDELT2=pixel, **wcs)
    (folder / "own.toml").write_text("[instruments.own]\naperture = { diameter = 0.5 }\n")
    return path, "--instrument", folder / "own.toml", "--lines", "FeI-6173", "--continuum", 1


def test_the_instruments_psf_follows_from_its_aperture(command, tmp_path):
    truth = neighbours.steps((24, 24))
    psf = diffraction(Aperture(diameter=0.5), np.full(2, 0.2547 / 0.2))
    words = cube_with_pixels(tmp_path, spectra(truth, 1e-3, psf / psf.sum()), 0.2)
    printed = command("invert", *words, "--spatial-psf", "true", "--fitted", "fit.fits")
    assert "coupled" in printed.out
    maps = stokestui.read_maps(tmp_path / "maps.fits")
    assert misses(maps, truth)[0] < 25
    cube, model = stokestui.read(words[0], "FeI-6173", continuum=1), stokestui.read("fit.fits")
    assert np.std(cube.at() - model.at()) == pytest.approx(1e-3, rel=0.1)
    with pytest.raises(InputError, match="holds no fitted spectra"):
        stokestui.write_fitted(cube, maps, words[0])


@pytest.mark.parametrize("pixel", [0.01, 2.0])
def test_an_aperture_must_suit_the_pixels(blurred, command, tmp_path, pixel):
    words = cube_with_pixels(tmp_path, blurred[0], pixel)
    assert "do not suit" in command("invert", *words, "--spatial-psf", "true", code=2).err


def test_a_psf_on_other_pixels_is_refused(blurred, command, tmp_path):
    words = cube_with_pixels(tmp_path, blurred[0], 0.32)
    fits.writeto(tmp_path / "psf.fits", PSF, fits.Header({"CDELT1": 0.16, "CDELT2": 0.16}))
    printed = command("invert", *words, "--spatial-psf", "psf.fits", code=2)
    assert "is on pixels of 0.16" in printed.err


@pytest.mark.parametrize(
    ("psf", "message"),
    [
        (True, "has no `aperture`"),
        (np.exp(-np.square(np.hypot(*np.mgrid[-15:16, -15:16]) / 5)), "finer detail"),
        (np.fft.ifftshift(PSF), "peak must be at its centre"),
        (np.where(PSF > 0.1, np.nan, PSF), "finite and positive"),
        (0 * PSF, "positive sum"),
        (PSF[6], "one image"),
    ],
)
def test_a_psf_that_cannot_be_right_is_refused(blurred, psf, message):
    with pytest.raises(InputError, match=message):
        stokestui.invert(observed(blurred[0], 1e-3), spatial_psf=psf)


def test_an_even_and_unscaled_psf_gives_the_same_maps(blurred):
    observation = observed(blurred[0][:20], 1e-3)
    odd, even = (
        stokestui.invert(observation, spatial_psf=psf) for psf in (PSF, np.pad(8 * PSF, (1, 0)))
    )
    np.testing.assert_array_equal(odd["B"], even["B"])
