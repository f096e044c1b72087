"""An astropy Quantity is converted or refused. Its unit is never dropped."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import Column, MaskedColumn
from astropy.utils.masked import Masked

import stokestui
from stokestui import InputError, residuals, synchrotron
from stokestui.settings import CompareSettings, ReadSettings, SimulateSettings
from stokestui.settings.fits import InvertSettings
from stokestui.settings.instruments import Instrument
from stokestui.settings.synchrotron import TableSettings
from tests.instruments import scenes

GRID = 6173.3356 + 0.03 * np.arange(-10, 11)
TRUTH, STOKES = scenes.scene(GRID, "FeI-6173")
IN_SI = TRUTH | {
    "B": TRUTH["B"] / 1e4 * u.T,
    "INCLINATION": np.radians(TRUTH["INCLINATION"]) * u.rad,
    "AZIMUTH": np.radians(TRUTH["AZIMUTH"]) * u.rad,
    "VLOS": TRUTH["VLOS"] * 1e3 * u.m / u.s,
    "DOPPLER_WIDTH": TRUTH["DOPPLER_WIDTH"] * 100 * u.pm,
}
NANOMETRES = [GRID / 10 * u.nm, [w / 10 * u.nm for w in GRID], Column(GRID / 10, unit="nm")]


@pytest.mark.parametrize("wavelength", NANOMETRES)
def test_spectra(wavelength):
    expected = stokestui.synthesize(TRUTH, GRID, "FeI-6173")
    spectra = stokestui.synthesize(IN_SI, wavelength, "FeI-6173")
    np.testing.assert_allclose(spectra, expected, atol=1e-5)
    observation = stokestui.from_array(STOKES * u.ct, wavelength, "FeI-6173")
    np.testing.assert_allclose(observation.wavelength, GRID, 1e-12)


def test_maps_and_comparisons():
    maps = stokestui.Maps(IN_SI)
    for name, values in TRUTH.items():
        np.testing.assert_allclose(maps[name], values)
    whole = {"FILLING_FACTOR": 100 * u.percent}
    assert max(m["mae"] for m in stokestui.compare(IN_SI | whole, TRUTH).values()) < 1e-6


def test_a_masked_quantity_has_gaps():
    b = stokestui.Maps({"B": Masked([[1, 2]] * u.kG, [[False, True]])})["B"]
    np.testing.assert_equal(b, [[1000, np.nan]])


@pytest.mark.parametrize(
    ("kind", "given", "plain"),
    [
        (ReadSettings, {"psf": 25 * u.pm}, {"psf": 0.25}),
        (ReadSettings, {"window": 30_000 * u.m / u.s}, {"window": 30}),
        (ReadSettings, {"exclude": [[630, 631]] * u.nm}, {"exclude": [[6300, 6310]]}),
        (ReadSettings, {"weights": [(630 * u.nm, 6310, 2)]}, {"weights": [[6300, 6310, 2]]}),
        (ReadSettings, {"wavelength": [630, 631] * u.nm}, {"wavelength": [6300, 6310]}),
        (
            ReadSettings,
            {"wavelength": {"start": 630 * u.nm, "stop": 631 * u.nm, "points": 9}},
            {"wavelength": {"start": 6300, "stop": 6310, "points": 9}},
        ),
        (
            ReadSettings,
            {"psf": {"etalons": [(0.5 * u.mm, 0.9)], "tuned": [1] * u.nm}},
            {"psf": {"etalons": [(500, 0.9)], "tuned": [10]}},
        ),
        (
            ReadSettings,
            {"calibrate": {"plus_q": 0.25 * u.cycle, "wavelength": 25 * u.pm}},
            {"calibrate": {"plus_q": 90, "wavelength": 0.25}},
        ),
        (InvertSettings, {"bounds": {"B": [0, 0.5] * u.T}}, {"bounds": {"b": [0, 5000]}}),
        (InvertSettings, {"fixed": {"AZIMUTH": 60 * u.arcmin}}, {"fixed": {"azimuth": 1}}),
        (InvertSettings, {"stray_light": 25 * u.percent}, {"stray_light": 0.25}),
        (CompareSettings, {"agreement_gauss": 5 * u.mT}, {"agreement_gauss": 50}),
        (CompareSettings, {"outlier_degrees": 60 * u.arcmin}, {"outlier_degrees": 1}),
        (SimulateSettings, {"psf": 25 * u.pm}, {"psf": 0.25}),
        (Instrument, {"psf": 25 * u.pm, "grid": [630] * u.nm}, {"psf": 0.25, "grid": [6300]}),
    ],
)
def test_settings(kind, given, plain):
    assert kind.parse(given).model_dump() == kind.parse(plain).model_dump()


def test_a_line_and_a_table():
    assert stokestui.Line(wavelength=630.25 * u.nm, j=(1, 0), g=(2.5, 0)).wavelength == 6302.5
    ranges = TableSettings.parse({"ranges": {"theta": [1, 1.5] * u.deg}}).ranges
    assert ranges["theta"] == pytest.approx(np.radians([1, 1.5]))


def test_synchrotron():
    expected = synchrotron.exact("power-law", nu=1e10, B=30, n_e=1e4, theta=np.radians(2), p=3)
    given = {"nu": 10 * u.GHz, "B": 3 * u.mT, "n_e": 1e10 / u.m**3, "theta": 2 * u.deg}
    np.testing.assert_allclose(synchrotron.exact("power-law", **given, p=3), expected, 1e-6)
    np.testing.assert_allclose(
        synchrotron.integrate([0, 1e3] * u.km, expected, psi=20 * u.deg),
        synchrotron.integrate([0, 1e8], expected, psi=np.radians(20)),
    )


def test_residuals():
    values, minutes = np.random.default_rng(0).normal(size=400), np.arange(400.0)
    expected = residuals.fit(values, 60 * minutes, sensor_noise=0.5, windows=[0.05])
    for sample in values * u.nT, MaskedColumn(values, unit="nT"):
        fit = residuals.fit(sample, minutes * u.min, sensor_noise=500 * u.pT, windows=[0.05])
        assert fit == expected | {"unit": "nT"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stokestui.from_array(STOKES, GRID * u.Hz, "FeI-6173"), "wavelength: .*'Hz'"),
        (lambda: stokestui.synthesize(TRUTH | {"B": 1 * u.A}, GRID, "FeI-6173"), "B: .*'A'"),
        (lambda: stokestui.synthesize(np.ones(9) * u.T, GRID, "FeI-6173"), "atmosphere: .*'T'"),
        (lambda: stokestui.Maps({"VLOS": [[1]] * u.one}), "VLOS: .*km/s"),
        (lambda: ReadSettings.parse({"window": 1 * u.AA}), "window: .*'Angstrom'.*km/s"),
        (lambda: ReadSettings.parse({"crop": {"x": [0, 5] * u.arcsec}}), "crop: x: .*'arcsec'"),
        (lambda: InvertSettings.parse({"fixed": {"eta0": 5 * u.G}}), "eta0: .*'G'"),
        (lambda: residuals.fit(np.arange(99), sensor_noise=1 * u.nT), "sensor_noise: .*'nT'"),
        (
            lambda: synchrotron.exact("thermal", nu=1e10, B=1, n_e=1, theta=1, theta_e=9 * u.K),
            "theta_e: .*'K'",
        ),
    ],
)
def test_another_kind_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
