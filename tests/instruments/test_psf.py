import numpy as np
import pytest

import stokestui
from stokestui import InputError
from stokestui.instruments.psf import response_of
from stokestui.settings.instruments import find_instrument
from stokestui.settings.lines import CATALOGUE
from tests import reference, samples

PAIR = [CATALOGUE["FeI-6301"], CATALOGUE["FeI-6302"]]
SINGLE = [CATALOGUE["FeI-6173"]]
UNEVEN = 6302.49 + np.array([-0.4, -0.2, -0.12, -0.08, -0.04, 0, 0.04, 0.08, 0.12, 0.2])
INSTRUMENTS = {
    "hinode-sp": (samples.HINODE_GRID, PAIR, reference.gaussian(0.025)),
    "hmi": (samples.HMI_GRID, SINGLE, reference.hmi_filter),
    "crisp": (UNEVEN, PAIR[1:], reference.etalons((787, 0.935), (295.5, 0.838))),
    "phi": (samples.HMI_GRID, SINGLE, reference.etalons((633, 0.895))),
}


def response(name):
    grid, lines, _ = INSTRUMENTS[name]
    return response_of(find_instrument(name).instrument.psf, grid, lines, 1.4)


def seen(response, spectrum):
    return response.applied(np.tile(spectrum(response.wavelength), (4, 1)))[0]


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_a_flat_continuum_stays_flat_to_the_edges(name):
    np.testing.assert_allclose(seen(response(name), np.ones_like), 1, atol=1e-12)


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_the_coarse_internal_grid_matches_a_plain_fine_sum(name):
    (grid, lines, transmission), ours = INSTRUMENTS[name], response(name)
    truth = samples.atmospheres(40, field=(100, 3500), width=(0.022, 0.045), eta0=(2, 25))
    expected = reference.smeared(truth, grid, lines, transmission, reach=5.6)
    found = ours.applied(reference.synthesize(truth, ours.wavelength, lines).transpose(1, 2, 0))
    error = abs(found.transpose(2, 0, 1) - expected)
    assert error.max() < 5e-4
    assert np.sqrt(np.square(error).mean()) < 1e-4


@pytest.mark.parametrize(("name", "fwhm"), [("hinode-sp", 0.025), ("hmi", 0.076), ("phi", 0.106)])
def test_instruments_have_their_published_width(name, fwhm):
    assert response(name).fwhm == pytest.approx(fwhm, rel=0.04)


def test_a_gaussian_has_the_stated_fwhm():
    grid = 6302.4936 + np.linspace(-0.2, 0.2, 2001)
    line = seen(
        response_of(0.08, grid, PAIR[1:], 1.4), lambda x: reference.gaussian(0.06)(grid[1000], x)
    )
    assert np.ptp(grid[line > line.max() / 2]) == pytest.approx(np.hypot(0.08, 0.06), abs=4e-4)


def test_an_asymmetric_profile_is_convolved(tmp_path):
    offsets = np.linspace(-0.1, 0.2, 61)
    values = np.exp(-np.square(offsets / 0.02)) + 0.5 * np.exp(-np.square(offsets / 0.02 - 5))
    np.savetxt(path := tmp_path / "psf.txt", np.c_[offsets, values], header="offset value")
    grid = 6302.4936 + np.linspace(-0.2, 0.2, 41)
    line = seen(
        response_of(str(path), grid, PAIR[1:], 1.4), lambda x: reference.gaussian(0.04)(grid[20], x)
    )
    assert line[30] / line[20] == pytest.approx(0.5, abs=0.01)  # the ghost lies to the red
    assert abs(line[10]) < 0.01


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_the_fit_undoes_the_smearing(name):
    grid, lines, transmission = INSTRUMENTS[name]
    truth = samples.atmospheres(200, field=(500, 2800), width=(0.025, 0.035), eta0=(4, 12))
    stokes = samples.with_noise(reference.smeared(truth, grid, lines, transmission, 0.008, 3))

    def fit(psf):
        observation = stokestui.from_array(
            stokes, grid, lines, instrument=name, psf=psf, noise=1e-3, calibrate=False, continuum=1
        )
        maps = stokestui.invert(observation)
        return np.median(abs(maps["B"] / truth["B"] - 1)), np.median(maps["CHI2"])

    (error, chi2), (_, unsmeared) = fit(True), fit(False)
    assert error < 0.015
    assert chi2 < 1.05 < unsmeared


def test_a_width_in_milliangstrom_is_refused(spectra):
    with pytest.raises(InputError, match="in Å, not mÅ"):
        stokestui.from_array(spectra, samples.INFRARED_GRID, "FeI-15648", psf=100)


@pytest.mark.parametrize(
    ("psf", "message"),
    [
        (-1, "psf: should be false, a FWHM"),
        ({"etalon": []}, "did you mean 'etalons'"),
        ("x", "x: cannot be read: No such"),
    ],
)
def test_a_bad_psf_is_named(spectra, psf, message):
    with pytest.raises(InputError, match=message):
        stokestui.from_array(spectra, samples.INFRARED_GRID, "FeI-15648", psf=psf)
