import pytest

import stokestui
from tests import samples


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
    monkeypatch.setattr("stokestui.observation.TILE_VALUES", 10_000)
