import csv
import shutil
from contextlib import nullcontext

import pytest

from stokestui import Workspace
from stokestui.jobs import Board, start
from stokestui.tui.hints import HINTS
from stokestui.workspace.schema import SECTIONS
from tests import samples
from tests.tui.driving import opened, piloted


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
@piloted
async def test_from_an_empty_folder_to_the_ks_table(tmp_path, size):
    truth = samples.atmospheres((2, 256), field=(300, 2000), width=(0.03, 0.04), eta0=(5, 15))
    spectra = samples.noisy(truth, samples.HINODE_GRID, samples.PEER_LINES["6301-6302"])
    for step, slit in enumerate(spectra):
        samples.write_slit(tmp_path / f"SP3D20120704_09525{step}.0C.fits", 20_000 * slit, step)
    async with opened(tmp_path, size) as user:
        await user.sees("Start the demo", "> Use SP3D20120704*.fits (2 files)")
        await user.press("enter", "New in observations")
        await user.type("spot")
        await user.press("enter", "> spot")
        for menu, name in (
            ("A result", "spot_me"),
            ("A model", "net"),
            ("A result", "spot_net"),
            ("A comparison", "score"),
            ("Residuals", "errors"),
        ):
            await user.press("n", f"> {menu}")
            await user.press("enter", "New in")
            await user.press("down " * 6 + "2" if name == "net" else "")
            await user.press("enter", f"> {name} ")
        await user.press("R", "Run 6 steps?", "stokestui run")
        await user.press("enter", "queued")
        await user.waits_for("errors", "done")
        await user.press("enter", "[KS tests]", "Lognormal", "INCLINATION", "Textbook p")
    assert Workspace(tmp_path).item("net").epochs == 2


@piloted
async def test_an_empty_folder_offers_the_demo(tmp_path):
    async with opened(tmp_path) as user:
        await user.sees("> Start the demo")
        await user.press("j k escape", "Press n to start")
        assert not list(tmp_path.iterdir())
        await user.press("r x c d D w l enter b", "no models yet")
        await user.press("escape n", "> Start the demo")
        await user.press("enter", "ar1_me", "missing")


@piloted
async def test_moving_filtering_and_the_palette(workspace):
    workspace.add("lines", "mine", wavelength=5000, j=(1, 0), g=(1, 0))
    async with opened(workspace.root) as user:
        for keys, name in (
            ("j down", "spot_me"),
            ("k", "fake"),
            ("end", "mine"),
            ("up", "score"),
            ("pageup", "spot"),
            ("pagedown home", "spot"),
        ):
            await user.press(keys, f"> {name} ")
        await user.press("slash f a k e space r e s enter", "> fake_me")
        assert "spot_me" not in user.screen
        await user.press("escape", "spot_me")
        await user.press("ctrl+p s c o r e", "Go to score")
        await user.press("enter", "> score")
        await user.press("question_mark", "Run all that is missing or stale", "Add a copy")
        await user.press("escape t")
        assert not user.app.current_theme.dark
        await user.press("s", "Saved exports/status.csv")
        await user.press("p", "Saved exports/report.html")
        await user.pilot.press("q")
    assert user.app.return_code == 0


@piloted
async def test_forms_change_duplicate_and_delete(workspace):
    (workspace.root / "data" / "deep").mkdir(parents=True)
    shutil.copy(workspace.root / "cube.fits", workspace.root / "data" / "deep" / "other.fits")
    async with opened(workspace.root) as user:
        await user.press("c", "Change spot", "cube.fits")
        await user.press("x enter", "! ", "no such file")
        await user.press("ctrl+u d a tab tab tab", "data/deep/other.fits")
        await user.press(
            "tab down down down down down down down down 0 enter", "greater than or equal to 1"
        )
        await user.press("backspace 2 enter", "stokestui change", "stride  2")
        assert workspace.file.read_text().startswith("# A comment that edits must keep.")
        await user.press("d", "spot_copy")
        await user.type("fake")
        await user.press("enter", "! ", "already taken")
        await user.press("ctrl+u")
        await user.type("B [G]")
        await user.press("enter", "> B [G]")
        assert Workspace(workspace.root).item("B [G]").path == ("data/deep/other.fits",)
        await user.press("D", "Remove B [G]")
        await user.press("enter", "stokestui remove")
        await user.until(lambda: "B [G]" not in user.app.snapshot.entries)
        await user.press("home delete", "Remove spot")
        await user.press("y", "spot is needed by spot_me")
        await user.press("escape c", "Change spot")
        await user.press("escape", "> spot ")


