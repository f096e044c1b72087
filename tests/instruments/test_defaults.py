"""Each instrument's files, with its smearing and its faults, and no setting at all."""

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui.settings.lines import CATALOGUE
from tests import reference, samples
from tests.instruments import writers

SHAPE, C = (12, 10), 299792.458
MAGNETIC = np.s_[:4]
PAIR = "FeI-6301", "FeI-6302"
NIRIS_GRID = 15648.5 + np.linspace(-2.056, 3.163, 34)
CRISP_GRID = (
    6302.4936 + np.array([-280, -200, -160, -120, -80, -40, 0, 40, 80, 120, 160, 200]) / 1e3
)
VISP_GRID = 6300.9 + 0.01625 * np.arange(140)


def scene(grid):
    """A third of it is magnetic, and the quiet rest has a mean velocity of zero."""
    width = np.array([0.028, 0.035]) * grid[0] / 6200 * (1.7 if grid[0] > 1e4 else 1)
    truth = samples.atmospheres(SHAPE, field=(900, 2200), width=width, eta0=(4, 10))
    truth["INCLINATION"] = 90 + (truth["INCLINATION"] - 90) * 0.7
    truth["B"][4:], truth["VLOS"][4:] = 0, np.tile([0.3, -0.3], 5)
    return truth


def seen(truth, grid, names, transmission, speed=0, plus_q=0, crosstalk=(0, 0, 0)):
    moved = truth | {"VLOS": truth["VLOS"] + speed, "AZIMUTH": truth["AZIMUTH"] - plus_q}
    lines = [CATALOGUE[name] for name in names]
    stokes = reference.smeared(moved, grid, lines, transmission, 0.006, 3)
    stokes[..., 1:, :] += np.reshape(crosstalk, (3, 1)) * stokes[..., :1, :]
    return samples.with_noise(stokes, 3e-4)


def hinode(folder, truth):
    stokes = seen(truth, samples.HINODE_GRID, PAIR, reference.gaussian(0.025))
    for step in range(SHAPE[1]):
        samples.write_slit(folder / f"SP3D{step:02}.fits", 40_000 * stokes[:, step], step, shift=0)
    return folder


def niris(folder, truth):
    stokes = seen(truth, NIRIS_GRID, ["FeI-15648"], reference.gaussian(0.1), 6, 0, (4e-3, 0, -8e-3))
    counts = 10_000 * stokes * (1 + 0.01 * (NIRIS_GRID - NIRIS_GRID.mean()))
    hdu = fits.PrimaryHDU(np.round(counts).astype(np.int16).transpose(2, 3, 0, 1))
    hdu.header.update(STARTWV=-2.056, ENDWV=3.163, REFWV=1564.85)
    hdu.writeto(folder / "cals.fts")
    return folder


def hmi(folder, truth):
    stokes = seen(truth, samples.HMI_GRID, ["FeI-6173"], reference.hmi_filter, 2.3365)
    return writers.write_hmi(folder, stokes)


def phi(folder, truth):
    grid = writers.PHI_GRID * (1 + 22 / C)
    stokes = seen(truth, grid - 0.0054, ["FeI-6173"], reference.etalons((633, 0.895)), 22, 90)
    return writers.write_phi(folder / "stokes.fits", stokes, grid, OBS_VR=22_000.0)


def crisp(folder, truth):
    cavity = np.random.default_rng(1).normal(0, 0.015, SHAPE)
    profile, speed = reference.etalons((787, 0.935), (295.5, 0.84)), 0.8 - cavity / 6302.5 * C
    stokes = seen(truth, CRISP_GRID, PAIR[1:], profile, speed, 90, (2e-3, 0, 0))
    return writers.write_solarnet(folder / "nb_im.fits", [stokes], CRISP_GRID, [cavity])


def visp(folder, truth):
    stokes = seen(truth, VISP_GRID, PAIR, reference.gaussian(0.035), -3, 0, (0, 3e-3, 0))
    for telluric in 6302.0, 6302.763:
        stokes *= 1 - 0.3 * reference.gaussian(0.05)(telluric, VISP_GRID)
    return writers.write_visp(folder, [stokes], VISP_GRID)


@pytest.mark.parametrize("write", [hinode, niris, hmi, phi, crisp, visp])
def test_the_default_result_is_right(tmp_path, write):
    truth = scene(NIRIS_GRID if write is niris else CRISP_GRID)
    maps = stokestui.invert(stokestui.read(write(tmp_path, truth)))
    errors = {name: maps[name] - truth[name] for name in ("INCLINATION", "VLOS")}
    errors["B"] = 100 * (maps["B"] / (truth["B"] + 1e-9) - 1)
    errors["AZIMUTH"] = samples.azimuth_gap(maps["AZIMUTH"], truth["AZIMUTH"])
    for name, limit in {"B": 2, "INCLINATION": 1, "AZIMUTH": 1, "VLOS": 0.1}.items():
        assert np.quantile(abs(errors[name][MAGNETIC]), 0.8) < limit, name


def test_a_prepared_cube_keeps_its_instrument(cube):
    observation = stokestui.read(cube, instrument="niris")
    assert (list(observation.lines), round(observation.response.fwhm, 2)) == (["FeI-15648"], 0.1)


def test_the_real_gregor_profiles_invert(shared):
    observation = stokestui.read(shared / "other" / "10830_spot_stokes.h5")
    maps, (i, _, _, v) = stokestui.invert(observation), observation.stokes()[:, :, 0]
    assert not (maps["FLAGS"] & 3).any()
    # Their field is weak, so V = −shift × Bz × dI/dλ.
    slope = -CATALOGUE["SiI-10827"].splitting * np.gradient(i, observation.wavelength, axis=0)
    np.testing.assert_allclose(maps["BZ"][0], (v * slope).sum(0) / np.square(slope).sum(0), 0.15)
