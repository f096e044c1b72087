import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from stokestui import Workspace
from stokestui.jobs import Board, entries, follow, start


def ended(workspace, job):
    *_, last = follow(workspace, job)
    return {name: step.state for name, step in last.steps.items()}


def training(workspace, job):
    """The report of a job whose model is well under way."""
    return next(j for j in follow(workspace, job) if (s := j.steps["net"]).done > s.total / 20 > 0)


def state_of(workspace, name):
    return entries(workspace, workspace.status(), Board(workspace).jobs())[name].state


@pytest.fixture
def slow(workspace):
    workspace.add("models", "net", train="spot_me", epochs=200, variants=0)
    workspace.add("results", "inferred", observation="spot", model="net")
    workspace.run("spot_me")
    return workspace


def test_two_jobs_never_make_a_step_twice(workspace):
    first, second = start(workspace), start(workspace)
    one, two = ended(workspace, first), ended(workspace, second)
    assert all({one[name], two.get(name, "up to date")} == {"made", "up to date"} for name in one)
    assert start(workspace) is None


def test_a_killed_job_is_lost_and_resumes_to_the_same_result(slow, tmp_path_factory):
    twin = Workspace(shutil.copytree(slow.root, tmp_path_factory.mktemp("twin") / "copy"))
    job = training(slow, start(slow, "inferred"))
    assert (os.getsid(job.pid), state_of(slow, "inferred")) == (job.pid, "queued")
    assert os.getpriority(os.PRIO_PROCESS, job.pid) > 0
    os.kill(job.pid, signal.SIGKILL)
    assert ended(slow, job) == {"net": "lost", "inferred": "lost"}
    assert state_of(slow, "net") == "lost"

    counts = []
    slow.make("net", progress=lambda done, total: done and counts.append(done))
    assert counts[0] >= job.steps["net"].done - job.steps["net"].total / 200
    assert state_of(slow, "net") == "done"
    twin.make("net")
    for file in "model.safetensors", "history.csv":
        assert (slow.output("net") / file).read_bytes() == (twin.output("net") / file).read_bytes()


def test_cancelling_a_step_skips_only_what_needs_it(slow):
    slow.change("models", "net", epochs=100_000)
    job = start(slow, "inferred", "fake")
    next(j for j in follow(slow, job) if j.steps["net"].done)
    waiting = start(slow, "fake_me")
    assert Board(slow).cancel("fake_me", "spot") == ["fake_me"]
    assert Board(slow).cancel("net") == ["net"]
    assert ended(slow, job) == {"fake": "made", "net": "cancelled", "inferred": "skipped"}
    assert ended(slow, waiting) == {"fake_me": "cancelled"}


@pytest.mark.parametrize("keep_going", [False, True])
def test_a_failure_is_reported_and_logged(workspace, cube, keep_going):
    cube.write_bytes(b"")
    states = ended(workspace, start(workspace, keep_going=keep_going))
    assert (states["spot"], states["spot_me"]) == ("failed", "skipped")
    assert states["score"] == ("made" if keep_going else "skipped")
    assert state_of(workspace, "spot") == "failed"
    assert "cube.fits: cannot be read" in Board(workspace).log("spot")


def test_a_job_on_another_host_lives_by_its_heartbeat(workspace):
    job = start(workspace, "spot")
    ended(workspace, job)
    time.sleep(0.3)  # for its last report
    folder = Board(workspace).folder(job)
    for age, state in (5, "queued"), (500, "lost"):
        folder.write(job.model_copy(update={"host": "elsewhere", "heartbeat": time.time() - age}))
        assert folder.read().steps["spot"].state == state


def test_ctrl_c_cancels_a_headless_run(slow):
    slow.change("models", "net", epochs=100_000)
    with subprocess.Popen([sys.executable, "-m", "stokestui", "run", slow.root, "net"]) as run:
        while not any(job.steps["net"].done for job in Board(slow).jobs()):
            assert run.poll() is None
            time.sleep(0.1)
        run.send_signal(signal.SIGINT)
    assert run.returncode == 130
    assert not any(job.active for job in Board(slow).jobs())


def test_python_files_in_a_workspace_are_never_run(workspace, monkeypatch):
    (workspace.root / "tomli.py").write_text("raise SystemExit")
    monkeypatch.chdir(workspace.root)
    assert ended(workspace, start(workspace, "spot")) == {"spot": "made"}
