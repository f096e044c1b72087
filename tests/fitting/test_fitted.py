"""The spectra that maps stand for. All are simulated, but for the Hinode slits."""

import numpy as np
import pytest

import stokestui
from stokestui import InputError
from tests import reference, samples

GRID, LINES = samples.INFRARED_GRID, samples.INFRARED


def chi2_of(observation, maps):
    noise = np.array([[maps.cards[f"NOISE_{name}"]] for name in "IQUV"])
    misfit = observation.stokes().transpose(2, 3, 0, 1) - stokestui.fitted(observation, maps)
    return np.square(misfit / noise).mean(axis=(2, 3))


@pytest.mark.parametrize(
    "light",
    [
        {},
        {"filling_factor": True},
        {"stray_light": True},
        {"stray_light": 0.1, "filling_factor": 0.7},
    ],
)
def test_fitted_spectra_reproduce_chi2(light, small_tiles, tmp_path):
    simulated = stokestui.simulate("niris", size=(20, 24)).observation
    stokes = simulated.stokes().transpose(2, 3, 0, 1)
    observation = stokestui.from_array(
        stokes, GRID, LINES, psf=0.1, calibrate={"plus_q": 25, "mirrored": True}
    )
    maps = stokestui.invert(observation, output=tmp_path / "maps.fits", **light)
    whole = maps["DROPPED"] == 0
    assert whole.mean() > 0.99
    np.testing.assert_allclose(chi2_of(observation, maps)[whole], maps["CHI2"][whole], rtol=5e-3)
    np.testing.assert_array_equal(*(stokestui.fitted(observation, m) for m in (maps, tmp_path)))


def test_fitted_spectra_of_the_real_slits(shared):
    observation = stokestui.read(shared / "hinode" / "SP3D*.fits")
    maps = stokestui.invert(observation, filling_factor=True)
    np.testing.assert_allclose(chi2_of(observation, maps), maps["CHI2"], rtol=5e-3)


def test_synthesis_honours_a_filling_factor(truth):
    magnetic, rest = (reference.synthesize(truth | {"B": b}, GRID, LINES) for b in (1500, 0))
    mixed = 0.3 * magnetic + 0.7 * rest
    given = stokestui.synthesize(truth | {"B": 1500, "filling_factor": 0.3}, GRID, LINES)
    assert abs(given - mixed).max() < 1e-4
    observation = stokestui.from_array(samples.with_noise(mixed), GRID, LINES, continuum=1)
    maps = stokestui.invert(observation, filling_factor=True)
    assert abs(stokestui.synthesize(maps, GRID, LINES) - mixed).max() < 3e-3


def test_what_maps_do_not_hold_is_refused():
    observation = stokestui.simulate("niris", size=(16, 16)).observation
    maps = stokestui.invert(observation, stray_light=True)
    with pytest.raises(InputError, match=r"stray_light.*stokestui\.fitted"):
        stokestui.synthesize(maps, GRID, LINES)
    field = stokestui.Maps({name: maps[name] for name in ("B", "INCLINATION", "AZIMUTH")})
    with pytest.raises(InputError, match="no VLOS"):
        stokestui.fitted(observation, field)


@pytest.mark.parametrize(
    "call",
    [
        stokestui.invert,
        lambda name: stokestui.fitted(name, name),
        lambda name: stokestui.train((name, name)),
    ],
)
def test_a_file_name_is_no_observation(call):
    with pytest.raises(InputError):
        call("a.fits")


def test_the_maps_say_how_the_observation_was_read(spectra):
    observation = stokestui.from_array(spectra, GRID, LINES, psf=0.05, continuum=0.8)
    maps, later = (
        stokestui.invert(observation),
        stokestui.from_array(spectra, GRID, LINES, psf=0.05),
    )
    assert abs(stokestui.fitted(later, maps) * later.continuum - spectra).max() < 0.01
    np.testing.assert_array_equal(*(stokestui.fitted(observation, m) for m in (maps, dict(maps))))
    with pytest.raises(InputError, match=r"PSF of 0\.05 Å"):
        stokestui.fitted(stokestui.from_array(spectra, GRID, LINES), maps)
