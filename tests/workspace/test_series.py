import json
import threading
import time

import numpy as np
import pytest

from stokestui import InputError, Workspace, jobs
from stokestui.data.coordinates import rotated_grid
from stokestui.workspace.scans import find_scans
from tests import samples
from tests.tui.driving import opened, piloted

TEXT = """\
[observations.day]
series = "data/cals_*.fits"
lines = ["FeI-15648"]

[results.me]
observation = "day"
"""


def arrive(workspace, hour, spectra):
    cards = rotated_grid((0.5, 0.5), 0) | {"DATE-OBS": f"2017-07-13T{hour:02}:00:00"}
    return samples.write_cube(workspace.root / "data" / f"cals_{hour:02}.fits", spectra, **cards)


def made_at(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.outputs.glob("me/*/maps.fits")}


@pytest.fixture
def day(tmp_path, spectra):
    (tmp_path / "data").mkdir()
    (tmp_path / "workspace.toml").write_text(TEXT)
    workspace = Workspace(tmp_path)
    for hour in 10, 11:
        arrive(workspace, hour, spectra[:hour])
    yield workspace
    jobs.Board(workspace).cancel()


def test_each_scan_has_its_own_output_and_staleness(day, spectra, truth):
    assert day.run() == ["day", "me"]
    before = made_at(day)
    assert [day.maps(scan).shape[0] for scan in day.scans("me")] == [10, 11]
    arrive(day, 12, spectra)
    assert day.status()["me"].reasons == ["cals_12: it has not been made"]
    day.run()
    assert before.items() < made_at(day).items()

    before, _ = made_at(day), arrive(day, 10, spectra[:5])
    states = day.status("me/cals_10", "me/cals_11")
    assert [status.state for status in states.values()] == ["stale", "done"]
    day.run("me/cals_10")
    assert [path.parent.name for path, at in made_at(day).items() if before[path] != at] == [
        "cals_10"
    ]

    flux = day.read_json("me/cals_12", "flux.json")
    mean = abs(truth["B"] * np.cos(np.radians(truth["INCLINATION"]))).mean()
    assert flux["mean_gauss"] == pytest.approx(mean, rel=0.01)
    assert flux["maxwell"] == pytest.approx(mean * 240 * (0.5 * 7.37e7) ** 2, rel=0.01)
    with pytest.raises(InputError, match="is a series; name one of its scans, such as me/cals_10"):
        day.maps("me")


def test_a_bad_scan_does_not_stop_the_rest(day, command):
    (day.root / "data" / "cals_09.fits").write_bytes(b"SIMPLE  = broken")
    assert "1 of 3 scans failed\ncals_09: " in command("run", code=2).err
    assert day.scans("me") == ["me/cals_10", "me/cals_11"]
    assert list(json.loads(command("show", "me", "--json").out)) == ["cals_10", "cals_11"]
    assert "done" in command("status", ".", "me/cals_10").out
    (day.root / "data" / "cals_09.fits").unlink()
    assert "up to date" in command("run").err


def test_later_steps_follow_the_scans_and_a_model_takes_them_all(day, command):
    day.add("result", "quick", observation="day", quick=True)
    day.add("comparison", "gap", result="quick", reference="me")
    day.add("model", "net", train="me", epochs=1, variants=0)
    day.run()
    assert day.metrics("gap/cals_10") != day.metrics("gap/cals_11")
    training = json.loads(command("show", "net", "--json").out)["training"]
    assert training["pixels"] + training["validation_pixels"] == 21 * 20
    assert not day.plan()
    assert "Unsigned flux" in command("show", "me").out
    assert "gap/cals_11" in (day.root / command("report").out.strip()).read_text()


def test_scans_are_named_by_what_tells_them_apart(tmp_path):
    files = ["d1/a.b.fits.gz", "d2/a.b.fits.gz", "slits/one/1.fits"]
    files += [f"hmi/hmi.s_720s.{time}_TAI.{part}.fits" for time in (0, 12) for part in ("I0", "V5")]
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    assert list(find_scans("d?/*.gz", tmp_path)) == ["d1_a.b", "d2_a.b"]
    assert find_scans("slits", tmp_path) == {"one": ["slits/one"]}
    frames = find_scans(str(tmp_path / "hmi" / "*.fits"), tmp_path)
    assert {name: len(paths) for name, paths in frames.items()} == {
        "hmi.s_720s.0_TAI": 2,
        "hmi.s_720s.12_TAI": 2,
    }
    (tmp_path / "d1" / "a.b.fits").touch()
    with pytest.raises(InputError, match=r"would both be the scan a\.b"):
        find_scans("d1/*", tmp_path)


def test_watching_waits_for_a_whole_scan(day, spectra):
    day.run()
    path = arrive(day, 12, spectra)
    content = path.read_bytes()
    path.write_bytes(content[:50_000])
    events = day.watch(settle=0.7)
    assert "truncated" in next(events).error  # its writer paused for longer than that

    def grow():
        # Whole but still changing, as a file that was laid out first and is filled in later.
        for rows in range(1, 9):
            arrive(day, 12, np.where(np.arange(12)[:, None, None, None] < rows, spectra, 0))
            time.sleep(0.25)
        path.write_bytes(content)

    (writer := threading.Thread(target=grow)).start()
    assert [next(events), next(events)] == [("day/cals_12", None), ("me/cals_12", None)]
    writer.join()
    assert np.isfinite(day.maps("me/cals_12")["B"]).all()


def test_watching_as_a_job(day, spectra, command):
    assert "Watching" in command("watch", "--settle", 0.2, "--detach").err
    (day.root / "data" / "cals_11b.fits").write_bytes(b"broken")
    arrive(day, 12, spectra)
    board, deadline = jobs.Board(day), time.monotonic() + 60
    while "me/cals_12 made" not in board.log() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert "day/cals_11b failed" in board.log()
    assert len(made_at(day)) == 3
    assert board.cancel() == ["day", "me"]
    *_, last = jobs.follow(day, board.jobs()[-1])
    assert {step.state for step in last.steps.values()} == {"cancelled"}


@piloted
async def test_the_application_steps_through_time(day):
    day.run()
    async with opened(day.root) as user:
        await user.waits_for("me", "done")
        await user.press("j", "Scans made", "Unsigned flux")
        await user.press("enter", "me/cals_11")
        await user.press("left_square_bracket", "me/cals_10")
        await user.press("tab tab", "hours from 2017-07-13T10:00:00", "shown")
