import gzip

import numpy as np
import pytest

from stokestui import InputError, synchrotron
from tests.synchrotron.reference import at

HEADER = "s(log)\ttheta(lin)\tp(lin)\ttime_ms(meta)\tj_I(res)\trho_Q(res)\trho_V(res)"
ROWS = [
    "1.95e2\t8.8e-1\t3.49e0\t2.2e3\t8.42e-35\t3.29e-7\t3.83e-12",
    "6.51e2\t8.0e-1\t3.28e0\t3.3e3\t6.88e-36\t2.47e-8\t1.23e-12",
    "7.20e3\t1.2e-1\t2.50e0\t9.9e4\t1.11e-36\t1.40e-9\t2.56e-13",
]
CLEAN = "\n".join([HEADER, *ROWS, ""])


def read(folder, *texts, **options):
    for index, text in enumerate(texts):
        (folder / f"{index}.txt").write_bytes(text.encode())
    return synchrotron.read_table(folder, **options)


def reordered(text):
    return "".join("\t".join(line.split("\t")[::-1]) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\t", "   "),
        lambda text: text.replace("\t", ","),
        lambda text: text.replace(".", ",").replace("\t", ";"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n\n\t\t\n"),
        lambda text: "# made by hand\n# " + text,
        lambda text: text.replace("e-35", "D-35"),
        lambda text: text.replace(ROWS[1], f"{HEADER}\n{ROWS[1]}"),
        lambda text: "Run 7\t\t\n\n" + text.replace("(res)\n", "(res)\n-\t-\t\n"),
        lambda text: '"' + text.replace("\t", '"\t"').replace("\n", '"\n"')[:-1],
        str.upper,
        str.rstrip,
        reordered,
    ],
)
def test_files_as_people_save_them(tmp_path, change):
    clean, table = read(tmp_path, CLEAN), read(tmp_path, change(CLEAN))
    np.testing.assert_equal(
        (table.parameters, table.coefficients), (clean.parameters, clean.coefficients)
    )
    assert not table.notes


def remarked(heading, remarks, place, delimiter):
    lines = []
    for line, remark in zip([HEADER, *ROWS], [heading, *remarks], strict=True):
        cells = line.split("\t")
        lines.append(delimiter.join([*cells[:place], remark, *cells[place:]]))
    return "\n".join([*lines, ""])


@pytest.mark.parametrize("delimiter", ["\t", ",", ";", "  "])
@pytest.mark.parametrize(
    ("heading", "place"),
    [
        ("Remarks", 0),
        ("Remarks", 3),
        ("my notes", 7),
        ("note(meta)", 2),
        ("note(meta)", 7),
        ("", 7),
    ],
)
@pytest.mark.parametrize(
    "remarks", [("ok", "slow", "ok"), ("", "run 3 again", ""), ('"2 tries, slow"', "geprüft", "")]
)
def test_a_column_of_remarks_is_passed_over(tmp_path, heading, remarks, place, delimiter):
    clean = read(tmp_path, CLEAN)
    table = read(tmp_path, remarked(heading, remarks, place, delimiter))
    np.testing.assert_equal(
        (table.parameters, table.coefficients, table.meta),
        (clean.parameters, clean.coefficients, clean.meta),
    )


@pytest.mark.parametrize("heading", ["Remarks", ""])
def test_a_remark_leaves_an_empty_cell_in_its_place(tmp_path, heading):
    text = remarked(heading, ["", "did not converge", ""], 7, "\t")
    table = read(tmp_path, text.replace("6.88e-36", ""))
    np.testing.assert_equal(table.coefficients[1, [0, 7]], [np.nan, 1.23e-12])


@pytest.mark.parametrize("new", ["3,28,", ""])
def test_a_remark_does_not_hide_a_stray_or_a_lost_cell(tmp_path, new):
    text = remarked("Remarks", ["ok"] * 3, 7, ",")
    with pytest.raises(InputError, match=r"0\.txt, line 3"):
        read(tmp_path, text.replace("3.28e0,", new))


@pytest.mark.parametrize("unused", ["", "\tRemarks"])
def test_numbers_under_a_bare_name_are_not_taken_for_remarks(tmp_path, unused):
    text = remarked("gamma", ["1", "2", "three"], 3, "\t")
    with pytest.raises(InputError, match="not as 'gamma'"):
        read(tmp_path, text.replace("rho_V(res)", "rho_V(res)" + unused))


def test_a_lost_cell_is_not_taken_for_an_empty_remark(tmp_path):
    with pytest.raises(InputError, match="has 6 cells, not 7"):
        read(tmp_path, remarked("Remarks", [""] * 3, 3, " ").replace(" 3.49e0", ""))


