import numpy as np
import pytest

import stokestui
from stokestui import Flag, InputError
from stokestui.data.maps import components
from stokestui.settings.lines import CATALOGUE
from tests import reference, samples


def fit(stokes, wavelength=samples.INFRARED_GRID, lines=samples.INFRARED, noise=1e-3, **settings):
    observation = stokestui.from_array(stokes, wavelength, lines, continuum=1, noise=noise)
    return stokestui.invert(observation, **settings)


CASES = {
    "infrared": (["FeI-15648"], samples.INFRARED_GRID, (0.07, 0.2), (0.7, 20)),
    "infrared pair": (
        ["FeI-15648", "FeI-15652"],
        np.linspace(15646, 15655, 58),
        (0.1, 0.2),
        (1, 8),
    ),
    "hinode": (["FeI-6301", "FeI-6302"], samples.HINODE_GRID, (0.02, 0.05), (2, 60)),
    "uneven": (
        ["FeI-6173"],
        6173.3356 + 0.04 * np.r_[-12, -8, -6:7, 8, 14],
        (0.025, 0.05),
        (3, 40),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_reaches_the_noise_floor(case):
    names, wavelength, width, eta0 = CASES[case]
    lines = [CATALOGUE[name] for name in names]
    truth = samples.atmospheres((1, 1000), field=(0, 4500), width=width, eta0=eta0)
    truth["INCLINATION"][0, :100] = np.repeat([0, 180, 90, 1], 25)
    truth["B"][0, 100:200] /= 100
    stokes = samples.noisy(truth, wavelength, lines)
    maps = fit(stokes, wavelength, lines)
    ours, true = (reference.chi2(stokes, a, wavelength, lines, 1e-3) for a in (maps, truth))
    assert np.mean(ours <= np.maximum(1, 1.02 * true)) >= 0.999
    np.testing.assert_allclose(maps["CHI2"], ours, rtol=5e-3)
    assert maps["AZIMUTH"].min() >= 0
    assert maps["AZIMUTH"].max() < 180


def test_noiseless_spectra_give_back_their_atmosphere(truth):
    stokes = reference.synthesize(truth, samples.INFRARED_GRID, samples.INFRARED)
    maps = stokestui.invert(stokestui.from_array(stokes, samples.INFRARED_GRID, "FeI-15648"))
    assert abs(maps["B"] - truth["B"]).max() < 0.5
    assert abs(maps["INCLINATION"] - truth["INCLINATION"]).max() < 0.05
    assert samples.azimuth_gap(maps["AZIMUTH"], truth["AZIMUTH"]).max() < 0.1
    assert not (maps["FLAGS"] & Flag.NOT_CONVERGED).any()


def test_errors_match_the_scatter():
    one = (900, 50, 70, 0.5, 0.14, 3, 0.2, 0.45, 0.55)
    truth = {n: np.full((1, 3000), v) for n, v in zip(reference.PARAMETERS, one, strict=True)}
    noise = (3e-3, 1e-3, 2e-3, 5e-4)
    maps = fit(samples.noisy(truth, noise=noise), noise=noise)
    for name, true in (truth | components(*list(truth.values())[:3])).items():
        assert np.std((maps[name] - true) / maps[f"{name}_ERR"]) == pytest.approx(1, abs=0.1), name


def test_bad_pixels_are_flagged_and_disturb_no_other(spectra):
    damaged, bad = spectra.copy(), np.zeros(spectra.shape[:2], bool)
    damaged[0, 0], damaged[1, 1], damaged[2, 2, 3] = np.nan, 0, np.nan
    damaged[3, 3], damaged[4, 4] = 0.9, 0.01 * damaged[4, 4]
    bad[range(5), range(5)] = True
    clean, maps = fit(spectra), fit(damaged)
    assert (maps["FLAGS"][bad] == Flag.NO_DATA).all()
    for name in maps:
        np.testing.assert_array_equal(maps[name][~bad], clean[name][~bad])
        assert name == "FLAGS" or np.isnan(maps[name][bad]).all()


def test_odd_pixels_give_finite_values_if_they_show_a_line(spectra):
    odd = spectra.copy()
    odd[0, 0] = samples.with_noise(np.repeat([[1], [0], [0], [0]], 60, axis=1))
    odd[0, 1, 0] = 2 - odd[0, 1, 0]
    odd[0, 2, 0, 30] = 500
    maps = fit(odd)
    assert all(np.isfinite(maps[name][0, 1:3]).all() for name in (*reference.PARAMETERS, "CHI2"))
    assert maps["FLAGS"][0, 0] == Flag.NO_DATA


def test_tiles_and_threads_change_nothing(spectra, request):
    whole = fit(spectra, threads=1)
    request.getfixturevalue("small_tiles")
    reports = []
    tiled = fit(spectra, threads=3, progress=lambda *counts: reports.append(counts))
    np.testing.assert_equal(dict(tiled), dict(whole))
    assert reports == [(done, 240) for done in range(40, 241, 40)]


def test_bounds_hold_and_are_flagged(spectra, truth):
    maps = fit(spectra, bounds={"B": (500, 2000), "inclination": (30, 180)})
    assert 500 <= maps["B"].min() < maps["B"].max() <= 2000
    assert maps["INCLINATION"].min() >= 30 - 1e-3
    pressed = (truth["B"] > 2100) | (truth["INCLINATION"] < 20)
    free = (abs(truth["B"] - 1250) < 700) & (truth["INCLINATION"] > 35)
    assert (maps["FLAGS"][pressed] & Flag.AT_BOUND).all()
    assert not (maps["FLAGS"][free] & Flag.AT_BOUND).any()


def test_equal_bounds_fix_a_parameter(truth):
    stokes = samples.noisy(truth | {"DAMPING": 0.2})
    fixed, free = fit(stokes, bounds={"damping": (0.2, 0.2)}), fit(stokes)
    assert (fixed["DAMPING"] == np.float32(0.2)).all()
    assert not (fixed["FLAGS"] & Flag.AT_BOUND).any()
    assert np.median(fixed["CHI2"]) < 1
    assert np.median(fixed["DOPPLER_WIDTH_ERR"] / free["DOPPLER_WIDTH_ERR"]) < 0.9
    assert fixed["DAMPING_ERR"].max() < 1e-6


def test_a_weak_azimuth_is_flagged(truth):
    maps = fit(
        samples.noisy(truth | {"B": np.repeat([10, 500], 10) + 0 * truth["B"], "INCLINATION": 60})
    )
    weak = maps["FLAGS"] & Flag.WEAK_AZIMUTH > 0
    assert weak[:, :10].mean() > 0.9
    assert not weak[:, 10:].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bounds": {"eta": (1, 2)}}, "did you mean 'eta0'"),
        ({"bounds": {"b": (2, 1)}}, r"bounds.b: .* \[lowest, highest\]"),
        ({"bounds": {"azimuth": (0, 90)}}, "periodic"),
        ({"refine": True}, "needs a `model`"),
        ({"stray_light": 5}, "stray_light: should be true, false or a share"),
    ],
)
def test_bad_settings(spectra, settings, message):
    with pytest.raises(InputError, match=message):
        fit(spectra, **settings)


def test_one_fully_split_umbral_profile():
    truth = dict(zip(reference.PARAMETERS, (4500, 2, 0, 0, 0.1, 2, 0.1, 0.3, 0.3), strict=True))
    assert fit(samples.noisy(truth))["B"].item() == pytest.approx(4500, abs=10)
