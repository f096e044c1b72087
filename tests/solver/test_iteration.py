"""The solver itself, below the screening of its inputs: priors, and NaN under fast-math flags."""

import numpy as np
import pytest

import stokestui
from stokestui.fitting.fitter import Fitter
from stokestui.settings.fits import FitSettings
from stokestui.solver.solution import CHI2, CONVERGED, COST, EVALUATIONS
from tests import samples


def tile(spectra, psf=False):
    observation = stokestui.from_array(spectra, samples.INFRARED_GRID, "FeI-15648", psf=psf)
    return Fitter(observation, FitSettings()), observation.spectra(np.s_[:, :])


@pytest.mark.parametrize("name", ["B", "INCLINATION", "AZIMUTH", "VLOS", "DOPPLER_WIDTH"])
def test_a_prior_as_sure_as_the_spectra_meets_them_half_way(spectra, name):
    fitter, seen = tile(spectra)
    free = fitter.fitted_maps(seen)
    error = free[f"{name}_ERR"] / np.sqrt(np.maximum(free["CHI2"], 1))
    prior = fitter.prior(seen, free | {name: free[name] + 4 * error}, {name: error})
    pulled = fitter.fitted_maps(seen, prior=prior)
    assert np.median((pulled[name] - free[name]) / error) == pytest.approx(2, abs=0.1)
    assert np.median(pulled[f"{name}_ERR"] / free[f"{name}_ERR"]) == pytest.approx(0.71, abs=0.03)
    solution = fitter.fit(seen, prior=prior)
    assert np.median(solution[COST] - solution[CHI2]) * 240 == pytest.approx(4, abs=0.5)


def test_a_prior_on_the_azimuth_has_no_wrap(truth):
    fitter, seen = tile(samples.noisy(truth | {"AZIMUTH": 1}))
    free = fitter.fitted_maps(seen)
    prior = fitter.prior(seen, free | {"AZIMUTH": 0 * free["B"] + 179}, {"AZIMUTH": 1e-3})
    assert samples.azimuth_gap(fitter.fitted_maps(seen, prior=prior)["AZIMUTH"], 179).max() < 0.05


@pytest.mark.parametrize("psf", [False, 0.02])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("spoilt", ["start", "spectra"])
def test_a_spoilt_pixel_ends_and_spoils_no_other_lane(spectra, psf, value, spoilt):
    fitter, seen = tile(spectra, psf)
    start, bad = fitter.guess(seen), np.arange(240) % 7 == 3
    clean = fitter.evaluate(seen, start, 60)
    if spoilt == "start":
        start[2:4, bad] = value
    else:
        seen.stokes[..., bad] = value
    found = fitter._solve(seen, seen.valid, start)
    np.testing.assert_array_equal(found[CONVERGED + 1 :, ~bad], clean[CONVERGED + 1 :, ~bad])
    assert (found[EVALUATIONS] <= 60).all()
    if spoilt == "spectra" and np.isnan(value):  # gaps, which count for nothing
        assert not found[CHI2, bad].any()
    else:
        assert not (found[CHI2, bad] < 100).any()