def test_a_compressed_table(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert synchrotron.read_table(tmp_path / "a.txt.gz").parameters["s"].tolist() == [
        195,
        651,
        7200,
    ]


@pytest.mark.parametrize("gap", ["", "#N/A", "#DIV/0!", "inf"])
def test_a_gap_in_the_first_column_keeps_its_row(tmp_path, gap):
    table = read(tmp_path, CLEAN.replace("6.51e2", gap))
    np.testing.assert_equal(table.parameters["s"], [195, np.nan, 7200])


def test_columns_are_matched_by_name_across_files(tmp_path):
    table = read(tmp_path, CLEAN, reordered(CLEAN), "", HEADER + "\n")
    np.testing.assert_equal(table.coefficients[3:], table.coefficients[:3])
    assert table.notes == ("2.txt: has no rows", "3.txt: has no rows")


@pytest.mark.parametrize("lost", range(2, len(ROWS[-1])))
def test_a_last_line_cut_anywhere_is_reported_and_skipped(tmp_path, lost):
    table = read(tmp_path, CLEAN[:-lost])
    assert (len(table), table.notes) == (2, ("0.txt, line 4: is cut off, and was skipped",))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3.28e0", "three", r"0\.txt, line 3: 'three' is not a number"),
        ("\t3.28e0", "", r"0\.txt, line 3: has 6 cells, not 7"),
        ("8.0e-1", "45", "in degrees"),
        ("8.0e-1", "2.0", "0 to π/2"),
        ("s(log)", "x(log)", r"no column s\(lin\) or s\(log\)"),
        ("p(lin)", "nu(log)", "a table is for 1 Hz"),
        ("p(lin)", "p", "line 1: the header names columns as"),
        ("p(lin)", "p(linear)", "did you mean 'lin'"),
        ("j_I", "jI", "did you mean 'j_I'"),
        ("e-3", "e-1", "not in cgs units for 1 Hz"),
        ("6.51e2", "0", "s must be positive"),
    ],
)
def test_a_bad_table_is_refused_with_the_reason(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_files_of_different_distributions_are_refused(tmp_path):
    with pytest.raises(InputError, match="differ in the columns k, p"):
        read(tmp_path, CLEAN, CLEAN.replace("p(lin)", "k(lin)"))


def test_the_sign_of_rho_q_is_converted_both_ways(tmp_path):
    assert read(tmp_path, CLEAN).coefficients[0, 6] == -3.29e-7
    (table := read(tmp_path, CLEAN, rho_q="symphony")).write(tmp_path / "ours")
    assert table.coefficients[0, 6] == 3.29e-7
    assert "\t-3.290000000e-07\t" in (tmp_path / "ours" / "table.txt").read_text()
    np.testing.assert_equal(
        synchrotron.read_table(tmp_path / "ours").coefficients, table.coefficients
    )


def test_the_summary(tmp_path):
    summary = synchrotron.summarise(read(tmp_path, CLEAN.replace("6.88e-36", "NaN")))
    expected = {"min": 1.11e-36, "max": 8.42e-35, "nan": 1, "negative": 0, "zero": 0, "positive": 2}
    assert summary["results"]["j_I"] == expected
    assert summary["time_ms"]["by"]["s"]["slowest"] == [7200, 7200]


def test_the_shared_tables_load(shared):
    for folder in filter(lambda path: path.is_dir(), (shared / "synchrotron").iterdir()):
        assert np.all(synchrotron.read_table(folder).coefficients[:, 2] < 0)


def test_a_made_table_holds_exact_values_over_its_ranges(table):
    s, theta, p = table.parameters.values()
    assert (len(table), len(set(s))) == (4000, 800)
    assert np.histogram(np.log(s), 4, np.log([20, 2e4]))[0] == pytest.approx([1000] * 4, abs=20)
    expected = synchrotron.exact("power-law", **at(s[-9:], theta[-9:]), p=p[-9:])
    np.testing.assert_allclose(table.coefficients[-9:], expected, rtol=1e-4)


def test_making_a_table_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("stokestui.synchrotron.tables.sampling.PART", 20)
    seen = []

    def stop_once(done, total):
        seen.append(done)
        if seen == [20, 40]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        synchrotron.make_table("thermal", rows=70, checkpoint=tmp_path, progress=stop_once)
    resumed = synchrotron.make_table("thermal", rows=70, checkpoint=tmp_path, progress=stop_once)
    assert seen == [20, 40, 60, 70]
    assert resumed.text() == synchrotron.make_table("thermal", rows=70, threads=1).text()


def test_a_table_made_elsewhere_is_not_overwritten(tmp_path):
    (tmp_path / "table.txt").write_text(CLEAN)
    with pytest.raises(InputError, match="left alone"):
        synchrotron.make_table(rows=5, output=tmp_path)


def test_a_folder_has_each_table_once_whether_compressed_or_not(tmp_path):
    for name in "0.txt.gz", "1.txt.gz":
        (tmp_path / name).write_bytes(gzip.compress(CLEAN.encode()))
    assert len(read(tmp_path, CLEAN)) == 6
