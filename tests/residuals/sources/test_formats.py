"""IAGA-2002's names, CDF's time axes, and compressed files."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest
from cdflib import cdfepoch

from stokestui import InputError
from tests.residuals.sources.reading import DOUBLE, TT2000, iaga, samples, write_cdf

ROWS = [(f"2019-03-01 00:0{n}:00.000", 20000 + n, 1500, 44000, 48400) for n in range(3)]
CLEAN = iaga("TSTX TSTY TSTZ TSTF", ROWS)
X = [20000, 20001, 20002]
START = cdfepoch.compute_tt2000([2019, 3, 1, 0, 0, 0, 0, 0, 0])
PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


def every(seconds, count):
    return TT2000, START + seconds * 10**9 * np.arange(count)


@pytest.mark.parametrize(
    ("station", "names"),
    [
        ("TST", "X Y Z F"),
        (None, "X Y Z F"),
        ("", "X Y Z F"),
        ("AB", "ABX ABY ABZ ABF"),
        ("WIC1", "WIC1X WIC1Y WIC1Z WIC1F"),
        (None, "WIC1X WIC1Y WIC1Z WIC1F"),
        ("tst", "TSTX TSTY TSTZ F"),
        ("BOU", "BDTX BDTY BDTZ BDTF"),
        ("TST", "TST_X TST_Y TST_Z TST_F"),
        ("AB", "AB X  AB Y  AB Z  AB F"),
    ],
)
def test_iaga_elements_however_the_station_is_named(written, station, names):
    found = samples(written(iaga(names, ROWS, station)))
    first = {name: sample.values[0] for name, sample in found.items()}
    assert first == {"X": 20000, "Y": 1500, "Z": 44000, "F": 48400}


@pytest.mark.parametrize(
    ("names", "columns"),
    [("DX DY DZ DF", ["DX", "DY", "DZ", "DF"]), ("TSTH FRDH TSTF TSTF", ["H", "FRDH", "F", "F 4"])],
)
def test_no_iaga_column_takes_the_place_of_another(written, names, columns):
    found = samples(written(iaga(names, ROWS)))
    assert [found[name].values[0] for name in columns] == [20000, 1500, 44000, 48400]


def test_a_bare_element_answers_to_its_full_name(written):
    assert samples(written(iaga("X Y Z F", ROWS)), column="tstx")["X"].values.tolist() == X


def test_iaga_days_joined_into_one_file(written):
    second = CLEAN.replace("03-01", "03-02")
    assert samples(written(CLEAN + second))["X"].values.tolist() == X + X
    with pytest.raises(InputError, match="line 9: names other columns"):
        samples(written(CLEAN + second.replace("TSTX TSTY", "TSTY TSTX")))


@pytest.mark.parametrize("ending", PACKERS)
@pytest.mark.parametrize("name", ["a.min", "a.csv", "a.cdf"])
def test_a_compressed_file_reads_like_the_plain_one(tmp_path, written, name, ending):
    written(CLEAN, "a.min")
    written("time,X\n" + "".join(f"{time},{x}\n" for time, x, *_ in ROWS), "a.csv")
    write_cdf(tmp_path / "a.cdf", Epoch=every(60, 3), X=(DOUBLE, np.array(X, float)))
    (path := tmp_path / (name + ending)).write_bytes(
        PACKERS[ending]((tmp_path / name).read_bytes())
    )
    sample = samples(path, column="X")["X"]
    assert sample.values.tolist() == X
    assert sample.time.tolist() == [1_551_398_400, 1_551_398_460, 1_551_398_520]


@pytest.mark.parametrize("ending", PACKERS)
def test_a_compressed_file_that_was_cut_short_is_refused(tmp_path, ending):
    text = "res\n" + "".join(f"{n}.5\n" for n in range(9000))
    (path := tmp_path / f"a.csv{ending}").write_bytes(PACKERS[ending](text.encode())[:-20])
    with pytest.raises(InputError, match=r"a\.csv.*cut short"):
        samples(path)


def test_an_archive_is_refused_with_the_remedy(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.min", CLEAN)
    with pytest.raises(InputError, match="unpack it"):
        samples(tmp_path / "a.zip")


def test_cdf_fill_values(tmp_path):
    values = DOUBLE, [1, -7.0, 2], {"FILLVAL": -7.0}
    sample = samples(write_cdf(tmp_path / "a.cdf", Epoch=every(60, 3), F_res=values))["F_res"]
    np.testing.assert_equal(sample.values, [1, np.nan, 2])


def imag_cdf(path, scalar_times):
    count = len(scalar_times[1])
    return write_cdf(
        path,
        VectorTimes=every(1, 6),
        ScalarTimes=scalar_times,
        GeomagneticFieldF=(DOUBLE, np.arange(6.0), {"DEPEND_0": "VectorTimes"}),
        GeomagneticFieldS=(DOUBLE, 3 * np.arange(count, dtype=float), {"DEPEND_0": "ScalarTimes"}),
    )


@pytest.mark.parametrize("count", [3, 6])
def test_each_cdf_variable_has_its_own_times(tmp_path, count):
    path = imag_cdf(tmp_path / "a.cdf", every(10, count))
    vector, scalar = samples(path, differences=True).values()
    assert (vector.values.tolist(), np.diff(vector.time).tolist()) == ([1] * 5, [1] * 4)
    assert scalar.values.tolist() == [3] * (count - 1)
    assert np.diff(scalar.time).tolist() == [10] * (count - 2)


@pytest.mark.parametrize("keys", [{"minus": "S"}, {"error": "S"}, {"select": {"S": (0, 9)}}])
def test_columns_with_different_times_are_not_paired(tmp_path, keys):
    with pytest.raises(InputError, match="measured at different times"):
        samples(imag_cdf(tmp_path / "a.cdf", every(10, 6)), column="F", **keys)


def test_two_sets_of_equal_times_are_paired(tmp_path):
    (sample,) = samples(imag_cdf(tmp_path / "a.cdf", every(1, 6)), column="S", minus="F").values()
    assert sample.values.tolist() == [0, 2, 4, 6, 8, 10]


def test_a_vector_that_names_no_times_takes_those_of_its_length(tmp_path):
    vector = DOUBLE, np.ones((4, 3))
    path = write_cdf(tmp_path / "a.cdf", Slow=every(60, 2), Fast=every(1, 4), B_res=vector)
    assert [np.diff(s.time).tolist() for s in samples(path).values()] == [[1, 1, 1]] * 3
