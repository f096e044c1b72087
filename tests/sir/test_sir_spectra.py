"""Observations in SIR's profile files. The spectra are simulated."""

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Workspace, sir
from stokestui.settings.lines import CATALOGUE
from tests import samples

LINES = """\
200=FE 1  6301.5012  1.0  3.654  -0.718  5P 2.0- 5D 2.0  0.243  2.3354e-14
201=FE 1  6302.4936  1.0  3.686  -1.165  5P 1.0- 5D 0.0  0.239  2.3802e-14
  3=FE 1  15648.514  1.0  5.426  -0.669  7D 1.0- 7D 1.0  0.229  2.7359e-14
  4=FE 1  5329.9891  1.0  4.07   -1.33   3F 4.0- 9X 5.0  0.  0.
"""
PAIR = ["FeI-6301", "FeI-6302"]
OFFSETS = np.arange(-600, 1600, 20.0)
WAVELENGTH = 6301.5012 + OFFSETS / 1e3
UMBRA = {"B": 2600, "INCLINATION": 30, "AZIMUTH": 40, "VLOS": 0.3, "DOPPLER_WIDTH": 0.03}
UMBRA |= {"ETA0": 15, "DAMPING": 0.3, "S0": 0.06, "S1": 0.12}


def spectra(wavelength=WAVELENGTH, lines=PAIR, **changes):
    return samples.noisy(UMBRA | changes, wavelength, [CATALOGUE[n] for n in lines], noise=3e-4)


def control(observed="a.per", grid="", lines=""):
    values = 3, observed, "", "", grid, lines, "", "guess.mod"
    return "".join(f"Key (*):{value}   ! (none=DEFAULT: other.grid)\r\n" for value in values)


@pytest.fixture
def folder(tmp_path):
    sir.write_profiles(tmp_path / "a.per", 200, OFFSETS, spectra())
    (tmp_path / "LINES").write_text(LINES)
    (tmp_path / "malla.grid").write_text("200,201 : -600, 20, 1580\n")
    return tmp_path


def test_one_umbral_pixel_keeps_its_brightness_and_gives_its_field(folder):
    observation = stokestui.read(folder / "a.per")
    assert (list(observation.lines), observation.continuum) == (["LINES:200", "LINES:201"], 1)
    np.testing.assert_allclose(observation.wavelength, WAVELENGTH)
    maps = stokestui.invert(observation)
    assert maps["B"][0, 0] == pytest.approx(2600, abs=30)
    assert maps["CONTINUUM"][0, 0] == pytest.approx(0.18, abs=0.005)
    assert stokestui.read(folder / "a.per", continuum=0.5).continuum == 0.5


def test_a_folder_is_a_row_in_the_order_of_its_numbers(folder):
    (folder / "a.per").unlink()
    for number in 10, 9, 100:
        sir.write_profiles(folder / f"p{number}.per", 200, OFFSETS, spectra(S0=number / 200))
    observation = stokestui.read(folder)
    assert observation.stokes()[0, -1, 0] == pytest.approx([0.165, 0.17, 0.62], abs=0.003)
    sir.write_profiles(folder / "q.per", 200, OFFSETS + 5, spectra())
    with pytest.raises(InputError, match=r"q\.per: has other lines or wavelengths"):
        stokestui.read(folder / "*.per")


def test_masks_leave_out_only_what_they_cover(folder):
    stokes = spectra()
    stokes[0, 40:46] = stokes[1] = -10
    padding = np.full((4, 200), -1.5)
    offsets = np.r_[OFFSETS, 1600 + 20 * np.arange(200)]
    sir.write_profiles(folder / "a.per", 200, offsets, np.hstack([stokes, padding]))
    observation = stokestui.read(folder / "a.per")
    pixel = observation.spectra((slice(0, 1), slice(0, 1)))
    assert pixel.valid.all()
    np.testing.assert_array_equal(pixel.missing[..., 0], stokes == -10)


