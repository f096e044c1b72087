"""Air or vacuum: the spectrum decides, and the label breaks a tie."""

from dataclasses import replace

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Line
from stokestui.instruments.air import air_wavelengths, in_air
from stokestui.instruments.reading import look_at
from stokestui.settings.lines import CATALOGUE
from stokestui.views.sections.observations import observation_facts
from tests import samples
from tests.instruments import scenes

GRIDS = {
    "FeI-15648": samples.INFRARED_GRID,
    "FeI-15652": samples.INFRARED_GRID + 4.359,
    "FeI-15648 FeI-15652": np.arange(15641, 15659, 0.15),
    "FeI-6301 FeI-6302": samples.HINODE_GRID,
    "FeI-6173": np.arange(6171, 6175.6, 0.04),
}


def in_vacuum(air):
    return air * (air / air_wavelengths(air))


def spectra(lines, speed=0):
    """A frame whose mean speed is that."""
    grid = GRIDS[lines]
    truth, _ = scenes.scene(grid, *lines.split(), shape=(6, 8))
    truth["VLOS"] += speed - truth["VLOS"].mean()
    return truth, samples.noisy(truth, grid, [CATALOGUE[n] for n in lines.split()], noise=1e-4)


def written(folder, stokes, wavelength, label):
    return samples.write_cube(folder / "a.fits", stokes, wavelength, CTYPE3=label)


def test_the_conversion():
    """The krypton line that the IDL Astronomy Library's AIRTOVAC gives as its example."""
    assert air_wavelengths(np.array(6057.8019)) == pytest.approx(6056.125, abs=2e-4)


@pytest.mark.parametrize("label", ["WAVE", "AWAV", ""])
@pytest.mark.parametrize("scale", [in_vacuum, np.array])
@pytest.mark.parametrize("lines", GRIDS)
def test_the_spectrum_decides(tmp_path, lines, scale, label):
    path = written(tmp_path, spectra(lines)[1], scale(GRIDS[lines]), label)
    in_doubt = (lines, scale, label) == ("FeI-15652", np.array, "WAVE")
    for observation in scenes.read(path, lines.split()), look_at(path, lines if in_doubt else None):
        assert list(observation.lines) == lines.split()
        np.testing.assert_allclose(observation.wavelength, GRIDS[lines], atol=1e-4, rtol=0)
        assert ("vacuum" in observation.calibration()) == (scale is in_vacuum)


@pytest.mark.parametrize("label", ["WAVE", ""])
def test_15648_in_vacuum_is_not_taken_for_15652(tmp_path, label):
    truth, stokes = spectra("FeI-15648")
    path = written(tmp_path, stokes, in_vacuum(GRIDS["FeI-15648"]), label)
    with pytest.raises(InputError, match=r"in vacuum.* with FeI-15648 and without FeI-15652"):
        scenes.read(path, "FeI-15652")
    observation = scenes.read(path, instrument="niris")
    scenes.assert_recovers(observation, truth)
    corrected = list(observation_facts(observation.summary()).columns[1].cells)
    assert "vacuum wavelengths to air, by -4.276 Å" in str(corrected)


@pytest.mark.parametrize(
    ("line", "speed", "label", "named"),
    [
        ("FeI-15648", 2.5, "", "FeI-15648"),
        ("FeI-15648", 1, "WAVE", None),
        ("FeI-15648", 1, "", None),
        ("FeI-15652", -1, "AWAV", None),
        ("FeI-15652", -1, "", "FeI-15652"),
    ],
)
def test_a_label_or_a_name_settles_a_moving_line(tmp_path, line, speed, label, named):
    scale = in_vacuum if line == "FeI-15648" else np.array
    path = written(tmp_path, spectra(line, speed)[1], scale(GRIDS[line]), label)
    assert list(look_at(path, named).lines) == [line]


def test_a_label_against_the_place_of_the_line_needs_a_name(tmp_path):
    path = written(tmp_path, spectra("FeI-15648", 2)[1], in_vacuum(GRIDS["FeI-15648"]), "WAVE")
    with pytest.raises(InputError, match=r"FeI-15648 in vacuum.* or FeI-15652 in air.*`lines`"):
        scenes.read(path, instrument="niris")


def test_arrays_text_and_dead_wavelengths(tmp_path):
    grid, (_, stokes) = GRIDS["FeI-15648"], spectra("FeI-15648")
    np.savetxt(tmp_path / "a.txt", np.c_[in_vacuum(grid), stokes[0, 0].T][::-1])
    np.testing.assert_allclose(scenes.read(tmp_path / "a.txt", "FeI-15648").wavelength, grid, 1e-8)
    stokes[..., 0] = np.nan
    np.savez(tmp_path / "a.npz", stokes=stokes, wavelength=in_vacuum(grid))
    observation = scenes.read(tmp_path / "a.npz", "FeI-15648", exclude=[(15645, 15645.6)])
    np.testing.assert_allclose(observation.wavelength, grid[1:], 1e-8)


def test_a_line_of_ones_own_keeps_its_scale():
    grid = in_vacuum(GRIDS["FeI-15648"])
    line = Line(wavelength=in_vacuum(15648.514), j=(1, 1), g=(3, 3))
    observation = stokestui.from_array(spectra("FeI-15648", -1)[1], grid, [line])
    np.testing.assert_equal(observation.wavelength, grid)


def test_helium_is_not_taken_for_silicon_in_vacuum(shared):
    observation = scenes.read(shared / "other" / "10830_spot_stokes.h5")
    assert "vacuum" not in observation.calibration()


@pytest.mark.parametrize("name", ["hinode-sp", "niris", "hmi", "crisp", "phi", "visp"])
def test_an_ordinary_scan_is_not_read(name):
    cube = stokestui.simulate(name, size=(4, 4)).observation.cube
    unreadable = replace(cube, read=None, cards={}, medium="vacuum")
    assert in_air(unreadable, CATALOGUE) is unreadable
