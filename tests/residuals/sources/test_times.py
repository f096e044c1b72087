"""Leap seconds and midnights."""

from datetime import UTC, datetime

import numpy as np
import pytest
from cdflib import cdfepoch

from stokestui import InputError
from stokestui.base.parsing import to_seconds
from stokestui.residuals.sources.epochs import TO_SECONDS
from tests.residuals.sources.reading import DOUBLE, EPOCH, EPOCH16, TT2000, iaga, samples, write_cdf


def posix(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def as_csv(times):
    return "time,X\n" + "".join(f"{time},{n}.0\n" for n, time in enumerate(times))


@pytest.mark.parametrize("kind", ["iaga", "iso", "zone", "day first", "tt2000"])
@pytest.mark.parametrize(
    ("eve", "morrow", "rate"), [("2016-12-31", "2017-01-01", 1), ("1997-06-30", "1997-07-01", 10)]
)
def test_a_leap_second_costs_no_sample(tmp_path, written, kind, eve, morrow, rate):
    seconds = np.arange(55 * rate, 66 * rate) / rate
    minutes = {
        "zone": (f"{morrow}T01:59", f"{morrow}T02:00"),
        "day first": [
            f"{datetime.fromisoformat(day):%d.%m.%Y} {clock}"
            for day, clock in ((eve, "23:59"), (morrow, "00:00"))
        ],
    }.get(kind, (f"{eve} 23:59", f"{morrow} 00:00"))
    zone = {"iso": "Z", "zone": "+02:00"}.get(kind, "")
    times = [f"{minutes[int(s >= 61)]}:{s % 61:06.3f}{zone}" for s in seconds]
    count = np.arange(len(times))
    if kind == "tt2000":
        start = cdfepoch.compute_tt2000([*map(int, eve.split("-")), 23, 59, 55, 0, 0, 0])
        epoch = TT2000, start + 10**9 // rate * count
        path = write_cdf(tmp_path / "a.cdf", Epoch=epoch, X=(DOUBLE, count.astype(float)))
    elif kind == "iaga":
        path = written(iaga("TSTX", zip(times, count, strict=True)))
    else:
        path = written(as_csv(times))
    assert samples(path, column="X", differences=True)["X"].values.tolist() == [1] * count[-1]
    time, midnight = samples(path, column="X")["X"].time, posix(*map(int, morrow.split("-")))
    assert (time[0], time[6 * rate]) == (midnight - 5, midnight)
    assert np.sum(time < midnight) == 6 * rate


def test_second_60_and_hour_24_are_the_next_minute_and_day():
    cells = [
        "2014-09-01 12:24:60",
        "2014-09-01T24:00:00",
        "2014-09-02 24:00",
        "2014-09-01 12:24:00",
    ]
    expected = (9, 1, 12, 25), (9, 2), (9, 3), (9, 1, 12, 24)
    assert to_seconds(cells).tolist() == [posix(2014, *parts) for parts in expected]


def test_a_clock_that_tells_a_leap_second_twice_costs_only_its_neighbours(written):
    times = posix(2017, 1, 1) + np.r_[-20:0, -1:20]
    change = samples(written(as_csv(times)), column="X", time="time", differences=True)["X"].values
    assert np.flatnonzero(change != 1).tolist() == [18, 19, 20]
    assert np.isnan(change[18:21]).all()


@pytest.mark.parametrize("times", [np.r_[100:120, 119:140], 86_400 * (np.arange(40) // 2)])
def test_other_repeated_times_are_refused(written, times):
    with pytest.raises(InputError, match="times repeat"):
        samples(written(as_csv(times)), column="X", time="time", differences=True)


@pytest.mark.parametrize(("step", "early"), [(20, 0.015625), (0.25, 0.125)])
def test_fractions_of_a_millisecond_across_midnight(tmp_path, step, early):
    milliseconds = step * np.arange(-50, 50) - early
    epoch = EPOCH, cdfepoch.compute_epoch([2015, 3, 18, 0, 0, 0, 0]) + milliseconds
    path = write_cdf(tmp_path / "a.cdf", Timestamp=epoch, res=(DOUBLE, np.arange(100.0)))
    assert samples(path, differences=True)["res"].values.tolist() == [1] * 99
    assert samples(path)["res"].time - posix(2015, 3, 18) == pytest.approx(
        milliseconds / 1000, abs=1e-6
    )


def test_picoseconds_across_midnight(tmp_path):
    whole, fraction = np.divmod(0.02 * np.arange(-50, 50) - 1e-5, 1)
    midnight = cdfepoch.compute_epoch16([2015, 3, 18, 0, 0, 0, 0, 0, 0, 0])
    epoch = EPOCH16, midnight + whole + 1e12j * fraction
    sample = samples(write_cdf(tmp_path / "a.cdf", Epoch=epoch, res=(DOUBLE, np.ones(100))))["res"]
    for time in sample.time, TO_SECONDS["CDF_EPOCH16"](epoch[1]):
        assert time - posix(2015, 3, 18) == pytest.approx(whole + fraction, abs=1e-6)
    assert np.diff(TO_SECONDS["CDF_EPOCH16"](midnight + np.arange(4))).tolist() == [1, 1, 1]


@pytest.mark.parametrize("year", [1972, 1985, 1999, 2000, 2012, 2024])
def test_tt2000_is_utc_in_any_year(year):
    moment = cdfepoch.compute_tt2000([year, 3, 4, 5, 6, 7, 250, 0, 0])
    assert TO_SECONDS["CDF_TIME_TT2000"](np.array([moment])) == posix(year, 3, 4, 5, 6, 7) + 0.25


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("CDF_EPOCH", [-1e31, 0, 315_569_519_999_999.0]),
        ("CDF_EPOCH16", [-1e31 - 1e31j, 0]),
        ("CDF_TIME_TT2000", [-(2**63), 1 - 2**63]),
    ],
)
def test_filled_and_padded_times_are_gaps(kind, values):
    assert np.isnan(TO_SECONDS[kind](np.array(values))).all()
