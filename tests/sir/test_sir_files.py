"""SIR's files, as its programs and its users write them."""

import numpy as np
import pytest

from stokestui import InputError, Line, sir
from stokestui.atmospheres.lte.gas import gas_at
from stokestui.atmospheres.lte.opacity import damping_rate
from stokestui.instruments.psf import read_profile
from stokestui.instruments.sir.grids import placed
from stokestui.instruments.sir.lines import write_lines
from stokestui.settings.lines import CATALOGUE
from tests import samples

MODEL = """\
 0.75 0.6 12.
  1.0 8000.0 1.5E+03 6.0E+04 1200.0 -2.0E+05  30.0 100.0 -60.0 1.9E+05 3.0E-07
  0.0 6400.0 5.7E+01 6.0E+04 1100.0  0.0E+00  40.0 110.0   0.0 1.3E+05 3.2E-07
 -2.0 4700.0 9.0E-01 5.0E+04 1000.0  1.0E+05  50.0 120.0 280.0 1.2E+04 4.0E-08
 -4.0 4200.0 6.0E-02 4.0E+04  900.0  1.5E+05  60.0 130.0 560.0 8.0E+02 3.0E-09
"""
LINES = """\
Line=Ion  Wavelength  E  Exc.Pot  log(gf)  Transition  alpha  sigma
-------------------------------------------------------------------
  1=FE 1  6301.5012  1.0  3.654  -0.718  5P 2.0- 5D 2.0  0.243  2.3354e-14
  2=XX 1  6302.4936  2.5  3.686  -1.165  5P 1.0- 5D 0.0  0.239  2.3802d-14 ! from Barklem
  3=fe 2\t6149.238\t1.\t3.889\t-2.84\t4D 0.5- 4P 0.5
  4=FE 1  5329.9891  1.0  4.07   -1.33   3F 4.0- 9X 5.0  0.  0.
  5=FE 1  15652.880  1.0  6.246  -.05    7D 5.0- 7k 4.0  0.330  4.045e-14
  6=FE 1  15700.000  1.0  6.0    -.05    7D 5.0- 2[7/2] 4.0  0.  0.
  7=FE 1  5000.0000  1.0  3.0    -1.0    5F 4.0- 5P 2.0
  8=FE 3  5000.0000  1.0  3.0    -1.0    5F 4.0- 5F 4.0
  1=FE 1  6173.3356  1.0  2.223  -2.88   5P 1.0- 5D 0.0  0.  0.
"""


def saved(tmp_path, text, name="file"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


def by_rows(change):
    first, *rows = MODEL.splitlines()
    return "\n".join([first, *(change(row.split()) for row in rows)])


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        MODEL.replace("\n", "\r\n\r\n").replace("  ", "\t"),
        MODEL.replace("E+", "d").replace("E-", "D-").replace("0.0d00", "1.0-100"),
        MODEL.replace("1200.0 -2", "1200.0-2").replace("E-0", "-00"),
        "# A penumbra\n" + MODEL.replace("12.", "12. vmac, ff, stray") + "made by hand\n",
        by_rows(lambda cells: ", ".join(cells) + " ! a depth"),
        by_rows(lambda cells: " ".join([*cells[:9], cells[10], cells[9]])),  # as in the manual
        by_rows(lambda cells: " ".join(cells[:6]) + "\n" + " ".join(cells[6:])),  # as by IDL
    ],
)
def test_a_model_is_read_in_our_units(tmp_path, text):
    model = sir.read_model(saved(tmp_path, text))
    expected = {
        "LOG_TAU": [1, 0, -2, -4],
        "TEMPERATURE": [8000, 6400, 4700, 4200],
        "VMIC": [0.6, 0.6, 0.5, 0.4],
        "B": [1200, 1100, 1000, 900],
        "VLOS": [-2, 0, 1, 1.5],
        "INCLINATION": [30, 40, 50, 60],
        "AZIMUTH": [100, 110, 120, 130],
        "GAS_PRESSURE": [1.9e5, 1.3e5, 1.2e4, 800],
        "VMAC": 0.75,
        "FILLING_FACTOR": 0.6,
        "STRAY_LIGHT": 0.12,
    }
    assert model.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(model[name], values, atol=1e-12)


