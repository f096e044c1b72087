import numpy as np
import pytest

import stokestui
from stokestui import InputError
from stokestui.fitting.forward import fitted_spectra
from tests import reference, samples

GRID, LINES = samples.INFRARED_GRID, samples.INFRARED
TRUTH = samples.atmospheres(300, field=(1500, 1500))


def seen(atmosphere):
    return reference.smeared(atmosphere, GRID, LINES, reference.gaussian(0.1), 0.02, 0.3)


def beside_quiet_sun(stokes):
    """An observation of these spectra, in a frame whose other pixels have no field."""
    frame = samples.with_noise(np.array([stokes, *[seen(TRUTH | {"B": 0 * TRUTH["B"]})] * 2]))
    return stokestui.from_array(frame, GRID, LINES, psf=0.1, continuum=1, crop={"y": (0, 1)})


@pytest.fixture(scope="module")
def unresolved():
    return beside_quiet_sun(reference.partly_filled(seen, TRUTH, 0.3))


@pytest.mark.parametrize(
    "light", [{"filling_factor": True}, {"filling_factor": 0.3}, {"stray_light": True}]
)
def test_an_unresolved_field_comes_back(unresolved, light):
    maps = stokestui.invert(unresolved, **light)
    assert np.quantile(abs(maps["B"] / 1500 - 1), 0.9) < 0.05
    assert np.median(maps["FILLING_FACTOR"]) == pytest.approx(0.3, abs=0.03)
    flux = 0.3 * 1500 * np.cos(np.radians(TRUTH["INCLINATION"]))
    # The mean profile is a poor stand-in for these pixels' own field-free light.
    assert np.median(abs(maps["FLUX_BZ"] - flux)) < (90 if "stray_light" in light else 30)


def test_errors_cover_the_filling_factor_and_the_flux(unresolved):
    maps = stokestui.invert(unresolved, filling_factor=True)
    bz = 1500 * np.cos(np.radians(TRUTH["INCLINATION"]))
    for name, true in {
        "B": 1500,
        "FILLING_FACTOR": 0.3,
        "FLUX_B": 450,
        "FLUX_BZ": 0.3 * bz,
    }.items():
        assert 0.55 < np.mean(abs(maps[name] - true) < maps[f"{name}_ERR"]) < 0.82, name


def test_noise_is_not_taken_for_an_unresolved_field():
    stokes = samples.noisy(TRUTH | {"B": 0 * TRUTH["B"]})
    maps = stokestui.invert(stokestui.from_array(stokes, GRID, LINES), filling_factor=True)
    assert np.quantile(maps["B"], 0.95) < 200


def test_a_fixed_veil_is_taken_out_of_an_umbra():
    dark = TRUTH | {"S0": 0.3 * TRUTH["S0"], "S1": 0.3 * TRUTH["S1"]}
    quiet = seen(TRUTH | {"B": 0 * TRUTH["B"]}).mean(axis=0)
    observation = beside_quiet_sun(0.9 * seen(dark) + 0.1 * quiet)
    clean = stokestui.invert(observation, stray_light=0.1)
    veiled = stokestui.invert(observation, filling_factor=False)
    assert np.median(clean["CHI2"]) < 1.1 < 3 < np.median(veiled["CHI2"])
    assert np.median(clean["S0"] + clean["S1"]) == pytest.approx(0.3, abs=0.005)
    assert "FILLING_FACTOR" not in clean


@pytest.mark.parametrize(
    "light", [{"filling_factor": True, "stray_light": 0.05}, {"stray_light": True}]
)
def test_the_maps_give_back_the_spectra_that_were_fitted(unresolved, light, tmp_path):
    maps = stokestui.invert(unresolved, output=tmp_path / "maps.fits", **light)
    model = fitted_spectra(unresolved, maps.cards, {n: maps[n][0] for n in maps}, np.s_[:])
    noise = np.array([maps.cards[f"NOISE_{s}"] for s in "IQUV"])[:, None, None]
    chi2 = np.square((unresolved.stokes()[:, :, 0] - model) / noise).mean(axis=(0, 1))
    np.testing.assert_allclose(chi2, maps["CHI2"][0], rtol=2e-3)


def test_headers_say_which_is_strength_and_which_flux_density(unresolved, tmp_path):
    from astropy.io import fits

    stokestui.invert(unresolved, output=(path := tmp_path / "maps.fits"), filling_factor=True)
    assert fits.getval(path, "BTYPE", "B").startswith("field strength")
    assert fits.getval(path, "BTYPE", "FLUX_BZ").startswith("flux density")
    assert fits.getval(path, "BUNIT", "FLUX_BZ_ERR") == "G"


def test_comparisons_are_of_flux_densities(unresolved):
    maps = stokestui.invert(unresolved, filling_factor=True)
    averaged = {name: TRUTH[name][None] for name in TRUTH} | {"B": np.full((1, 300), 450.0)}
    assert stokestui.compare(maps, averaged)["B"]["mae"] < 30


def test_two_fitted_shares_are_refused(unresolved):
    with pytest.raises(InputError, match="itself a filling factor"):
        stokestui.invert(unresolved, stray_light=True, filling_factor=True)


def test_a_network_learns_an_unresolved_field_with_the_same_model(unresolved):
    fitted = stokestui.invert(unresolved, filling_factor=True)
    model = stokestui.train((unresolved, fitted), epochs=6)
    maps = stokestui.invert(unresolved, model)
    assert np.median(abs(maps["B"] - 1500)) < 100
    assert np.median(maps["FILLING_FACTOR"]) == pytest.approx(0.3, abs=0.06)
    with pytest.raises(InputError, match="another `stray_light` or `filling_factor`"):
        stokestui.invert(unresolved, model, filling_factor=False)
    sharp = samples.with_noise(
        reference.partly_filled(lambda a: reference.synthesize(a, GRID, LINES), TRUTH, 0.3)
    )
    adapted = stokestui.invert(stokestui.from_array(sharp, GRID, LINES, continuum=1), model)
    assert np.median(abs(adapted["DOPPLER_WIDTH"] / maps["DOPPLER_WIDTH"] - 1)) < 0.03
    with pytest.raises(InputError, match=r"for a PSF of 0\.1 Å, but the array has one of 0\.3"):
        stokestui.invert(stokestui.from_array(sharp, GRID, LINES, psf=0.3), model)