def test_every_key_has_a_field():
    keys = {key for model in SECTIONS.values() for key in model.model_fields}
    assert keys - set(HINTS) == set()


@piloted
async def test_outside_edits_and_a_broken_file(workspace, edit, monkeypatch):
    workspace.run("spot")
    async with opened(workspace.root) as user:
        await user.waits_for("spot", "done")
        edit('path = "cube.fits"', 'path = "cube.fits"\nstride = 2')
        await user.sees("stale")
        await user.press("w", "Why", "stride changed from 1 to 2")
        workspace.file.write_text(workspace.file.read_text().replace("stride", "strid"))
        await user.press("escape", "unknown key", "Press e to mend it", "spot_me")
        monkeypatch.setattr(user.app, "suspend", nullcontext)
        monkeypatch.setenv("VISUAL", "no-such-editor")
        await user.press("e", "Cannot start the editor")
        monkeypatch.setenv("VISUAL", "sed -i.old /strid/d")
        await user.press("escape e")
        await user.waits_for("spot", "done")
        assert "mend it" not in user.screen


@piloted
async def test_running_watching_and_cancelling(workspace):
    workspace.add("models", "net", train="spot_me", epochs=100_000, variants=0)
    async with opened(workspace.root) as user:
        await user.press("r", "stokestui run . spot --detach")
        await user.waits_for("spot", "done")
        await user.press("r", "Make it again?")
        await user.press("n x", "Nothing to cancel")
        start(workspace, "net")  # as from a shell
        await user.press("end k enter", "[Losses]", "validation", "pixels/s", "left")
        await user.press("l", "net running")
        await user.press("escape r", "already running")
        await user.press("x", "stokestui cancel . net")
        await user.waits_for("net", "missing")
        await user.press("r")
        await user.waits_for("net", "running")
        await user.press("X", "Cancel every job?")
        await user.press("enter")
        await user.until(lambda: not any(job.active for job in Board(workspace).jobs()))


@piloted
async def test_the_map_and_its_cursor(workspace):
    workspace.run("spot_me")
    maps = workspace.maps("spot_me")
    async with opened(workspace.root, (120, 40)) as user:
        await user.waits_for("spot_me", "done")
        await user.press(
            "j j enter", "x 10, y 6", "fitted", "observed", f"{maps['CHI2'][6, 10]:.3f}"[:4]
        )
        for keys, place in (
            ("right up k", "x 11, y 8"),
            ("left down j", "x 10, y 6"),
            ("plus equals_sign shift+right shift+up", "x 12, y 8"),
            ("minus 0 shift+left shift+down", "x 7, y 5"),
        ):
            await user.press(keys, place)
        await user.press("m", "INCLINATION |", "180 deg")
        await user.press("M slash", "> B ")
        await user.press("j j enter", "AZIMUTH |")
        await user.press("s", "Saved", "--pixel 7,5")
        await user.press("tab", "Median")
        await user.press("shift+tab", "[Map]")
        await user.press("escape home enter", "CONTINUUM", "observed")
    with (workspace.root / "exports" / "spot_me_AZIMUTH_Map_7_5.csv").open() as file:
        saved = {row["Name"]: float(row["Value"]) for row in csv.DictReader(file)}
    assert saved["B"] == maps["B"][5, 7]
    assert (workspace.root / "exports" / "spot_me_AZIMUTH_Map_7_5_spectra.png").exists()


