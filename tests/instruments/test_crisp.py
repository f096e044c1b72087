import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import Flag, InputError
from stokestui.settings.lines import CATALOGUE
from tests import reference, samples
from tests.instruments import scenes, writers

GRID = writers.CRISP_GRID
(_, EARLIER), (TRUTH, STOKES) = (scenes.scene(GRID, "FeI-6302", seed=seed) for seed in (1, 2))


def test_a_solarnet_cube(tmp_path):
    padded = STOKES.copy()
    padded[0] = np.nan
    cavities = np.random.default_rng(0).normal(0, 0.01, (2, 5, 7))
    path = writers.write_solarnet(tmp_path / "nb_im.fits", [EARLIER, padded], cavities=cavities)
    observation = scenes.read(path, scan=1)
    cube = observation.cube
    assert (cube.instrument, cube.plus_q, cube.mirrored) == ("crisp", 90, False)
    np.testing.assert_allclose(cube.cavity, cavities[1], rtol=1e-5)
    maps = scenes.assert_recovers(observation, TRUTH, np.s_[1:])
    assert (maps["FLAGS"][0] == Flag.NO_DATA).all()
    image, place = scenes.in_sunpy(maps, tmp_path, 6, 1)
    assert place == pytest.approx((-399 + 6 * 0.059, 250.059), abs=1e-3)
    assert image.date.isot == "2020-08-07T08:00:30.000"
    for scan, message in (None, "holds 2 scans; choose one with `scan`"), (2, "has no scan = 2"):
        with pytest.raises(InputError, match=message):
            scenes.read(path, scan=scan)


def test_a_solarnet_cube_cut_before_its_table(tmp_path):
    path = writers.write_solarnet(tmp_path / "nb_im.fits", [STOKES])
    assert scenes.read(path).cube.cavity is None
    path.write_bytes(path.read_bytes().partition(b"XTENSION")[0])
    with pytest.raises(InputError, match="lacks a WCS-TAB"):
        scenes.read(path)


@pytest.mark.parametrize(("name", "endian"), [("a.fcube", "l"), ("a.icube", "b")])
def test_a_la_palma_cube(tmp_path, name, endian):
    writers.write_la_palma(tmp_path / name, [EARLIER, STOKES], endian)
    (tmp_path / name.replace("a.", "a_sp.")).touch()
    scenes.assert_recovers(scenes.read(tmp_path, wavelength=GRID.tolist(), scan=1), TRUTH)


def test_faulty_la_palma_cubes(tmp_path):
    whole = writers.write_la_palma(tmp_path / "a.fcube", [STOKES])
    unlabelled = writers.write_la_palma(tmp_path / "b.fcube", [STOKES], label="")
    (tmp_path / "c.fcube").write_bytes(whole.read_bytes()[:-1])
    (tmp_path / "d.fcube").write_bytes(bytes(600))
    grid = GRID.tolist()
    for name, wavelength, message in [
        ("a", None, "`wavelength` key"),
        ("a", grid[1:], "not whole scans"),
        ("b", grid, "`axes` key"),
        ("c", grid, "truncated"),
        ("d", grid, "no La Palma header"),
        ("a_sp", grid, "transposed"),
    ]:
        (tmp_path / f"{name}.fcube").touch()
        with pytest.raises(InputError, match=f"{name}.fcube: .*{message}"):
            scenes.read(tmp_path / f"{name}.fcube", wavelength=wavelength)
    axes = ["stokes", "wavelength", "y", "x"]
    scenes.assert_recovers(scenes.read(unlabelled, wavelength=grid, axes=axes), TRUTH)


@pytest.mark.parametrize(
    ("scans", "cards", "is_known"),
    [
        (2, {"CSYER1": 60.0, "PRPARA1": '{"SUBTRACT_MEANANG":0,"DIRECTION":6}'}, True),
        (2, {"CSYER1": 120.0}, False),
        (2, {"CSYER1": 60.0, "PRPARA2": '{"NP":3,' * 12 + '"SUBTRACT_MEANANG":1}'}, False),
        (2, {"CSYER1": 5.0, "PRPARA1": "subtract_meanang"}, True),
        (2, {"CSYER1": 60.0, "PRPARA1": "subtract_meanang", "PRPROC4": "red::fitscube_nup"}, True),
        (1, {"CSYER1": 120.0, "PRPROC1": "red::make_scan_cube"}, True),
        (1, {"CSYER1": 120.0, "PRPARA1": '{"DIRECTION":8}'}, False),
        (1, {"CSYER1": 120.0, "PRPROC1": "red::make_wb_cube"}, False),
        (1, {"CSYER1": 60.0, "PRPARA1": '{"NOROTATION":true}'}, False),
    ],
)
def test_only_a_cube_with_north_up_has_coordinates(tmp_path, scans, cards, is_known):
    path = writers.write_solarnet(tmp_path / "nb_im.fits", [STOKES] * scans, **cards)
    cube = scenes.read(path, scan=0).cube
    assert (cube.plus_q, "CRVAL1" in cube.cards) == ((90, True) if is_known else (None, False))


def test_corners_that_are_no_parallelogram_give_no_coordinates(tmp_path):
    path = writers.write_solarnet(tmp_path / "nb_im.fits", [STOKES])
    with fits.open(path, "update") as hdus:
        hdus["WCS-TAB"].data[0][0][..., 1, 1, 0] += 0.5
    assert "CRVAL1" not in scenes.read(path).cube.cards


@pytest.mark.parametrize(
    ("line", "high", "low"), [("5250", 0.9589, 0.8561), ("6173", 0.938, 0.8469)]
)
def test_the_etalons_reflect_differently_at_each_line(tmp_path, line, high, low):
    lines = [CATALOGUE[f"FeI-{line}"]]
    grid = lines[0].wavelength + 0.03 * np.arange(-8, 9)
    truth = samples.atmospheres((3, 4), field=(300, 1500), width=(0.025, 0.035), eta0=(5, 15))
    etalons = reference.etalons((787, high), (295.5, low))
    stokes = reference.smeared(truth, grid, lines, etalons, reach=3.5)
    response = stokestui.read(writers.write_solarnet(tmp_path / "a.fits", [stokes], grid)).response
    sharp = reference.synthesize(truth, response.wavelength, lines).transpose(2, 3, 0, 1)
    assert abs(response.applied(sharp).transpose(2, 3, 0, 1) - stokes).max() < 1e-3
