import sys

import pytest

import stokestui
from stokestui import Workspace
from stokestui.cli import main
from stokestui.jobs import Board
from tests import samples

TEXT = """\
# A comment that edits must keep.
[observations.spot]
path = "cube.fits"
lines = ["FeI-15648"]

[observations.fake]
simulate = { size = [12, 20], seed = 1 }

[results.spot_me]
observation = "spot"

[results.fake_me]
observation = "fake"

[comparisons.score]
result = "fake_me"
reference = "fake"
"""


@pytest.fixture(scope="session")
def shared():
    if not samples.SHARED.is_dir():
        pytest.skip("the observations and reference values in ../shared/data are absent")
    return samples.SHARED


@pytest.fixture(scope="session")
def truth():
    return samples.atmospheres((12, 20))


@pytest.fixture(scope="session")
def spectra(truth):
    """(y, x, 4, wavelength)"""
    stokes = samples.noisy(truth)
    stokes.flags.writeable = False
    return stokes


@pytest.fixture
def cube(tmp_path, spectra):
    return samples.write_cube(tmp_path / "cube.fits", spectra)


@pytest.fixture(scope="session")
def maps(spectra):
    return stokestui.invert(stokestui.from_array(spectra, samples.INFRARED_GRID, "FeI-15648"))


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr("stokestui.data.cube.TILE_VALUES", 10_000)


@pytest.fixture
def workspace(tmp_path, cube):
    (tmp_path / "workspace.toml").write_text(TEXT)
    yield (made := Workspace(tmp_path))
    Board(made).cancel()  # so that a failing test leaves no job running


@pytest.fixture
def edit(workspace):
    def replace(old, new):
        text = workspace.file.read_text()
        assert old in text
        workspace.file.write_text(text.replace(old, new))
        return Workspace(workspace.root)

    return replace


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in the test's folder, checks the exit code, and returns what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        monkeypatch.setattr(sys, "argv", ["stokestui", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        assert "Traceback" not in printed.err
        return printed

    return run
