from datetime import datetime

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stokestui
from stokestui import InputError
from stokestui.residuals import fit_file
from stokestui.residuals.sources.files import open_table
from stokestui.settings import SeriesSettings
from tests.residuals.sources.reading import samples

VALUES = [1.5, -0.25, 1234.5, 7.0]
CLEAN = "time,F_res,Kp\n2014-09-01 12:00,1.5,1\n2014-09-02 12:00,-0.25,2\n2014-09-03 12:00,1234.5,3\n2014-09-04 12:00,7,4\n"  # noqa: E501
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "# " + CLEAN.replace(" ", "T").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "semicolons": GERMAN.replace("1234", "1.234"),
    "title and empty rows": "Swarm Å 2014;;\n;;\n" + GERMAN.replace("\n", "\n;;\n"),
    "units and total": CLEAN.replace("Kp\n", "Kp\nUTC,nT,-\n") + "Total,1242.75,10\n",
    "thousands and minus": CLEAN.replace("1234.5", '"1,234.5"').replace("-0.25", "−0.25"),
    "day first": GERMAN.replace("2014-09-", "").replace(" 12", "/09/2014 12"),
    "month first": CLEAN.replace("2014-09-0", "9/").replace(" 12:00", "/2014 12:00 PM"),
    "date and time apart": CLEAN.replace("time", "date,time").replace(" 12", ",12"),
    "dashes for units": CLEAN.replace("Kp\n", "Kp\n,-,-\n"),
    "month's name": CLEAN.replace("2014-09-0", "").replace(" 12", " Sep 2014 12"),
    "numbered rows": "".join(f"{n or '#'},{row}\n" for n, row in enumerate(CLEAN.splitlines())),
    "converted": "From IAGA-2002 files\n" + CLEAN,
    "zones": CLEAN.replace(" 12:00", "T14:00:00+02:00"),
}


@pytest.mark.parametrize("column", [None, "f_res"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(written, form, column):
    sample = samples(written(SAVED[form]), column=column)["F_res"]
    assert sample.values.tolist() == VALUES
    assert np.diff(sample.time).tolist() == [86_400] * 3
    assert sample.time[0] % 86_400 == 43_200


@pytest.mark.parametrize(
    "text", ["1.5\n-0.25\n1234.5\n7\n", "my residual\n1,5\n-0,25\n1234,5\n7\n"]
)
def test_a_single_column(written, text):
    (sample,) = samples(written(text)).values()
    assert sample.values.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "#,b_res\n1,5\n2,-7\n3,9\n",
        "#,b_res\n10,5\n20,-7.0\n40,9\n",
        "#;b_res\n1;5,0\n2;-7,0\n3;9,0\n",
        "#,b_res,remark\n1,5\n2,-7\n3,9\n",
        "#,b_res,err,\n0,5,1,\n1,-7,1,\n2,9,1,\n",
        "#\tb_res\n10\t5\n20\t-7\n40\t9\n",
        "#  b_res\n1  5\n2  -7\n3  9\n",
        "%,b_res\n10,5\n20,-7\n40,9\n",
        # In these, it comments the header out.
        "# n b_res\n1 5\n2 -7\n3 9\n",
        "#\tn\tb_res\n1\t5\n2\t-7\n3\t9\n",
        "#\tb_res\terr\n5\t1\t\n-7\t1\t\n9\t1\t\n",
        "#n,b_res\n1,5.0\n2,-7\n3,9\n",
    ],
)
@pytest.mark.parametrize("column", [None, "b_res"])
def test_a_header_that_starts_with_a_comment_mark(written, text, column):
    assert samples(written(text), column=column)["b_res"].values.tolist() == [5, -7, 9]


def test_an_infinity_in_the_first_row_does_not_make_it_the_header(written):
    sample = samples(written("#,res\n1,inf\n2,3.5\n3,4.5\n4,1.5\n"))["res"]
    np.testing.assert_equal(sample.values, [np.nan, 3.5, 4.5, 1.5])


