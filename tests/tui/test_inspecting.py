"""The keys that look into a map, and those that edit with a way back."""

import numpy as np
import pytest

from stokestui import InputError, Workspace
from stokestui.jobs import Board, Job, Step
from stokestui.plots.placement import Placement
from stokestui.tui.groups import _GROUPS, groups_of
from stokestui.views.opening import opened_ahead
from stokestui.workspace.edit.foresight import atmosphere_of, check_frame
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.staging import Stage
from stokestui.workspace.schema import SECTIONS, Config
from tests.tui.driving import opened, piloted


@piloted
async def test_finding_a_pixel_at_80_by_24(workspace):
    workspace.change("observations", "fake", **{"simulate.size": [12, 100]})
    workspace.run("fake_me")
    maps = workspace.maps("fake_me")
    y, x = np.unravel_index(np.nanargmax(maps["CHI2"]), maps.shape)
    async with opened(workspace.root) as user:
        await user.waits_for("fake_me", "done")
        user.app.screen.go_to("fake_me")
        await user.until(lambda: user.app.screen._ahead)
        _, ahead = user.app.screen._ahead
        await user.press("enter", "x 50, y 6  (", "μ 1.00  B ")
        assert user.app.screen.view is ahead
        await user.press("L ctrl+up", "x 51, y 7 ")
        await user.press("c", f"x {x}, y {y} ", "number 1 from the worst")
        await user.press("c", "number 2 from the worst")
        await user.press("g 3 enter", "! give x and then y")
        await user.press("space 4 enter", "x 3, y 4 ")
        await user.press("c", f"x {x}, y {y} ")
        await user.press("f", "Flagged: ", " flagged: ")
        await user.press("v 9 enter", "! give the lower limit")
        await user.press("space 7 7 enter", " 77 G")
        await user.press("a d", "Arrows: the transverse field", "observed − fitted")
        await user.press("plus plus")
        page, _, words = user.app.screen.exported()
        (bottom, left), (top, right) = user.app.screen.viewport.corners()
    _, settings = page[0][0].figure.args
    assert (settings.name, settings.limits, settings.arrows) == ("B", (9, 77), True)
    rows, columns = Placement.of(maps.cards).pixels_in(np.array(settings.box), maps.shape)
    assert (rows, columns) == (slice(bottom, top + 1), slice(left, right + 1))
    assert right - left < 30
    assert {"plot", "--box", "--limits", "--arrows"} <= set(words)


@piloted
async def test_a_form_a_rename_and_the_way_back(workspace):
    workspace.add("models", "net", simulate={"atmosphere": "lte"})
    workspace.change("results", "fake_me", model="net", trust_frame=True)
    text = workspace.file.read_text()
    async with opened(workspace.root) as user:
        await user.press("N x enter", "> x ", "rename observations spot x")
        assert Workspace(workspace.root).item("spot_me").observation == "x"
        await user.press("u", "Undo the renaming of spot to x?")
        await user.press("enter", "> spot ")
        await user.press("c", "Change spot")
        user.app.screen.query_one("#crop").value = "x = [5, 21]"
        await user.press("enter", "! crop.x = [5, 21] is not a part of 0 to 20")
        await user.press("escape")
        user.app.screen.go_to("fake_me")
        await user.press("c", "│ Method", "atmosphere          lte", "trust_frame         true")
        assert "│   bounds" not in user.screen
        await user.press("ctrl+r", "│   bounds")
    assert workspace.file.read_text() == text


def test_a_form_has_every_key_once_even_one_that_no_group_lists(monkeypatch):
    for section, model in SECTIONS.items():
        keys = [key for group in groups_of(section).values() for key in group]
        assert sorted(keys) == sorted(model.model_fields)
    monkeypatch.delitem(_GROUPS, "comparisons")
    monkeypatch.setitem(_GROUPS, "tables", {"Rows": "rows seed future", "Empty": "gone"})
    assert groups_of("comparisons")["Settings"][:2] == ["result", "reference"]
    assert list(groups_of("tables")) == ["Rows", "Other"]


def test_the_atmosphere_comes_from_the_labels_of_a_model():
    config = Config.parse(
        {
            "observations": {"o": {"path": "o.fits"}},
            "results": {
                "deep": {"observation": "o", "atmosphere": "lte"},
                "in": {"path": "a", "observation": "o"},
            },
            "models": {"net": {"train": "deep"}, "other": {"train": ["in"]}},
        }
    )
    found = [atmosphere_of(config, {"model": name}) for name in ("net", "other", "n", None)]
    assert found == ["lte", "that of the file", "that of the model", "milne-eddington"]


@pytest.mark.parametrize(
    "source", [{"path": "cube.fits"}, {"series": "cu*.fits"}, {"simulate": {"size": [12, 20]}}]
)
def test_a_crop_must_lie_in_the_frame(workspace, source):
    def check(**keys):
        check_frame(workspace.root, workspace.config, "new", source | keys)

    check(crop={"x": [0, 20], "y": [0, 12]}, binning=12)
    with pytest.raises(InputError, match=r"crop.y = \[0, 13\] is not a part of 0 to 12"):
        check(crop={"y": [0, 13]})
    with pytest.raises(InputError, match="binning = 4 is more than its 3 in x"):
        check(crop={"x": [2, 5]}, binning=4)


def test_files_that_are_slow_to_open_are_not_opened_ahead(workspace, monkeypatch):
    workspace.run("spot_me")
    for seconds, is_opened in (1e9, True), (0, False):
        monkeypatch.setattr("stokestui.views.opening.QUICK_SECONDS", seconds)
        assert bool(opened_ahead(workspace, "spot_me")) == is_opened


def test_a_cancelled_step_says_whether_it_resumes(workspace, command):
    steps = {name: Step(state="cancelled", done=2, total=5) for name in ("spot_me", "fake_me")}
    job = Job(id="1", host="", heartbeat=0, resources=Resources(), keep_going=False, steps=steps)
    (folder := Board(workspace).folder(job)).path.mkdir(parents=True)
    folder.write(job)
    for name in steps:
        with (stage := Stage(workspace.outputs, name)).claimed(lambda: None):
            stage.prepare("recipe")
    (stage.checkpoint / "tiles").write_text("some")
    for name, note in (
        ("fake_me", "cancelled at 40%; run it again, unchanged, and it resumes"),
        ("spot_me", "cancelled at 40%, with no saved work to resume from"),
    ):
        assert note in command("status", ".", name, "--json").out
