import json

import numpy as np
import pytest
from scipy import stats

from stokestui import InputError
from stokestui.residuals import LognormalMixture, fit
from stokestui.residuals.fitting import fit_and_test
from stokestui.settings import MixtureSettings
from tests.residuals import cases

SWARM = LognormalMixture(2.4, 0.33).rvs(40_000, seed=0)


@pytest.fixture(scope="module")
def clean():
    return fit(SWARM + 7, sensor_noise=0.3)


def test_the_estimators_recover_the_law(clean):
    for method in "moments", "likelihood":
        assert clean[method] == pytest.approx({"sigma": 2.4, "s": 0.33}, rel=0.04)
    assert clean["centre"] == pytest.approx(np.median(SWARM) + 7)
    assert clean["verdict"].startswith("Not Gaussian, but consistent with the lognormal mixture")
    assert clean["sensor"]["outside"] == pytest.approx(np.sqrt(2.4**2 - 0.3**2), rel=0.02)
    json.dumps(clean, allow_nan=False)


def test_distances_are_those_of_scipy(clean):
    centred = SWARM - np.median(SWARM)
    laws = {
        "gaussian": stats.norm(scale=np.sqrt(np.mean(centred**2))),
        "laplace": stats.laplace(scale=abs(centred).mean()),
        "lognormal_mixture": LognormalMixture(**clean["likelihood"]),
    }
    for name, law in laws.items():
        expected = stats.kstest(centred, law.cdf)
        assert clean["ks"][name]["d"] == pytest.approx(expected.statistic, abs=2e-6)
        assert clean["ks"][name]["p_naive"] == pytest.approx(expected.pvalue, abs=0.005)


def test_the_mixtures_intervals_hold_their_share(clean):
    for level, widths in clean["intervals"].items():
        assert 100 * np.mean(abs(SWARM) < widths["mixture"]) == pytest.approx(int(level), abs=0.3)
    assert np.mean(abs(SWARM) < clean["intervals"]["99"]["gaussian"]) < 0.985


def test_a_departure_shows_only_in_a_large_sample():
    rows = fit(np.random.default_rng(0).standard_t(20, 100_000))["by_size"]
    assert [row["n"] for row in rows] == [250, 1000, 4000, 16_000, 100_000]
    assert rows[0]["ks"]["gaussian"]["p"] > 0.05 > rows[-1]["ks"]["gaussian"]["p"]


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_unit_does_not_matter(clean, scale):
    found = fit(SWARM * scale)
    assert found["likelihood"]["s"] == pytest.approx(clean["likelihood"]["s"], abs=1e-4)
    assert found["moments"]["sigma"] == pytest.approx(scale * clean["moments"]["sigma"])


def test_very_heavy_tails():
    found = fit(LognormalMixture(1, 2).rvs(40_000, seed=1))
    assert found["likelihood"] == pytest.approx({"sigma": 1, "s": 2}, rel=0.03)


def test_light_tails_give_s_of_zero():
    values = np.random.default_rng(0).uniform(-1, 1, 5000)
    found = fit(values)
    assert found["moments"] == pytest.approx({"sigma": values.std(), "s": 0}, rel=1e-3)
    assert found["likelihood"]["s"] == 0
    assert found["verdict"].startswith("No law fits")


@pytest.mark.parametrize("wild", [[500], [5000], [1e6], [-1e6] * 30 + [900]])
def test_wild_values_are_reported_and_set_aside(clean, wild):
    found = fit(np.insert(SWARM, 123, wild))
    assert found["wild"] == {"n": len(wild), "values": wild[:10]}
    assert found["likelihood"] == pytest.approx(clean["likelihood"], abs=1e-3)
    assert found["moments"]["s"] > 0.5


def test_rounded_data_with_a_quarter_zeros():
    rounded = 1.5 * np.round(SWARM / 1.5)
    assert np.mean(rounded == 0) == pytest.approx(0.25, abs=0.01)
    found = fit(rounded)
    assert found["rounding"] == pytest.approx(1.5)
    assert found["likelihood"] == pytest.approx({"sigma": 2.4, "s": 0.33}, rel=0.04)
    assert found["ks"]["lognormal_mixture"]["p"] > 0.01


def test_exact_zeros_among_unrounded_values():
    found = fit(np.where(np.arange(40_000) % 4, SWARM, 0))
    json.dumps(found, allow_nan=False)
    assert found["ks"]["lognormal_mixture"]["p"] < 0.01


def test_em_finds_the_components():
    random = np.random.default_rng(0)
    day = random.random(50_000) < 0.3
    values = np.where(day, 5, 1) * random.standard_normal(50_000)
    em = fit(values)["em"]
    assert em["weights"] + em["sigmas"] == pytest.approx([0.7, 0.3, 1, 5], rel=0.03)
    shifted = fit(values + 8 * day, components=2, free_means=True)
    assert np.add(shifted["em"]["means"], shifted["centre"]) == pytest.approx([0, 8], abs=0.1)
    assert shifted["ks"]["finite_mixture"]["p"] > 0.01


def test_short_windows_need_the_correction():
    random = np.random.default_rng(0)
    scale = np.repeat(2.4 * np.exp(0.4 * random.standard_normal((60, 60))), 3, 0).repeat(3, 1)
    image = scale * random.standard_normal(scale.shape)
    series = image.reshape(60, 3, 60, 3).transpose(0, 2, 1, 3).ravel()
    hours = np.datetime64("2014-01-01T00") + np.arange(len(series))
    for found in fit(image, windows=3), fit(series, windows=9), fit(series, hours, windows=9 / 24):
        (windows,) = found["windows"]
        assert windows["count"] == 3600
        assert windows["corrected"] == pytest.approx({"sigma": 2.4, "s": 0.4}, rel=0.03)
        assert windows["paper"]["s"] > 0.46


@pytest.mark.parametrize("correlation", cases.CORRELATIONS)
def test_p_is_calibrated(correlation):
    """A small version of the calibration benchmark."""
    samples = (cases.mixture(correlation, 0.5, np.random.default_rng(seed)) for seed in range(60))
    tests = [fit_and_test(sample, MixtureSettings(components=1)).tests for sample in samples]
    p = np.array([test["lognormal_mixture"]["p"] for test in tests])
    assert np.sum(p <= 0.05) <= 9
    assert 0.35 < p.mean() < 0.65
    assert sum(test["gaussian"]["p"] <= 0.05 for test in tests) >= 57


def test_too_few_independent_blocks_give_no_verdict():
    found = fit(cases.normals("AR(1) 0.9999", np.random.default_rng(0)))
    assert found["ks"]["gaussian"]["p"] is None
    assert found["ks"]["gaussian"]["p_naive"] < 1e-6
    assert found["verdict"].startswith("No verdict")


@pytest.mark.parametrize("shape", [(30,), (2, 300), (300, 3), (1, 100)])
def test_small_and_narrow_samples_with_gaps(shape):
    values = np.ma.masked_array(np.resize(SWARM, shape), np.resize([0] * 40 + [1], shape))
    found = fit(values)
    assert (found["n"], found["gaps"]) == (values.count(), values.mask.sum())
    json.dumps(found, allow_nan=False)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2, np.nan], "too few values: there are 2 and 1 gaps"),
        ([4.5] * 100, "constant: all are 4.5"),
        ([0] * 100 + [1], "nearly constant"),
        (["a"] * 100, "not all numbers"),
        (np.ones((5, 5, 5)), "neither a series nor a map"),
    ],
)
def test_bad_values(values, message):
    with pytest.raises(InputError, match=message):
        fit(values)
