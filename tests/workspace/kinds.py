"""A tiny workspace with a step of every kind, and ways to break its runs."""

import os
import random
import shutil
import signal
import time
import traceback
from functools import partial

import stokestui
from stokestui import Workspace
from stokestui.instruments.formats.generic import write_generic

TEXT = """\
format = 1

[observations.spot]
path = "data/scan_1.fits"
lines = ["FeI-15648"]

[observations.fake]
simulate = { size = [12, 12], seed = 1 }

[observations.day]
series = "data/scan_*.fits"
lines = ["FeI-15648"]

[results.me]
observation = "fake"

[results.resolved]
observation = "spot"
disambiguate = true

[results.day_me]
observation = "day"

[models.net]
train = ["me"]
variants = 0
epochs = 3

[results.inferred]
observation = "fake"
model = "net"

[comparisons.score]
result = "me"
reference = "fake"

[residuals.errors]
comparison = "score"
column = "B"

[studies.folds]
train = { first = "me" }
test = { second = "inferred" }
models = ["mlp"]
folds = 2
epochs = 2

[tables.pl]
rows = 200

[surrogates.pl_net]
table = "pl"
width = 8
layers = 1
epochs = 3
"""


def create(root, text=TEXT, size=(12, 12)):
    (root / "data").mkdir(parents=True)
    for seed in 1, 2:
        cube = stokestui.simulate(size=size, seed=seed)[0].cube
        write_generic(cube, root / "data" / f"scan_{seed}.fits", 1, lambda *_: None)
    (root / "workspace.toml").write_text(text)
    return Workspace(root)


def contents(folder):
    """Every file but the records, which hold times."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "record.toml")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def killed(action, delay):
    """Whether kill -9 reached the action before its end. A fork has no start-up to be hit."""
    if not (pid := os.fork()):
        try:
            action()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    time.sleep(delay)
    os.kill(pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL), f"{action} failed"
    return code != 0


def survive_kills(workspace, name, count, seed=0):
    """Kill a step that is done `count` times, as it is made anew or again, and check each time."""
    folder, chance, started = workspace.outputs / name, random.Random(seed), time.monotonic()
    workspace.run(name, force=True, threads=1)
    seconds, whole = time.monotonic() - started, contents(folder)
    while count:
        if not (again := chance.random() < 0.5):
            shutil.rmtree(folder)
        run = partial(workspace.run, name, force=again, threads=1)
        delay = chance.uniform(0, 1.5 * seconds)
        if killed(run, delay):
            count -= 1
        else:  # the run that was timed may have been a slow one
            seconds = min(seconds, delay)
        found = contents(folder)
        assert found.items() <= whole.items(), f"{name}: a partial file was published"
        if workspace.status(name)[name].state == "done":
            assert found == whole, f"{name}: counts as done, and is not"
        stamps = {path: path.stat().st_mtime_ns for path in folder.rglob("record.toml")}
        aside = any(workspace.outputs.glob(f".staging/{name}/**/old"))  # between the two renames
        assert not again or aside or found == whole, f"{name}: its earlier output was lost"
        workspace.run(name, threads=1)
        assert all(path.stat().st_mtime_ns == at for path, at in stamps.items()), "made twice"
        assert contents(folder) == whole, f"{name}: came out differently"
        assert not workspace.plan(name)