@pytest.mark.parametrize("remark", ['"calm,\nthen 3,4"', '"', '"never closed', '5" lens'])
def test_a_quotation_mark_in_a_remark_costs_no_row(written, remark):
    path = written(f"res,n,remark\n1.5,1,ok\n2.5,2,{remark}\n3.5,3,\n4.5,4,ok\n")
    assert samples(path)["res"].values.tolist() == [1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize(("first", "value"), [("#DIV/0!", np.nan), ('"1,578.5"', 1578.5)])
def test_a_single_columns_first_value_is_not_its_header(written, first, value):
    sample = samples(written(f"res\n{first}\n2.5\n3.5\n4.5\n"))["res"]
    np.testing.assert_equal(sample.values, [value, 2.5, 3.5, 4.5])


def test_fills_and_empty_cells_are_gaps(written):
    path = written(
        "n,res\n" + "".join(f"0,{v}\n" for v in ["", 1, "NaN", 99999, "#N/A", -1e31, 2, "inf"])
    )
    assert np.flatnonzero(np.isfinite(samples(path)["res"].values)).tolist() == [1, 6]
    assert np.flatnonzero(np.isfinite(samples(path, fill=2)["res"].values)).tolist() == [1, 3]


def test_a_spreadsheets_error_is_a_gap_and_not_a_comment(written):
    sample = samples(written("res,n\n1.5,0\n#DIV/0!,0\n2.5,0\n"))["res"]
    np.testing.assert_equal(sample.values, [1.5, np.nan, 2.5])


def test_differences_errors_ranges_and_groups(written):
    rows = [
        (0, "A", 1, 2),
        (0, "B", 50, 2),
        (2, "A", 9, 2),
        (1, "A", 4, 2),
        (1, "B", 40, 0),
        (9, "A", 0, 2),
    ]
    path = written("t,craft,F,model,err\n" + "".join(f"{t},{c},{f},1,{e}\n" for t, c, f, e in rows))
    found = samples(path, column="F", minus="model", error="err", select={"t": (2, 0)})
    assert found["(F - model) / err"].values.tolist() == [0, 24.5, 4, -0.5]
    found = samples(path, column="F", time="t", group="craft", differences=True)
    np.testing.assert_equal(found["F (A)"].values, [3, 5, np.nan])
    assert found["F (B)"].values.tolist() == [-10]
    with pytest.raises(InputError, match="times repeat"):
        samples(path, column="F", time="t", differences=True)


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (CLEAN.replace("-0.25", "oops"), {}, "line 3, column F_res: 'oops' is not a number"),
        ("n,res\n1,about 2\n2,3.5\n3,4.5\n4,1\n", {}, "line 2, column res: 'about 2' is not a"),
        (CLEAN.replace("-0.25", "-0,25"), {}, "line 3: has 4 cells, not 3"),
        (CLEAN, {"column": "F_rse"}, "did you mean 'F_res'"),
        (CLEAN.replace("F_res", "F"), {}, "name a `column`; it has time, F, Kp"),
        (CLEAN, {"select": {"Kp": (8, 9)}}, "no row is left"),
        (CLEAN, {"group": "daylight"}, "needs columns of time and longitude"),
        ("res\tn\n1,250\t1\n2,500\t2\n", {}, "decimal comma or thousands"),
        ("1,25\n2,50\n", {}, "set `decimal`"),
        (CLEAN.replace("time,", ""), {}, "line 1: names 2 columns, and the data have 3"),
        ("", {}, "holds no values"),
        ("a,b\nc,d\n", {}, "no column of numbers"),
        (CLEAN, {}, "F_res: too few values"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(written, text, keys, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        fit_file(written(text), **keys)


@settings(
    max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(
        st.sampled_from([*'\n\n\n,,;\t "#{}-.', "1", "25", "res", "nan", "2014-09-01"]), max_size=40
    )
)
def test_any_text_is_read_or_refused(written, pieces):
    path = written("".join(pieces))
    try:
        table = open_table(path, SeriesSettings())
        columns = table.read(
            dict.fromkeys(table.columns, float) | ({table.time: datetime} if table.time else {})
        )
    except InputError as error:
        assert "table.csv" in str(error)  # noqa: PT017
    else:
        assert len({len(column) for column in columns.values()}) == 1


def test_iaga_days_follow_one_another(written):
    head = " Format   IAGA-2002   |\r\nDATE       TIME         DOY     BOUH      BOUD   |\r\n"
    written(
        head
        + "2014-11-01 23:59:00.000 305 10.00 1.0\r\n2014-11-01 24:00:00.000 305 11.00 88888.00\r\n",
        "a.min",
    )
    path = written(
        head + "2014-11-02 00:01:00.000 306 13.00 3\n2014-11-02 00:02:00.000 306 99999.00 4\n",
        "b.min",
    )
    found = samples(path.with_name("*.min"), differences=True)
    np.testing.assert_equal(
        [found["H"].values, found["D"].values], [[1, 2, np.nan], [np.nan, np.nan, 1]]
    )
    assert found["D"].unit == "arcmin"
    path.write_text(path.read_text()[:-4])
    with pytest.raises(InputError, match=r"b.min, line 4"):
        samples(path, column="BOUH")


def test_a_fits_map_over_its_errors(tmp_path):
    images = {"DIFF": np.arange(6.0).reshape(2, 3), "ERR": np.full((2, 3), 2.0)}
    fits.HDUList(
        [fits.PrimaryHDU(), *(fits.ImageHDU(v, name=n) for n, v in images.items())]
    ).writeto(tmp_path / "a.fits")
    (sample,) = samples(
        tmp_path / "a.fits", column="diff", error="err", select={"DIFF": (1, 9)}
    ).values()
    np.testing.assert_equal(sample.values, [[np.nan, 0.5, 1], [1.5, 2, 2.5]])


NIGHT = {"Latitude": (-55, 55), "local_time": (18, 6)}


@pytest.mark.parametrize(
    ("file", "keys", "n", "sigma", "s"),
    [
        ("BOU201601adj.min", {"column": "X", "differences": True}, 41_591, 0.3382, 0.6326),
        ("swarm_Concat_A.csv", {"column": "F_res"}, 2880, 6.5154, 0.6991),
        ("swarm_Concat_A.csv", {"column": "F_res", "select": NIGHT}, 888, 1.910, 0.266),
    ],
)
def test_moments_of_real_series(shared, file, keys, n, sigma, s):
    (found,) = fit_file(shared / "residuals" / file, **keys).values()
    assert found["n"] == n
    assert found["moments"] == pytest.approx(
        {"sigma": sigma, "s": s}, abs=5e-4 if n == 888 else 5e-5
    )


def test_real_vires_files(shared):
    as_csv, as_cdf = (
        samples(shared / "residuals" / f"test_data_01.{kind}", column="B_NEC")
        for kind in ("csv", "cdf")
    )
    assert list(as_csv) == list(as_cdf) == ["B_NEC[0]", "B_NEC[1]", "B_NEC[2]"]
    for name in as_csv:
        np.testing.assert_allclose(as_csv[name].values, as_cdf[name].values)
        np.testing.assert_allclose(as_csv[name].time, as_cdf[name].time, rtol=0)
    old = samples(shared / "residuals" / "swarmdata2.csv")
    assert (old["F_res_WMM"].values[0], old["B_NEC_res_WMM[2]"].values[0]) == (
        34.1841814043,
        63.9390559174,
    )


def test_real_observatory_files_with_gaps(shared):
    assert list(samples(shared / "residuals" / "LLO20200106vmin.min")) == ["U", "V", "W"]
    found = fit_file(
        shared / "residuals" / "wic20180829_first2h.sec", column="H", differences=True
    )["H"]
    assert (found["n"], found["gaps"], found["rounding"]) == (7197, 2, pytest.approx(0.01))


def test_a_map_of_one_pixel_is_too_few_values(tmp_path):
    stokestui.Maps({"B": np.ones((1, 1))}).write(tmp_path / "one.fits")
    with pytest.raises(InputError, match="too few values"):
        fit_file(tmp_path / "one.fits", column="B")
