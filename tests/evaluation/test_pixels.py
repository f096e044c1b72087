"""A comparison leaves out what a network was trained on, by whichever route its maps come."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Maps, Workspace
from stokestui.data.footprint import covered, footprint_of
from stokestui.data.selection import select
from stokestui.instruments.formats.generic import write_generic
from stokestui.settings import Crop
from stokestui.views.opening import view_of
from tests import samples, strata

SHAPE = 20, 132  # wider than the lattice of landmarks


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "scan.fits"
    write_generic(stokestui.simulate(size=SHAPE, seed=2).observation.cube, path)
    return path


@pytest.fixture(scope="module")
def fit(scan):
    return stokestui.invert(stokestui.read(scan))


@pytest.fixture(scope="module")
def model(scan, fit):
    made = stokestui.train((stokestui.read(scan), fit), epochs=1, variants=0, validation=0.3)
    made.save(scan.parent / "model")
    return stokestui.load_model(scan.parent / "model")


@pytest.fixture(scope="module")
def inferred(scan, model):
    return stokestui.invert(stokestui.read(scan), model)


def field(b, **others):
    b = np.atleast_2d(np.array(b, float))
    return {"B": b, "INCLINATION": 0 * b + 30, "AZIMUTH": 0 * b + 40} | others


def test_only_unseen_pixels_are_scored(model, inferred, fit):
    unseen, learnt = inferred["TRAINED"] == 0, model.description.training.pixels
    for sides in (inferred, fit), (fit, inferred), (dict(inferred), dict(fit)):
        b = stokestui.compare(*sides)["B"]
        assert (b["pixels"], b["left_out_trained"]) == (unseen.size - learnt, learnt)
        assert b["mae"] == pytest.approx(abs(inferred["B"] - fit["B"])[unseen].mean())
    b = stokestui.compare(inferred, fit, include_trained=True)["B"]
    assert (b["pixels"], b["left_out_trained"], b["scored_trained"]) == (unseen.size, 0, learnt)


def test_only_a_network_on_its_own_scan_is_marked(scan, model, inferred):
    other = stokestui.simulate(size=SHAPE, seed=2, scan=1).observation
    assert covered(other, model.learnt) is None
    part = stokestui.read(scan, crop={"x": (0, 20)})
    assert "TRAINED" not in stokestui.invert(part, model, refine=True)
    assert "TRAINED" in stokestui.invert(part, model, refine="flagged")
    forgetful = stokestui.invert(stokestui.read(scan), replace(model, learnt=()))
    assert set(inferred) - set(forgetful) == {"TRAINED"}
    np.testing.assert_array_equal(forgetful["B"], inferred["B"])


def test_crops_bins_strides_and_copies_are_known(scan, model, inferred, small_tiles):
    learnt = inferred["TRAINED"] > 0
    cut = stokestui.read(scan, crop={"x": (7, 100), "y": (3, 20)}, stride=2, window=50)
    np.testing.assert_array_equal(stokestui.invert(cut, model)["TRAINED"], learnt[3::2, 7:100:2])
    binned = learnt.reshape(10, 2, 66, 2).any(axis=(1, 3))
    np.testing.assert_array_equal(covered(stokestui.read(scan, binning=2), model.learnt), binned)
    maps = select(SHAPE, Crop(), 2, 1, "maps").of_maps(inferred)
    np.testing.assert_array_equal(maps["TRAINED"], binned)
    counts = cut.frame.read(slice(None)).transpose(2, 3, 0, 1)[5:17, 41:110]
    copy = stokestui.from_array(counts, cut.frame.wavelength, "FeI-15648")
    np.testing.assert_array_equal(covered(copy, model.learnt), learnt[5:17, 41:110])


def test_a_few_binned_slits_are_found_in_their_raster(tmp_path):
    stokes = stokestui.simulate("hinode-sp", size=(256, 8)).observation.stokes()
    for step, slit in enumerate(stokes.transpose(3, 2, 0, 1)):
        samples.write_slit(tmp_path / f"SP3D20120704_09525{step}.fits", 29_400 * slit, step)
    files = sorted(tmp_path.iterdir())
    part = stokestui.read(files[3:7], binning=2, crop={"y": (11, 31)})
    expected = np.zeros((256, 8), bool)
    expected[11:31, 3:7] = True
    footprint = footprint_of(part, np.ones(part.shape, bool))
    np.testing.assert_array_equal(covered(stokestui.read(files), [footprint]), expected)


def test_the_mark_outlives_files_the_ambiguity_and_depths(inferred, fit, command):
    stokestui.disambiguate(inferred, "potential", trust_frame=True, output="net.fits")
    fit.write("fit.fits")
    learnt = int(inferred["TRAINED"].sum())
    printed = command("compare", "net.fits", "fit.fits").out
    assert f"left out {learnt:,} that the network was trained on" in printed
    assert "Strong field, from 500 G" in printed
    assert "Too good" in command("compare", "net.fits", "fit.fits", "--include-trained").out
    words = "net.fits", "fit.fits", "--mask", "field=100:2000", "--mask", "flags=2,32", "--json"
    b = json.loads(command("compare", *words).out)["B"]
    errors = json.loads(command("residuals", words[0], "--reference", *words[1:], "--column=B").out)
    assert (errors["B"]["n"], errors["B"]["gaps"]) == (b["pixels"], 0)
    assert errors["B"]["left_out"] == {"trained": learnt, "masked": b["left_out_masked"]}
    assert b["left_out_masked"] > 0

    deep = strata.result(strata.vector())
    marked = Maps(dict(deep) | {"TRAINED": np.eye(*deep.shape)}, deep.cards)
    scores = stokestui.compare(marked.at_depth(-2), deep, depth=-2)["TEMPERATURE"]
    assert scores["left_out_trained"] == min(deep.shape)


def test_quiet_sun_does_not_hide_a_useless_result():
    b = stokestui.compare(field([50] * 10), field([50] * 7 + [1000, 2000, np.nan]))["B"]
    assert (b["pixels"], b["left_out_no_data"], b["pa"]) == (9, 1, pytest.approx(700 / 9))
    assert (b["strong_pixels"], b["strong_pa"], b["strong_mae"]) == (2, 0, 1450)
    assert stokestui.compare(field([1, 2]), field([1, 3]))["B"]["strong_mae"] is None


@pytest.mark.parametrize(
    ("mask", "mae"),
    [
        ({"field": 300}, 6),
        ({"field": [0, 200]}, 1.5),
        ({"polarisation": [0.015, 0.03]}, 3),
        ({"flags": 8}, 5),
        ({"flags": [2, 8], "polarisation": 0.015}, 8),
    ],
)
def test_a_mask_chooses_the_pixels(mask, mae):
    ours = field([101, 202, 304, 408], FLAGS=np.array([[0, 2, 8, 4]]))
    signal = np.array([[0.01, 0.02, 0.03, 0.04]])
    theirs = field([100, 200, 300, 400], FLAGS=np.array([[12, 0, 0, 0]]), POLARISATION=signal)
    assert stokestui.compare(ours, theirs, mask=mask)["B"]["mae"] == mae


def test_an_outlier_keeps_its_unscored_neighbours():
    spike = np.pad([[900]], 1)
    b = stokestui.compare(field(0 * spike), field(spike), mask={"field": 500})["B"]
    assert (b["pixels"], b["outlier_difference"]) == (1, 1)


@pytest.mark.parametrize(
    ("others", "mask", "message"),
    [
        ({"TRAINED": np.ones((1, 2))}, None, "trained on all 2 pixels.*include_trained"),
        ({}, {"field": 500}, "leaves none of 2 pixels"),
        ({}, {"flags": 2}, "mask.flags needs the map FLAGS"),
        ({}, 500, "say what to mask by"),
    ],
)
def test_what_cannot_be_scored_is_refused(others, mask, message):
    with pytest.raises(InputError, match=message):
        stokestui.compare(field([1, 2], **others), field([1, 2]), mask=mask)


def test_damaged_pixels_are_not_taken_for_none(model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "pixels.npz").write_bytes((tmp_path / "pixels.npz").read_bytes()[:-30])
    with pytest.raises(InputError, match=r"pixels\.npz: is damaged"):
        stokestui.load_model(tmp_path)


@pytest.mark.filterwarnings("ignore::stokestui.base.errors.StaleWarning")
def test_a_model_without_its_pixels_is_told_on(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "workspace" / "version1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = Workspace(tmp_path / "workspace")
    assert not old.item("score").hides_training(old)
    old.change("comparisons", "score", result="inferred")
    assert "its own training scan" in view_of(old, "score").brief()[0][0].plain
    old.change("results", "inferred", observation="spot")
    assert not old.item("score").hides_training(old)


def test_a_workspace_scores_and_fits_the_same_pixels(workspace):
    workspace.add("models", "net", train="fake_me", epochs=1, variants=0, validation=0.5)
    workspace.add("results", "guess", observation="fake", model="net")
    workspace.add("comparisons", "check", result="guess", reference="fake", mask={"field": 40})
    workspace.add("residuals", "errors", comparison="check", column="BZ", split="error")
    workspace.run("errors")
    scores = workspace.metrics("check")["BZ"]
    assert scores["pixels"] == workspace.fits("errors")["BZ"]["n"] < 130
    assert scores["scored_trained"] == 0
    page = stokestui.report(workspace, "errors").read_text(encoding="utf-8")
    assert f"{scores['left_out_trained']} that the network was trained on" in page
    assert "From predicted error (G)" in page


def test_a_series_without_marks_is_told_on(workspace, monkeypatch, command):
    monkeypatch.setattr("stokestui.networks.model.save_learnt", lambda *_: None)
    workspace.add("observations", "day", series="cube*.fits", lines="FeI-15648")
    workspace.add("results", "day_me", observation="day")
    workspace.add("models", "net", train="day_me", epochs=1, variants=0)
    for name, observation, fit in ("a", "day", "day_me"), ("b", "spot", "spot_me"):
        workspace.add("results", name, observation=observation, model="net")
        workspace.add("comparisons", f"{name}_score", result=name, reference=fit)
    workspace.run("a_score", "b_score")
    for name in "a_score/cube", "b_score":
        assert workspace.metrics(name)["B"]["scored_trained"] is None
        assert "its own training scan" in " ".join(command("show", ".", name).out.split())
