"""Maps that are too large to fit whole. The limit is lowered, so that small ones are."""

import tracemalloc

import numpy as np
import pytest
from astropy.io import fits

from stokestui import InputError, Maps
from stokestui.residuals import LognormalMixture, fit_comparison, fit_file
from stokestui.residuals.sources import drawing, selection
from stokestui.residuals.sources.files import open_table
from stokestui.settings import ResidualSettings
from tests import samples


@pytest.fixture
def lower(monkeypatch):
    def to(count):
        monkeypatch.setattr(drawing, "MOST_VALUES", count)
        monkeypatch.setattr(selection, "READ_PIXELS", 4000)

    return to


def saved(path, **images):
    hdus = [fits.ImageHDU(values, name=name) for name, values in images.items()]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(path)
    return path


def test_a_sample_gives_the_law_of_a_striped_map_and_says_so(tmp_path, lower, command):
    values = LognormalMixture(2, 0.3).rvs((200, 200), seed=1)
    values[:, ::2] *= 3  # which a stride would miss, or take alone
    values[:5] = -9999
    path = saved(tmp_path / "a.fits", R=values[None])
    whole = fit_file(path, components=1)["R"]
    lower(10_000)
    drawn = fit_file(path, components=1)["R"]
    assert "sampled_share" not in whole
    assert (drawn["n"], drawn["gaps"], drawn["sampled_share"]) == (10_000, 1000, 10 / 39)
    assert drawn["likelihood"] == pytest.approx(whole["likelihood"], rel=0.05)
    assert [w["size"] for w in drawn["windows"]] == [w["size"] for w in whole["windows"]]
    assert "25.6% of all the values" in command("residuals", path, "--components", 1).out


def test_a_small_selection_of_a_large_comparison_is_fitted_whole(lower):
    sides = [Maps(samples.atmospheres((90, 100), seed)) for seed in (0, 1)]
    keys = {"mask": {"field": 2800}, "column": "BZ", "split": "field", "windows": 20}
    keys["components"] = 1  # which is quicker
    whole = fit_comparison(*sides, **keys)["BZ"]
    lower(1000)
    drawn = fit_comparison(*sides, **keys)["BZ"]
    assert drawn.pop("by_size")[-1] == whole.pop("by_size")[-1]
    assert drawn == whole


def test_groups_and_differences_are_taken_before_the_sample(tmp_path, lower):
    rows, columns = np.indices((100, 100), float)
    path = saved(tmp_path / "a.fits", R=columns**2, KIND=(rows > 97) * 1.0, SHORT=rows[:80])
    lower(1000)

    def drawn(**keys):
        settings = ResidualSettings(column=["R"], **keys)
        return [make() for make in selection.samples_of(open_table(path, settings), settings)]

    common, rare = drawn(group="KIND", differences=True)
    assert (len(common.values), len(rare.values), rare.gaps) == (1000, 198, 2)
    assert (common.values == 2 * common.places[1] - 1).all()
    with pytest.raises(InputError, match="differ in size"):
        drawn(minus="SHORT")
    with pytest.raises(InputError, match="at least 100 different values"):
        drawn(group="R")


def test_memory_does_not_grow_with_the_map(tmp_path, lower):
    lower(3000)
    settings, peaks = ResidualSettings(), []
    for rows in 200, 2000:
        table = open_table(saved(tmp_path / f"{rows}.fits", R=np.ones((rows, 200))), settings)
        tracemalloc.start()
        next(selection.samples_of(table, settings))()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