@pytest.mark.parametrize("rest", [[], ["0.", "0.", "0."]])
def test_a_model_may_lack_its_pressure(tmp_path, rest):
    text = by_rows(lambda cells: " ".join(cells[:8] + rest)).replace("0.75 0.6 12.", "0. 0. 0.")
    model = sir.read_model(saved(tmp_path, text))
    assert "GAS_PRESSURE" not in model
    assert model["FILLING_FACTOR"] == 1


def test_a_field_is_the_same_vector_whatever_its_signs(tmp_path):
    text = MODEL.replace("1200.0", "-1200.0").replace(" 40.0", " -40.0").replace(" 50.0", " 200.0")
    model = sir.read_model(saved(tmp_path, text))
    assert model["B"][0] == 1200
    assert model["INCLINATION"].tolist() == [150, 40, 160, 60]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MODEL.partition("\n")[2], "line 1: a model starts with three numbers"),
        (MODEL.replace("6400.0", "******"), "line 3"),
        (MODEL.replace("6400.0", "NaN"), "depth 2 has no TEMPERATURE"),
        (MODEL.replace("6400.0", ""), "line 3: has 10 columns"),
        (MODEL.replace("-2.0 ", "0.5 "), "must fall"),
        (MODEL.replace("0.6", "60"), "a filling factor from 0 to 1"),
        (by_rows(lambda cells: " ".join(cells[:7])), "has 7 columns"),
        ("1. 1. 0.", "has 0 columns"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        sir.read_model(saved(tmp_path, text))


def test_a_written_model_has_the_gas_that_goes_with_it(tmp_path):
    log_tau = np.linspace(-4, 1, 26)
    given = {"LOG_TAU": log_tau, "TEMPERATURE": 5000 + 0 * log_tau, "B": 900 + 50 * log_tau}
    given |= {"INCLINATION": 30, "AZIMUTH": 10, "VLOS": -1.5, "VMIC": 0.8, "STRAY_LIGHT": 0.05}
    given |= {"GAS_PRESSURE": 1e5 * 10 ** (log_tau / 2)}
    sir.write_model(tmp_path / "a.mod", given)
    model = sir.read_model(tmp_path / "a.mod")
    for name, values in given.items():
        np.testing.assert_allclose(np.flip(model[name]), values, rtol=1e-5, atol=1e-9)
    table = np.loadtxt(tmp_path / "a.mod", skiprows=1)
    gas = gas_at(table[:, 1], table[:, 9])
    np.testing.assert_allclose(table[:, [2, 10]].T, [gas.electron_pressure, gas.density], rtol=1e-4)
    assert table[5, [0, 5, 8]].tolist() == [0, -1.5e5, 0]
    assert np.all(np.diff(table[:, 8]) > 0)

    sir.write_model(tmp_path / "slanted.mod", given, mu=0.1)
    np.testing.assert_allclose(sir.read_model(tmp_path / "slanted.mod")["LOG_TAU"], table[:, 0] + 1)
    with pytest.raises(InputError, match="one atmosphere, and these are 2"):
        sir.write_model(tmp_path / "b.mod", given | {"VLOS": [[0], [1]]})


def test_lines_have_their_atomic_data(tmp_path):
    lines = sir.read_lines(saved(tmp_path, LINES.replace("\n", "\r\n")))
    assert list(lines) == [1, 2, 3, 5, 6]
    first = lines[1]
    assert (first.wavelength, first.excitation, first.log_gf) == (6301.5012, 3.654, -0.718)
    assert first.g == pytest.approx((11 / 6, 1.5))
    assert [lines[i].collisions.sigma for i in (1, 2)] == pytest.approx([834, 850], abs=0.1)
    assert [lines[i].ion for i in (2, 3)] == ["Fe I", "Fe II"]
    assert (lines[3].j, lines[3].collisions) == ((0.5, 0.5), None)
    assert lines[5].g == CATALOGUE["FeI-15652"].g
    assert lines[6].g == pytest.approx((1.6, 1.125))


@pytest.mark.parametrize(
    ("index", "cause"),
    [(4, "line 6: the term 9X"), (7, "not a dipole"), (8, "I or II"), (9, "has no line 9")],
)
def test_a_line_that_cannot_be_used_says_why(tmp_path, index, cause):
    lines = sir.read_lines(saved(tmp_path, LINES))
    with pytest.raises(InputError, match=cause):
        lines[index]


def test_the_enhancement_multiplies_unsolds_damping(tmp_path):
    rows = (f"{e}=FE 1 6302.4936 {e}.0 3.686 -1.165 5P 1.0- 5D 0.0 0. 0.\n" for e in (1, 3))
    lines = sir.read_lines(saved(tmp_path, "".join(rows)))
    gas = gas_at([4000, 7000], 1e8)  # so dense that radiative damping does not count
    assert damping_rate(gas, lines[3]) / damping_rate(gas, lines[1]) == pytest.approx(3, rel=1e-3)


def test_written_lines_read_back(tmp_path):
    own = Line(wavelength=6000, j=(2, 3), g=(1.52, 1.74), ion="C I", excitation=7, log_gf=-1)
    write_lines(tmp_path / "LINES", {200: CATALOGUE["FeI-6302"], 7: own})
    lines = sir.read_lines(tmp_path / "LINES")
    assert (lines[200].terms, lines[7].ion) == (("5P1", "5D0"), "C I")
    assert lines[200].collisions.sigma == pytest.approx(850, rel=1e-4)
    assert lines[7].g == pytest.approx(own.g, abs=0.03)


def test_a_grid_has_blends_and_offsets(tmp_path):
    text = (
        "Lines : first, step, last\r\n------\r\n5, 6\t: -500., 1.d1, 1500. ! two\r\n\r\n7:0,30,100"
    )
    blended, other = sir.read_grid(saved(tmp_path, text))
    assert (blended.indices, len(blended.offsets())) == ((5, 6), 201)
    assert other.offsets().tolist() == [0, 30, 60, 90, 120]
    with pytest.raises(InputError, match="line 1: needs the first offset, the step and the last"):
        sir.read_grid(saved(tmp_path, "1 : -500, 0, 500"))


@pytest.mark.parametrize(
    ("wavelength", "names", "fwhm"),
    [
        (np.delete(samples.HINODE_GRID, np.s_[50:57]), ["FeI-6301", "FeI-6302"], 0.025),
        (np.r_[samples.HMI_GRID, samples.INFRARED_GRID], ["FeI-15648", "FeI-6173"], 0.08),
        (6173.3356 + np.array([-0.14, -0.07, 0, 0.07, 0.14, 0.3]), ["FeI-6173"], 0),
    ],
)
def test_every_wavelength_lies_on_a_written_grid(wavelength, names, fwhm):
    lines = {index: CATALOGUE[name] for index, name in enumerate(names, 1)}
    regions = placed(wavelength, lines, fwhm).regions
    grid = np.concatenate([region.wavelength(lines) for region in regions])
    assert abs(wavelength[:, None] - grid).min(axis=1).max() < 3e-4
    assert sorted(index for region in regions for index in region.indices) == list(lines)
    assert len(grid) < 3 * len(wavelength) + 100


def test_profiles_keep_their_mask(tmp_path):
    stokes = np.array([[0.9, 0.5], [1e-120, np.nan], [-0.3, 0], [0.1, -0.1]])
    sir.write_profiles(tmp_path / "a.per", 3, [-20.5, 20.5], stokes)
    assert np.loadtxt(tmp_path / "a.per")[1, 3] < -1
    indices, offsets, found = sir.read_profiles(tmp_path / "a.per")
    assert (indices.tolist(), offsets.tolist()) == ([3, 3], [-20.5, 20.5])
    np.testing.assert_allclose(found, stokes)


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_psf_of_sirs_is_in_milliangstroms(tmp_path, scale):
    rows = zip([-0.02, 0, 0.02, 0.04], ["0.1-105", "1.d0", ".5", "0.2"], strict=True)
    path = saved(tmp_path, "".join(f"{scale * x} {value}\n" for x, value in rows), "a.psf")
    np.testing.assert_allclose(read_profile(path), [[-0.02, 0, 0.02, 0.04], [1e-106, 1, 0.5, 0.2]])
