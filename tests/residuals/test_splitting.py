"""Made-up errors, whose heavy tails have a known cause."""

import json

import numpy as np
import pytest

from stokestui import InputError, Maps, residuals
from stokestui.residuals.splitting import split_of

RANDOM = np.random.default_rng(1)
Z, HIDDEN, NOISE = RANDOM.standard_normal((3, 20_000))
FIELD = 200 * np.exp(Z)
SPOT = FIELD > 1000


@pytest.mark.parametrize("count", [2000, 20_000])
@pytest.mark.parametrize(
    ("errors", "cause"),
    [
        (np.exp(0.6 * Z) * NOISE, "mixing"),
        (np.where(SPOT, 10, 1) * NOISE, "mixing"),
        (np.round(2 * np.exp(0.6 * Z) * NOISE), "mixing"),
        (np.exp(0.6 * HIDDEN) * NOISE, "other"),
        (RANDOM.standard_t(3, len(Z)), "other"),
        (np.exp(0.5 * (Z + HIDDEN)) * NOISE, "partly"),
        (NOISE + FIELD / 100, "bias"),
        (NOISE, "none"),
    ],
)
def test_the_cause_is_found(errors, cause, count):
    assert split_of(errors[:count], FIELD[:count], "field")["cause"] == cause


def test_each_bin_has_its_own_law():
    bins = residuals.fit(FIELD**0.5 * np.exp(0.4 * HIDDEN) * NOISE, split=FIELD)["split"]["bins"]
    assert sum(each["n"] for each in bins) == len(FIELD)
    for each in bins:
        assert each["sigma"] == pytest.approx(each["median"] ** 0.5, rel=0.12)
        assert each["s"] == pytest.approx(0.42, abs=0.12)


@pytest.mark.parametrize("by", [np.ones(500), np.full(500, np.nan), np.arange(40.0)])
def test_what_cannot_be_split_has_no_verdict(by):
    assert split_of(NOISE[: len(by)], by, "field")["cause"] == "unknown"


def test_a_comparison_is_split_by_each_of_its_three_quantities():
    b, hidden, noise = (values[:6400].reshape(80, 80) for values in (FIELD, HIDDEN, NOISE))
    angles = {"INCLINATION": 0 * b + 30, "AZIMUTH": 0 * b + 40}
    reference = Maps({"B": b, "CONTINUUM": 1 + hidden / 10} | angles)
    result = Maps({"B": b + b / 100 * noise, "B_ERR": b / 100} | angles)
    for split, cause in ("field", "mixing"), ("error", "mixing"), ("continuum", "other"):
        found = residuals.fit_comparison(result, reference, column="B", split=split)["B"]
        assert found["split"]["cause"] == cause
    with pytest.raises(InputError, match="`split` needs BZ_ERR"):
        residuals.fit_comparison(result, reference, column="BZ", split="error")


def test_a_table_is_split_by_a_column(command, tmp_path):
    kp = np.repeat([0, 1, 5], 400)
    rows = np.c_[kp, ((1 + kp) * NOISE[:1200]).cumsum()]
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header="Kp,H", comments="")
    words = "residuals", "a.csv", "--column=H", "--differences", "--split=kp"
    bins = json.loads(command(*words, "--json").out)["H"]["split"]["bins"]
    assert [each["sigma"] for each in bins] == pytest.approx([1, 2, 6], rel=0.12)
    assert "come from mixing different variances" in command(*words).out