@pytest.mark.parametrize("size", [(80, 24), (30, 8)])
@piloted
async def test_every_page_of_every_view(workspace, size):
    workspace.add("models", "one", train="spot_me", epochs=1, variants=0)
    workspace.add("models", "two", train="spot_me", epochs=9, variants=0)
    workspace.add("residuals", "errors", comparison="score")
    workspace.add(
        "studies",
        "folds",
        models="svr",
        folds=2,
        epochs=1,
        train={"a": "spot_me"},
        test={"b": "fake_me"},
    )
    workspace.run()
    async with opened(workspace.root, size) as user:
        await user.waits_for("errors", "done")
        titles = []
        for _ in workspace.config.items:
            await user.press("enter")
            await user.until(lambda: user.app.screen.view)
            for _ in user.app.screen.pages:
                titles.append(user.app.screen.title_of_page)
                await user.press("j m tab")
            await user.press("escape j")
        assert {
            "Map",
            "Summary",
            "Losses",
            "Settings",
            "Maps",
            "Scatter",
            "Outliers",
            "Deviations",
            "Histograms",
            "Q-Q",
        } <= set(titles)
        if size == (80, 24):
            await user.press("b", "B (G) ▲", "epochs")
            assert "variants" not in user.screen
            assert user.screen.index("two ") < user.screen.index("one ")
            await user.press("o", "B (G) ▼")
            assert user.screen.index("two ") > user.screen.index("one ")
            await user.press("right", "Incl. (deg) ▼")
            await user.press("left left", "Model ▼")


@piloted
async def test_news_that_comes_while_quitting_is_dropped(workspace):
    async with opened(workspace.root) as user:
        await user.waits_for("spot_me", "missing")
        app, close_all = user.app, user.app._close_all

        async def interrupted():
            app.watcher.stop()  # or a failure here would hang
            await app.screen.remove_children()
            app.follow(app.snapshot)
            await close_all()

        app._close_all = interrupted
    assert not app.screen_stack


@piloted
async def test_a_stale_item_opens_and_its_export_says_so(workspace, edit):
    workspace.run("score")
    edit("seed = 1", "seed = 2")
    async with opened(workspace.root) as user:
        await user.waits_for("score", "stale")
        user.app.screen.go_to("score")
        await user.press("enter", "[Metrics]")
        await user.press("s", "Saved")
    assert next(workspace.root.glob("exports/*.tex")).read_text().startswith("% score is stale")


@piloted
async def test_a_long_list_keeps_its_place_while_it_changes(workspace):
    with workspace.file.open("a") as file:
        file.writelines(f'[results.r{n:02}]\nobservation = "spot"\n' for n in range(60))
    async with opened(workspace.root) as user:
        await user.waits_for("r59", "missing")
        await user.press("k", "observations", "> spot ")  # it does not wrap round
        await user.press("end j k k k k k", "> r55 ", "comparisons")
        workspace.remove("results", "r55")
        await user.sees("> r56 ", "comparisons")
        await user.press("home", "> spot ")
        await user.pilot.click("ItemList", offset=(4, 2))
        await user.sees("> fake ", "observations.fake")
        await user.press("slash z", "Nothing matches")
        assert "r00" not in user.screen
        await user.press("enter j pagedown end escape", "> spot ")


@piloted
async def test_a_long_menu_opens_at_its_choice(workspace):
    async with opened(workspace.root) as user:
        chosen = []
        user.app.choose("Scan", [f"scan [{n}]" for n in range(300)], 299, chosen.append)
        await user.sees("> scan [299]", "Enter chooses")
        await user.press("j", "> scan [0]")
        await user.press("j enter")
        await user.until(lambda: chosen)
    assert chosen == [1]


@piloted
async def test_the_palette_goes_to_an_item_from_any_screen(workspace):
    async with opened(workspace.root) as user:
        await user.press("enter", "[Map]")
        await user.press("ctrl+p s c o r e", "Go to score")
        await user.press("enter", "> score")
