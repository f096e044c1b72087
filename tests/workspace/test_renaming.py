"""Renaming an item with its outputs, and undoing edits."""

import shutil

import pytest

from stokestui import InputError, Workspace
from stokestui.jobs import Board, Job, Step, edits
from stokestui.workspace.edit.history import HISTORY, KEPT
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.staging import Stage
from stokestui.workspace.sections import ModelItem
from stokestui.workspace.sections.base import Made


def states(workspace):
    return {name: (s.state, s.reasons) for name, s in Workspace(workspace.root).status().items()}


def records(workspace):
    return {path: path.read_bytes() for path in workspace.outputs.rglob("record.toml")}


def test_outputs_stay_fresh_or_stale_through_a_rename_and_its_undoing(workspace, command):
    workspace.run()
    workspace.change("results", "spot_me", quick=True)
    text, before, made = workspace.file.read_text(), states(workspace), records(workspace)
    command("rename", "observation", "fake", "AR 1.2")
    command("rename", "observation", "spot", "umbra")
    renamed = Workspace(workspace.root)
    assert renamed.item("score").reference == renamed.item("fake_me").observation == "AR 1.2"
    assert list(states(renamed).values()) == list(before.values())
    assert before["score"] == ("done", [])
    assert before["spot_me"] == ("stale", ["quick changed from false to true"])
    assert not (workspace.outputs / "fake").exists()
    assert workspace.file.read_text().startswith("# A comment that edits must keep.")

    assert "Undid the renaming of spot to umbra" in command("undo").err
    command("undo")
    assert (workspace.file.read_text(), records(workspace)) == (text, made)


def test_the_scans_of_a_series_follow(workspace, monkeypatch):
    def train(item, task):
        task.write_json("weights.json", {})
        return Made(simulated=False)

    monkeypatch.setattr(ModelItem, "make", train)
    (workspace.root / "day").mkdir()
    for name in "a.fits", "b.fits":
        shutil.copy(workspace.root / "cube.fits", workspace.root / "day" / name)
    workspace.change("observations", "spot", path=None, series="day")
    workspace.change("results", "spot_me", quick=True)
    workspace.add("models", "net", train="spot_me")
    workspace.run("net")
    workspace.rename("observations", "spot", "day")
    workspace.rename("results", "spot_me", "fits")
    assert workspace.plan("net") == []
    assert workspace.scans("fits") == ["fits/a", "fits/b"]


def test_unfinished_work_resumes_after_a_rename(workspace, small_tiles, monkeypatch):
    monkeypatch.setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)
    workspace.run("spot")

    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workspace.make("spot_me", progress=stop)
    workspace.rename("observations", "spot", "umbra")
    workspace.rename("results", "spot_me", "fit")
    seen = []
    workspace.make("fit", progress=lambda done, total: seen.append(done))
    assert min(filter(None, seen)) >= 120


def test_every_kind_of_reference_follows(tmp_path):
    (tmp_path / "workspace.toml").write_text("""\
[observations.o]
simulate = { instrument = "mine" }
lines = ["own", "FeI-15648"]

[ results . 'me' ]  # the fit
observation = "o"
[results.me.bounds]
eta0 = [1, 50]

[studies.me2]
test = { me = "me" }
[studies.me2.train]
"v1.0" = ["o", "me"]

[instruments.mine]
like = "niris"
lines = ["own"]

[lines.own]
wavelength = 15650
j = [1, 0]
g = [1, 0]
""")
    workspace = Workspace(tmp_path)
    workspace.rename("result", "me", "fit")
    workspace.rename("instrument", "mine", "ours")
    workspace.rename("line", "own", "FeI-x")
    study, observation = workspace.item("me2"), workspace.item("o")
    assert (study.train, study.test) == ({"v1.0": ("o", "fit")}, {"me": ("fit",)})
    assert (observation.instrument_name(), observation.lines) == ("ours", ("FeI-x", "FeI-15648"))
    assert workspace.config.instruments["ours"].lines == ("FeI-x",)
    assert '[ results . fit ]  # the fit\nobservation = "o"\n[results.fit.bounds]' in (
        workspace.file.read_text()
    )


@pytest.mark.parametrize(
    ("name", "new", "message"),
    [
        ("spot", "fake", "already taken"),
        ("spot", "SCORE", "already taken"),
        ("spot", "../out", "cannot be a folder"),
        ("spot", "", "cannot be a folder"),
        ("spot", "old", "holds the outputs of an earlier old"),
        ("fake", "true", "copy reads outputs/fake/maps.fits"),
        ("score", "x", "has no observations.score"),
    ],
)
def test_a_refused_rename_changes_nothing(workspace, name, new, message):
    workspace.add("results", "copy", path="outputs/fake/maps.fits")
    for folder in "spot", "old":
        (workspace.outputs / folder).mkdir(parents=True)
    text = workspace.file.read_text()
    with pytest.raises(InputError, match=message):
        workspace.rename("observations", name, new)
    assert workspace.file.read_text() == text
    assert sorted(path.name for path in workspace.outputs.iterdir()) == ["old", "spot"]


def test_a_rename_waits_for_the_steps_that_use_the_item(workspace):
    with (
        Stage(workspace.outputs, "score").claimed(lambda: None),
        pytest.raises(InputError, match="score is being made"),
    ):
        workspace.rename("observations", "fake", "true")
    steps = {"spot_me": Step()}
    job = Job(
        id="1", host="other", heartbeat=4e9, resources=Resources(), keep_going=False, steps=steps
    )
    (folder := Board(workspace).folder(job)).path.mkdir(parents=True)
    folder.write(job)
    with pytest.raises(InputError, match="spot_me is queued"):
        edits.rename(workspace, "observations", "spot", "umbra")
    edits.rename(workspace, "observations", "fake", "true")
    assert "true" in workspace.config.items


def test_edits_are_undone_in_turn_but_never_over_another_programs(workspace, edit):
    texts = [workspace.file.read_bytes()]
    workspace.add("results", "new", observation="spot")
    texts.append(workspace.file.read_bytes())
    workspace.change("results", "new", quick=True)
    workspace.change("results", "new", quick=True)  # which is no edit
    texts.append(workspace.file.read_bytes())
    workspace.remove("comparisons", "score")
    edit("seed = 1", "seed = 2")
    with pytest.raises(InputError, match="another program has changed it since the removal"):
        workspace.undo()
    edit("seed = 2", "seed = 1")
    for label in "the removal of score", "the change to new", "the addition of new":
        assert (workspace.undo(), workspace.file.read_bytes()) == (label, texts.pop())
    assert "new" not in workspace.config.items
    with pytest.raises(InputError, match="no edit to undo"):
        workspace.undo()


def test_the_history_is_bounded_and_outlives_its_damage(workspace):
    (workspace.root / HISTORY).write_text("[")
    for stride in range(2, KEPT + 4):
        workspace.change("observations", "spot", stride=stride)
    for _ in range(KEPT):
        workspace.undo()
    assert workspace.item("spot").stride == 3
    with pytest.raises(InputError, match="no edit to undo"):
        workspace.undo()
