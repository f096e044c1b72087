"""Text that is written is read back, and any other gives a result or an InputError."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from stokestui import InputError, synchrotron
from stokestui.base.parsing import CellError, to_labels, to_numbers, to_seconds
from stokestui.base.rows import cells_of
from stokestui.instruments.columns import read_columns
from stokestui.instruments.psf import read_profile, response_of
from stokestui.instruments.wavelengths import read_wavelengths
from stokestui.residuals.sources.files import open_table
from stokestui.residuals.sources.selection import samples_of
from stokestui.settings import SeriesSettings
from stokestui.settings.lines import CATALOGUE
from tests.fuzzing.inputs import damaged, finite, texts, written
from tests.instruments import scenes

GRID = 6302.4936 + 0.04 * np.arange(-5, 6)
PROFILE = "# wavelength I Q U V\n" + "".join(
    f"{w:.3f} {1 - 0.5 / (1 + k * k):.3f} 0.001 -0.002 {k / 99:.3f}\n"
    for k, w in enumerate(GRID, -5)
)
CSV = "time,F_res,B_res\n" + "".join(f"2014-09-0{i} 12:00,{i}.5,{{1;2;{i}}}\n" for i in (1, 2, 3))
IAGA = " Format IAGA-2002 |\nDATE TIME DOY BOUH BOUD |\n" + "".join(
    f"2014-11-01 23:5{i}:00.000 305 1{i}.00 1.0\n" for i in range(3)
)
TABLE = "s(log) theta(lin) time_ms(meta) j_I(res)\n" + "195 0.8 22 8.4e-35\n651 0.2 33 6e-36\n" * 2
REMARKED = "s(log),note,theta(lin),j_I(res)\n" + '195,"ok, slow",0.8,8e-35\n651,,0.2,6e-36\n' * 2
dialects = st.sampled_from([(" ", "."), ("\t", "."), (",", "."), (";", "."), (";", ",")])


def rows(*cells):
    return st.lists(st.tuples(*cells), min_size=2, max_size=6)


def saved(path, heading, values, dialect):
    delimiter, decimal = dialect
    lines = [heading, *([f"{v:.17e}".replace(".", decimal) for v in row] for row in values)]
    return written(path, "".join(delimiter.join(line) + "\n" for line in lines))


@given(st.lists(finite, min_size=1), st.sampled_from([",.", ".,", "'.", "\u202f,"]))
def test_grouped_numbers_round_trip(numbers, marks):
    cells = [f"{n:,.3f}".translate(str.maketrans(",.-", marks + "−")) for n in numbers]
    assert to_numbers(cells, marks[1], None).tolist() == [float(f"{n:.3f}") for n in numbers]


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1)), min_size=1),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%Y %H:%M:%S.%f", "%Y/%m/%d %H:%M:%S.%f"]),
)
def test_times_round_trip(moments, form):
    seconds = to_seconds([moment.strftime(form) for moment in moments])
    assert seconds.tolist() == [moment.replace(tzinfo=UTC).timestamp() for moment in moments]


@given(st.lists(texts, max_size=4))
def test_any_cells(cells):
    assert len(to_labels(cells)) == len(cells)
    for parse in to_seconds, lambda cells: to_numbers(cells, None, None):
        with suppress(CellError):
            assert len(parse(cells)) == len(cells)
    cells_of(" ".join(cells))


@given(rows(*[st.floats(-900, 900)] * 2), dialects)
def test_a_series_round_trips(tmp_path, values, dialect):
    table = open_table(saved(tmp_path / "a.csv", "ab", values, dialect), SeriesSettings())
    np.testing.assert_equal([*table.read({"a": float, "b": float}).values()], np.transpose(values))


@given(damaged(CSV) | damaged(IAGA), st.booleans())
def test_any_series(tmp_path, text, differences):
    keys = SeriesSettings(differences=differences)
    with suppress(InputError):
        for make in samples_of(open_table(written(tmp_path / "a.csv", text), keys), keys):
            make()


@given(rows(finite, finite, finite), dialects)
def test_columns_round_trip(tmp_path, values, dialect):
    columns = read_columns(saved(tmp_path / "a.txt", "abc", values, dialect))
    np.testing.assert_equal(columns.values, values)


@given(damaged(PROFILE))
def test_any_profile(tmp_path, text):
    with suppress(InputError):
        scenes.read(written(tmp_path / "a.txt", text), "FeI-6302").stokes()


@given(damaged("# nm\n630.1\n630.2\n630.3\n630.4\n"))
def test_any_wavelength_file(tmp_path, text):
    with suppress(InputError):
        assert read_wavelengths(written(tmp_path / "a.txt", text)).ndim == 1


@given(damaged("-0.04 0.1\n-0.02 0.5\n0 1\n0.02 0.5\n0.04 0.1\n"))
def test_any_psf_file(tmp_path, text):
    path = written(tmp_path / "a.txt", text)
    with suppress(InputError):
        assert np.all(np.diff(read_profile(path)[0]) > 0)
        assert np.isfinite(response_of(str(path), GRID, [CATALOGUE["FeI-6302"]], 1.4).taps).all()


@given(rows(st.floats(1, 1e9), st.floats(0, 1.5), finite), dialects)
def test_a_training_set_round_trips(tmp_path, values, dialect):
    path = saved(tmp_path / "a.txt", ["s(log)", "theta(lin)", "rho_V(res)"], values, dialect)
    table = synchrotron.read_table(path)
    np.testing.assert_equal(np.c_[*table.parameters.values(), table.coefficients[:, 7]], values)


@given(damaged(TABLE) | damaged(REMARKED))
@example(TABLE.replace("195", "inf").replace("0.2", "nan"))
def test_any_training_set(tmp_path, text):
    with suppress(InputError):
        table = synchrotron.read_table(written(tmp_path / "a.txt", text))
        json.dumps(synchrotron.summarise(table), allow_nan=False)
