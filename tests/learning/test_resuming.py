"""A `checkpoint` folder resumes the same call, and no other."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import stokestui
from stokestui import InputError, synchrotron
from stokestui.data.labels import observation_label
from stokestui.learning.history import read_history
from tests import samples


@pytest.fixture
def after(tmp_path, small_tiles, monkeypatch):
    """Stop one call late, and finish another in its checkpoint. Also says whether that resumed."""
    monkeypatch.setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)
    monkeypatch.setattr("stokestui.synchrotron.tables.sampling.PART", 20)

    def stop(done, total):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    def run(first, second, meanwhile=lambda: None):
        shares = []
        with pytest.raises(KeyboardInterrupt):
            first(checkpoint=tmp_path / "saved", progress=stop)
        meanwhile()
        result = second(
            checkpoint=tmp_path / "saved", progress=lambda n, total: n and shares.append(n / total)
        )
        return result, shares[0] >= 0.5

    return run


def observed(spectra):
    return stokestui.from_array(spectra, samples.INFRARED_GRID, "FeI-15648")


@pytest.mark.parametrize("change", ["nothing", "pixel", "setting", "noise"])
def test_an_inversion_of_an_array(after, spectra, tmp_path, change):
    invert, other = partial(stokestui.invert, output=tmp_path / "maps.fits"), spectra.copy()
    if change == "pixel":
        other[0, 0, 3] *= -1
    noise = {"noise": 0.01} if change == "noise" else {}
    observation = stokestui.from_array(other, samples.INFRARED_GRID, "FeI-15648", **noise)
    settings = {"bounds": {"b": (0, 500)}} if change == "setting" else {}
    maps, resumed = after(
        partial(invert, observed(spectra)), partial(invert, observation, **settings)
    )
    assert resumed == (change == "nothing")
    np.testing.assert_equal(dict(maps), dict(stokestui.invert(observation, **settings)))


def test_an_inversion_of_a_rewritten_file(after, cube, spectra, tmp_path):
    def invert(**options):
        return stokestui.invert(stokestui.read(cube, "FeI-15648"), **options)

    other, saving = spectra.copy(), partial(invert, output=tmp_path / "maps.fits")
    other[0, 0, 3] *= -1
    maps, _ = after(saving, saving, lambda: samples.write_cube(cube, other))
    np.testing.assert_equal(dict(maps), dict(invert()))
    with pytest.raises(InputError, match="changed while it was being inverted"):
        invert(progress=lambda *_: cube.touch())


def test_a_label_is_the_same_in_another_process(cube):
    program = (
        "import sys, stokestui.data.labels as r, stokestui as s;"
        "print(r.observation_label(s.read(sys.argv[1], 'FeI-15648')))"
    )
    line = [sys.executable, "-c", program, cube]
    printed = subprocess.check_output(line, text=True, cwd=Path(__file__).parents[2])
    assert printed.strip() == observation_label(stokestui.read(cube, "FeI-15648"))


@pytest.mark.parametrize("other", [{"seed": 1}, {"kind": "mlp"}, {"epochs": 5}])
def test_a_training_and_the_use_of_its_model(after, spectra, maps, tmp_path, other):
    observation = observed(spectra)
    train = partial(stokestui.train, (observation, maps), epochs=4, variants=0, threads=1)
    model, resumed = after(train, partial(train, **other))
    assert not resumed
    assert model.history == train(**other).history
    invert = partial(stokestui.invert, observation, output=tmp_path / "maps.fits")
    inferred, _ = after(partial(invert, train()), partial(invert, model))
    np.testing.assert_equal(inferred["B"], stokestui.invert(observation, model)["B"])


@pytest.mark.parametrize("same", [False, True])
def test_a_study(after, spectra, maps, same):
    study = partial(stokestui.study, models=["mlp"], folds=2, epochs=2, threads=1)
    first = {"a": [(observed(spectra), maps)]}
    halved = stokestui.Maps(dict(maps) | {"B": maps["B"] / 2}, maps.cards)
    second = {"a": [(observed(spectra), maps if same else halved)]}
    found, resumed = after(partial(study, first, first), partial(study, second, first))
    assert (found, resumed) == (study(second, first), same)


def test_a_training_can_be_watched_and_resumes_to_the_same_losses(after, spectra, maps, tmp_path):
    train = partial(stokestui.train, (observed(spectra), maps), epochs=4, variants=0, threads=1)
    watched = []
    model, resumed = after(train, train, lambda: watched.extend(read_history(tmp_path / "saved")))
    assert resumed
    assert watched == model.history[:2]
    assert model.history == train().history


def test_a_table(after):
    make = partial(synchrotron.make_table, rows=80)
    table, resumed = after(make, partial(make, seed=1))
    assert not resumed
    np.testing.assert_equal(table.parameters, make(seed=1).parameters)


def test_a_bad_thread_count_is_refused(spectra):
    with pytest.raises(InputError, match="threads: should be"):
        stokestui.invert(observed(spectra), threads=-1)
