import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import InputError
from stokestui.settings.lines import CATALOGUE
from tests import samples
from tests.instruments import scenes, writers

TRUTH, STOKES = scenes.scene(writers.PHI_IN_AIR, "FeI-6173")


@pytest.mark.parametrize(("name", "old"), [("a.fits.gz", False), ("a.fits", True)])
def test_both_orders_of_axes(tmp_path, name, old):
    observation = scenes.read(writers.write_phi(tmp_path / name, STOKES, old=old))
    cube = observation.cube
    assert (cube.instrument, cube.plus_q, cube.observer_speed) == ("phi", 90, -1.5)
    image, place = scenes.in_sunpy(scenes.assert_recovers(observation, TRUTH), tmp_path, 4, 2)
    assert place == pytest.approx((-698, 901), abs=1e-3)
    assert (image.observer_coordinate.lon.deg, image.dsun.value) == pytest.approx((61.5, 4.4e10))


def test_doubtful_wavelengths_need_the_key(tmp_path):
    path = writers.write_phi(tmp_path / "a.fits", STOKES, CONTPOS=6)
    with pytest.raises(InputError, match=r"CONTPOS.*`wavelength`"):
        scenes.read(path)
    fits.delval(path, "WAVELN01")
    with pytest.raises(InputError, match=r"WAVELN01.*`wavelength`"):
        scenes.read(path)
    scenes.assert_recovers(scenes.read(path, wavelength=writers.PHI_GRID.tolist()), TRUTH)


def inverted(path, **settings):
    return stokestui.invert(stokestui.read(path, psf=False, **settings))


def test_the_line_is_at_rest_where_the_pipeline_has_it(tmp_path):
    path = writers.write_phi(tmp_path / "a.fits", STOKES, OBS_VR=0.0)
    own = stokestui.Line(wavelength=6173.341, j=(1, 0), g=(2.5, 0))
    for lines in None, [own]:
        assert abs(np.median(inverted(path, lines=lines)["VLOS"] - TRUTH["VLOS"])) < 0.01


@pytest.mark.parametrize(("scale", "sense"), [(0.5, 1), (-0.5, -1)])
def test_plus_q_is_the_images_y_axis(tmp_path, scale, sense):
    maps = inverted(writers.write_phi(tmp_path / "a.fits", STOKES, CDELT1=scale))
    assert np.median(samples.azimuth_gap(maps["AZIMUTH"], 90 + sense * TRUTH["AZIMUTH"])) < 0.5


def test_the_motion_across_the_line_of_sight(tmp_path):
    path = writers.write_phi(tmp_path / "a.fits", STOKES, OBS_VR=0.0, OBS_VW=5e4, OBS_VN=-1e4)
    expected = np.radians((50 * -700 - 10 * 900) / 3600)
    assert np.median(inverted(path)["VLOS"] - TRUTH["VLOS"]) == pytest.approx(expected, abs=0.01)


def without_wavelengths(folder, **cards):
    path = writers.write_phi(folder / "a.fits", STOKES, **cards)
    with fits.open(path, "update") as hdus:
        del hdus[0].header["WAVELN*"]
    return path


@pytest.mark.parametrize("continuum", [0, 1])
def test_older_wavelength_cards(tmp_path, continuum):
    cards = {f"WAVE{i}": value for i, value in enumerate(writers.PHI_GRID, 1)}
    path = without_wavelengths(tmp_path, CONTPOS=continuum, **cards)
    scenes.assert_recovers(scenes.read(path), TRUTH)


def test_wavelengths_from_voltages(tmp_path):
    path = without_wavelengths(tmp_path, FGOV1PT1=66.0)
    volts = np.round((writers.PHI_GRID - 6173.341 - 5 * 0.040323) / 3.513e-4)
    rows = np.repeat(volts, 4) + np.tile([0, 2, 0, -1], 6)
    columns = {"a": 0, "b": 0, "PHI_FG_voltage": rows, "c": 0, "d": 351_300, "e": 6_173_341}
    table = [fits.Column(name, "J", array=np.full(24, value)) for name, value in columns.items()]
    with fits.open(path, "append") as hdus:
        hdus.extend([fits.BinTableHDU(), fits.BinTableHDU(), fits.BinTableHDU.from_columns(table)])
    np.testing.assert_allclose(scenes.read(path).wavelength, writers.PHI_IN_AIR, atol=2e-4)
    fits.delval(path, "FGOV1PT1")
    with pytest.raises(InputError, match="temperature"):
        scenes.read(path)


@pytest.mark.parametrize("named", [False, True])
def test_the_cavity_map_is_subtracted(tmp_path, named):
    detector = np.random.default_rng(0).normal(0, 0.01, (9, 12))
    # A pixel that is tuned to the blue sees the line farther to the red.
    seen = TRUTH | {"VLOS": TRUTH["VLOS"] + detector[2:7, 3:10] / 6173.34 * 299_792.458}
    stokes = samples.noisy(seen, writers.PHI_IN_AIR, [CATALOGUE["FeI-6173"]], noise=1e-4)
    cards = {"OBS_VR": 0.0, "CAL_CAVM": "/data/slam/cavity.fits" if named else "None"}
    path = writers.write_phi(tmp_path / "a.fits", stokes, PXBEG1=4, PXBEG2=3, **cards)
    cavity = tmp_path / "cavity.fits"
    fits.writeto(
        cavity, np.array([detector - 0.02, detector + 0.02]) if named else detector[2:7, 3:10]
    )
    maps = inverted(path, calibrate=named or {"cavity": str(cavity)})
    assert np.quantile(abs(maps["VLOS"] - TRUTH["VLOS"]), 0.9) < 0.03


def test_a_cavity_map_that_the_header_names_is_an_input(tmp_path):
    stokes = samples.noisy(TRUTH, writers.PHI_IN_AIR, [CATALOGUE["FeI-6173"]])
    path = writers.write_phi(
        tmp_path / "solo_L2_phi-hrt-stokes.fits", stokes, CAL_CAVM="Cavity.fits"
    )
    workspace = stokestui.Workspace.create(tmp_path)
    workspace.add("observations", "scan", path=path.name)
    for shift in 0.0, 0.01:  # a map arrives, and is then replaced
        workspace.run()
        fits.writeto(tmp_path / "Cavity.fits", np.full(stokes.shape[:2], shift), overwrite=True)
        assert workspace.status()["scan"].state == "stale"
