import base64
import re
from collections import Counter

import numpy as np
import pytest

import stokestui
from stokestui import InputError
from stokestui.evaluation.studies import experiments
from stokestui.networks.examples import choose_pixels
from stokestui.settings import StudySettings, TrainSettings
from stokestui.views.export import export
from stokestui.views.opening import view_of

SETS = ["d1", "d2", "d3", "d4"]


def test_the_transfer_study_has_the_papers_25_experiments():
    planned = list(
        experiments(StudySettings(kind="transfer", never_alone="d4"), SETS, dict.fromkeys(SETS, 1))
    )
    pairs = {(experiment.train, test) for experiment in planned for test, _ in experiment.tests}
    assert (len(planned), len(pairs)) == (13, 25)
    assert not any(test in train for train, test in pairs)


def test_run_i_is_scored_on_image_i_or_the_only_one():
    planned = experiments(StudySettings(), ["d1"], {"d2": 10, "d4": 1})
    assert [(e.fold, e.tests) for e in planned] == [(i, [("d2", i), ("d4", 0)]) for i in range(10)]


def test_folds_are_disjoint_and_equal():
    source = stokestui.simulate(size=(40, 40))

    def training(fold):
        return choose_pixels([source], TrainSettings(samples=1000), np.random.default_rng(0), fold)[
            0
        ].training

    left_out = [training(None) & ~training((i, 10)) for i in range(10)]
    assert [mask.sum() for mask in left_out] == [100] * 10
    np.testing.assert_array_equal(sum(left_out), training(None))


@pytest.fixture
def studied(workspace):
    sets = {"train": {"first": "spot_me"}, "test": {"second": ["fake_me", "spot_me"]}}
    workspace.add(
        "study", "folds", models=["mlp", "svr"], folds=3, epochs={"mlp": 2, "svr": 1}, **sets
    )
    workspace.run("fake_me", "spot_me")
    return workspace


def test_a_study_resumes_and_trains_each_model_once(studied, monkeypatch):
    trained, train = Counter(), stokestui.train

    def counting(*sources, **settings):
        model = train(*sources, **settings)
        trained[settings["kind"], settings["without_fold"]] += 1
        return model

    def stop_halfway(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("stokestui.networks.training.train", counting)
    with pytest.raises(KeyboardInterrupt):
        studied.make("folds", progress=stop_halfway)
    assert "mlp" in str(view_of(studied, "folds", live=True).pages("B")["Means"][0][0].values)
    studied.run("folds")
    assert trained == {(kind, (fold, 3)): 1 for kind in ("mlp", "svr") for fold in range(3)}
    study = studied.read_json("folds", "study.json")
    errors = [run["metrics"]["BZ"]["mae"] for run in study["runs"] if run["model"] == "mlp"]
    row = study["summary"][0]
    assert (row["mean"]["BZ"]["mae"], row["std"]["BZ"]["mae"]) == pytest.approx(
        (np.mean(errors), np.std(errors, ddof=1))
    )
    assert len((studied.output("folds") / "study.csv").read_text().splitlines()) == 1 + 6 * 6


def test_a_study_names_what_it_lacks(workspace):
    with pytest.raises(InputError, match="needs `test` sets"):
        workspace.add("studies", "s", train={"a": "spot_me"})
    with pytest.raises(InputError, match=r"studies.s.train.a: there is no 'spot_m'"):
        workspace.add("studies", "s", kind="transfer", train={"a": "spot_m"})


def test_the_report_is_self_contained_and_names_stay_text(studied):
    studied.add("results", "<b onclick=x>&", observation="spot")
    studied.add("residuals", "errors", comparison="score", column="B")
    studied.run()
    studied.add("results", "later", observation="spot")
    page = stokestui.report(studied).read_text(encoding="utf-8")
    assert "<b onclick" not in page
    for words in (
        "&lt;b onclick=x&gt;&amp;",
        "SHA-256",
        "simulated",
        "standard deviations",
        "outliers: fake_me",
        "missing",
    ):
        assert words in page
    sources = re.findall(r'src="([^"]*)"', page)
    assert len(sources) > 12
    assert all(base64.b64decode(source.split(",")[1]).startswith(b"\x89PNG") for source in sources)
    _, latex = export(view_of(studied, "folds").pages("B")["Means"], studied.root / "exports", "B")
    assert r"{PA (\%)} & {R$^2$}" in latex.read_text()