@pytest.mark.parametrize("psf", [False, 0.025])
def test_regions_may_lie_far_apart(folder, psf):
    infrared = np.arange(-2500, 2501, 50.0)
    parts = spectra(15648.514 + infrared / 1e3, ["FeI-15648"], DOPPLER_WIDTH=0.1), spectra()
    indices = [3] * len(infrared) + [200] * len(OFFSETS)
    sir.write_profiles(folder / "a.per", indices, np.r_[infrared, OFFSETS], np.hstack(parts))
    (folder / "malla.grid").write_text("200,201 : -600, 20, 1580\n3 : -2500, 50, 2500\n")
    observation = stokestui.read(folder / "a.per", psf=psf)
    assert list(observation.lines) == ["LINES:3", "LINES:200", "LINES:201"]
    np.testing.assert_allclose(observation.stokes()[..., 0, 0], np.hstack(parts[::-1]), atol=1e-6)

    def dips(wavelength, sigma=0):
        width = np.hypot(0.05, sigma)
        offsets = wavelength[:, None] - [6302.5, 15648.5]
        return np.exp(-np.square(offsets / width) / 2).sum(axis=1) * 0.05 / width

    response = observation.response
    seen = response.applied(np.tile(dips(response.wavelength), (4, 1)))[0]
    np.testing.assert_allclose(seen, dips(observation.wavelength, psf / 2.3548), atol=2e-3)
    assert abs(response.wavelength[:, None] - observation.wavelength).min(axis=1).max() < 3


def test_a_control_file_says_which_files_hold(folder):
    (folder / "atoms").mkdir()
    (folder / "atoms" / "iron").write_text(LINES.replace("6301.5012", "6301.5080"))
    (folder / "one.grid").write_text("200 : -600, 20, 1580\n")
    with pytest.raises(InputError, match=r"malla\.grid and one\.grid disagree on its blends"):
        stokestui.read(folder / "a.per")
    (folder / "other.trol").write_text(control("b.per", "one.grid", "LINES"))
    (folder / "sir.trol").write_text(control("a.per", "/gone/malla.grid", "atoms/iron"))
    (folder / "guess_2.per").write_bytes((folder / "a.per").read_bytes())
    lines = stokestui.read(folder / "a.per").lines
    assert [line.wavelength for line in lines.values()] == [6301.508, 6302.4936]
    (folder / "other.trol").unlink()
    assert stokestui.read(folder / "guess_2.per").lines == lines
    (folder / "atoms" / "iron").unlink()
    with pytest.raises(InputError, match=r"its lines are in \S+iron, says a \.trol file"):
        stokestui.read(folder / "a.per")


def test_lines_stand_in_for_a_missing_file(folder):
    (folder / "kept").mkdir()
    kept = (folder / "LINES").rename(folder / "kept" / "LINES")
    with pytest.raises(InputError, match="needs lines 200, 201, which no LINES file beside it"):
        stokestui.read(folder / "a.per")
    listed = sir.read_lines(kept)
    for lines in PAIR, PAIR[::-1], [f"{kept}:201", f"{kept}:200"], {200: listed[200]}:
        assert stokestui.read(folder / "a.per", lines).wavelength[0] == pytest.approx(WAVELENGTH[0])
    with pytest.raises(InputError, match="does not say which line has the index 200"):
        stokestui.read(folder / "a.per", f"{kept}:201")
    with pytest.raises(InputError, match="the term 9X"):
        stokestui.read(folder / "a.per", f"{kept}:4")


def test_lines_and_grids_serve_other_formats(folder):
    np.save(folder / "cube.npy", spectra())
    names = [f"{folder}/LINES:200", f"{folder}/LINES:201"]
    observation = stokestui.read(folder / "cube.npy", names, wavelength=str(folder / "malla.grid"))
    np.testing.assert_allclose(observation.wavelength, WAVELENGTH)
    assert observation.lines["LINES:201"].log_gf == -1.165


def test_a_workspace_follows_the_files_that_are_referred_to(folder):
    workspace = Workspace.create(folder)
    workspace.add("observations", "own", path="a.per")
    simulate = {"instrument": "hinode-sp", "size": [4, 4]}
    workspace.add("observations", "made", simulate=simulate, lines=["LINES:200", "LINES:201"])
    workspace.run()
    assert workspace.observation("made").lines == workspace.observation("own").lines
    (folder / "malla.grid").write_text("200 : -600, 20, 1580\n")
    assert [status.name for status in workspace.plan()] == ["own"]
    (folder / "LINES").write_text(LINES.replace("-1.165", "-1.2"))
    assert "input changed: LINES" in workspace.staleness("made")
