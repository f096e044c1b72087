"""Whatever one of SIR's files holds, it gives finite values or an InputError."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given

import stokestui
from stokestui import InputError, sir
from stokestui.inversion.fitters import starting_model
from tests.fuzzing.inputs import damaged, written
from tests.sir.test_sir_files import LINES, MODEL

FILES = {
    "a.per": "".join(
        f"2 {40 * k}.0 {1 - 0.5 / (1 + k * k):.3f} 0. 0. 0.01\n" for k in range(-4, 5)
    ),
    "LINES": "".join(LINES.splitlines(keepends=True)[2:5]),
    "a.grid": "Lines : first, step, last\n2,1 : -160, 40, 160\n",
    "a.trol": "Cycles:1\nObserved:a.per\nStray:\nPSF:\nGrid:a.grid\nAtoms:LINES\n",
}


@given(damaged(MODEL))
def test_any_model(tmp_path, text):
    with suppress(InputError):
        planes, speed = starting_model(str(written(tmp_path / "a.mod", text)))
        assert all(np.isfinite(values).all() for values in (*planes.values(), speed))


@given(damaged(LINES))
def test_any_lines(tmp_path, text):
    with suppress(InputError):
        lines = sir.read_lines(written(tmp_path / "LINES", text))
        assert all(np.isfinite([line.wavelength, *line.g]).all() for line in lines.values())


@pytest.mark.parametrize("name", FILES)
def test_any_file_beside_a_profile(tmp_path, name):
    for other, text in FILES.items():
        written(tmp_path / other, text)
    assert len(stokestui.read(tmp_path / "a.per", noise=1e-3).wavelength) == 9

    @given(damaged(FILES[name]))
    @example(FILES[name].replace("Grid:", "Grid:" + "x" * 300))
    @example(FILES[name].replace("-160", "1.2341.234"))
    def check(text):
        written(tmp_path / name, text)
        with suppress(InputError):
            assert np.isfinite(stokestui.read(tmp_path / "a.per", noise=1e-3).wavelength).all()

    check()


@pytest.mark.parametrize("ending", [",", ", checked", ",checked"])
def test_commas_and_spaces_mix_as_in_fortran(tmp_path, ending):
    clean = sir.read_model(written(tmp_path / "a.mod", MODEL))
    for text in MODEL.replace("\n", f"{ending}\n"), MODEL.replace("E+04 ", "E+04, "):
        np.testing.assert_equal(sir.read_model(written(tmp_path / "b.mod", text)), clean)
