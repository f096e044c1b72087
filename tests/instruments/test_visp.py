import sys

import numpy as np
import pytest

import stokestui
from stokestui import Flag, InputError
from stokestui.base.finding import companions, find_files
from tests import samples
from tests.instruments import scenes, writers

(_, EARLIER), (TRUTH, STOKES) = (
    scenes.scene(writers.VISP_GRID, "FeI-6301", "FeI-6302", shape=(8, 3), seed=s) for s in (1, 2)
)


def test_a_dataset_fetched_in_part(tmp_path):
    folder = writers.write_visp(tmp_path, [STOKES])
    assert len(companions(find_files(folder))) == 12
    with pytest.raises(InputError, match=r"its folder or its \.asdf"):
        scenes.read(folder / "*.fits")
    (folder / "VISP_0_1_U_L1.fits").unlink()
    with pytest.raises(InputError, match=r"VISP_0_1_U_L1\.fits: is missing"):
        scenes.read(folder)
    for path in folder.glob("VISP_0_1_*"):
        path.unlink()
    observation = scenes.read(folder)
    assert observation.cube.instrument == "visp"
    assert observation.cube.observer_speed == pytest.approx(-0.7174)
    maps = scenes.assert_recovers(observation, TRUTH, np.s_[:, ::2])
    assert (maps["FLAGS"][:, 1] == Flag.NO_DATA).all()
    assert scenes.in_sunpy(maps, tmp_path, 2, 5)[1] == pytest.approx((-399.6, 200.15), abs=1e-3)


def test_repeated_maps(tmp_path):
    index = next(writers.write_visp(tmp_path, [EARLIER, STOKES]).glob("*.asdf"))
    maps = scenes.assert_recovers(scenes.read(index, scan=1), TRUTH)
    assert [maps.cards[f"DATE-{kind}"][11:] for kind in ("OBS", "END")] == ["19:01:00", "19:01:08"]
    with pytest.raises(InputError, match="holds 2 scans"):
        scenes.read(index)
    for path in tmp_path.glob("VISP_0_*"):
        path.unlink()
    with pytest.raises(InputError, match="none of the scan's 12 files"):
        scenes.read(index, scan=0)


def test_a_damaged_index_and_a_missing_package(tmp_path, monkeypatch):
    (tmp_path / "a.asdf").write_text("#ASDF")
    with pytest.raises(InputError, match=r"a\.asdf: cannot be read"):
        scenes.read(tmp_path)
    monkeypatch.setitem(sys.modules, "dkist", None)
    with pytest.raises(InputError, match=r"pip install 'stokestui\[visp\]'"):
        scenes.read(tmp_path)


@pytest.mark.parametrize(
    ("cards", "plus_q"),
    [
        ({"DATE": "2023-04-21T20:11:35.439", "CALVERS": "2.0.1"}, 0),
        ({"CALVERS": "3.1.0"}, 0),
        ({"DATE": "2023-01-10T00:00:00"}, None),
        ({"DATE": "2024-01-10T00:00:00", "CALVERS": "1.5.0"}, None),
    ],
)
def test_plus_q_is_west_since_april_2023(tmp_path, cards, plus_q):
    assert scenes.read(writers.write_visp(tmp_path, [STOKES], **cards)).cube.plus_q == plus_q


def test_an_eastward_scan_with_skipped_steps(tmp_path):
    writers.write_visp(tmp_path, [STOKES], places=[-400, -400.2, -400.8], CALVERS="2.0.1")
    maps = stokestui.invert(stokestui.read(tmp_path, psf=False))
    assert np.isnan(maps["B"]).all(axis=0).tolist() == [False, False, True, True, False]
    assert np.median(samples.azimuth_gap(maps["AZIMUTH"][:, [0, 1, 4]], -TRUTH["AZIMUTH"])) < 0.5
    assert scenes.in_sunpy(maps, tmp_path, 4, 5)[1] == pytest.approx((-400.8, 200.15), abs=1e-3)
