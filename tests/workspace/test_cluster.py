"""Against a real Dask scheduler and workers, on the loopback interface."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Workspace
from stokestui.workspace.run.resources import Resources
from tests import samples

MORE = """
[observations.wide]
simulate = { size = [300, 40], seed = 2 }

[results.wide_me]
observation = "wide"

[observations.day]
series = "scans/*.fits"
lines = ["FeI-15648"]

[results.day_me]
observation = "day"

[tables.pl]
rows = 4100

[studies.folds]
models = ["svr"]
folds = 2
epochs = 1
train = { a = ["fake_me"] }
test = { b = ["fake_me"] }
"""


class Dask:
    def __init__(self, folder):
        self._folder, self.processes = folder, []
        self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        deadline, file = time.monotonic() + 60, folder / "scheduler.json"
        while (
            not (file.exists() and file.read_text().endswith("}")) and time.monotonic() < deadline
        ):
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]

    def worker(self):
        return self._start(
            "worker", "--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"
        )

    def _start(self, *words):
        words += "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "scheduler.json"
        environment = os.environ | {"PYTHONPATH": str(Path(stokestui.__file__).parents[1])}
        with (self._folder / "log").open("ab") as log:
            line = [sys.executable, "-m", "dask", *words]
            self.processes.append(
                subprocess.Popen(line, cwd=self._folder, env=environment, stderr=log)
            )
        return self.processes[-1]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    yield (cluster := Dask(tmp_path_factory.mktemp("dask")))
    for process in cluster.processes:
        process.kill()
        process.wait()


def contents(workspace):
    files = (path for path in workspace.outputs.glob("[!.]*/**/*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != "record.toml"}


def test_two_workers_give_the_local_result_although_one_is_killed(
    dask, workspace, spectra, small_tiles, command
):
    victim, _ = dask.worker(), dask.worker()
    (workspace.root / "scans").mkdir()
    for rows in 4, 5, 6:
        samples.write_cube(workspace.root / "scans" / f"{rows}.fits", spectra[:rows])
    workspace.file.write_text(workspace.file.read_text() + MORE)
    (workspace := Workspace(workspace.root)).run(threads=1)  # as a worker trains
    local = contents(workspace)

    names = "wide_me", "day_me", "pl", "folds"
    printed = command("run", ".", *names, "--force", "--scheduler", dask.address)
    assert printed.err.count("on the cluster") == len(names)
    assert contents(workspace) == local

    def kill_midway(done, total):
        if 0.2 * total < done < total:
            victim.kill()

    assert workspace.make("wide_me", True, Resources(scheduler=dask.address), kill_midway)
    assert victim.wait() == -9
    assert contents(workspace) == local
    assert np.isfinite(workspace.maps("wide_me")["B"]).all()


def test_a_scheduler_that_does_not_answer(workspace, monkeypatch):
    monkeypatch.setattr("stokestui.workspace.run.cluster.CONNECT_SECONDS", 0.3)
    with pytest.raises(InputError, match="no Dask scheduler answers at nonsense://here"):
        workspace.run(scheduler="nonsense://here")
