import errno
import json
import os
import resource
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from stokestui import InputError, Workspace
from stokestui.base.errors import describe
from stokestui.base.finding import find_files
from stokestui.jobs import Board, follow, start
from stokestui.kernels import compiling
from stokestui.views.series import flux_table, fluxes_of
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.staging import Stage
from stokestui.workspace.run.watching import watch
from tests.workspace import kinds

NAMES = "spot fake day me resolved day_me net inferred score errors folds pl pl_net"


@contextmanager
def many_checkpoints():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stokestui.data.cube.TILE_VALUES", 5000)
        patch.setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)
        patch.setattr("stokestui.synchrotron.tables.sampling.PART", 50)
        yield


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    workspace = kinds.create(tmp_path_factory.mktemp("unbroken"))
    with many_checkpoints():
        workspace.run(threads=1)
    return workspace


@pytest.fixture
def copy(unbroken, tmp_path):
    with many_checkpoints():
        yield Workspace(shutil.copytree(unbroken.root, tmp_path / "copy"))


@pytest.fixture
def recovers(unbroken):
    def check(workspace, name):
        workspace.run(name, threads=1)
        assert kinds.contents(workspace.outputs / name) == kinds.contents(unbroken.outputs / name)

    return check


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def interrupt(workspace, name, meanwhile=lambda: None):
    def stop(done, total):
        if done > 0.7 * total:
            meanwhile()
            raise KeyboardInterrupt

    shutil.rmtree(workspace.outputs / name)
    with pytest.raises(KeyboardInterrupt):
        workspace.make(name, progress=stop)
    return Stage(workspace.outputs, name).checkpoint


def first_share(workspace, name):
    shares = []
    workspace.make(name, progress=lambda done, total: done and shares.append(done / total))
    return shares[0]


def rewrite(workspace, old, new):
    workspace.file.write_text(workspace.file.read_text().replace(old, new))
    return Workspace(workspace.root)


def test_kills():
    line = [sys.executable, "-m", "tests.benchmarks.faults", "6", "me", "day_me"]
    subprocess.run(line, check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("name", NAMES.split())
def test_a_full_disk_is_named_and_loses_nothing(copy, recovers, name):
    with pytest.raises(OSError, match="File too large") as failure, room_for(200):
        copy.run(name, force=True)
    assert describe(failure.value).startswith(str(copy.outputs))
    assert "partial" not in describe(failure.value)
    assert not copy.plan()
    shutil.rmtree(copy.outputs / name)
    recovers(copy, name)


def test_a_full_disk_leaves_files_as_they_were(copy, command):
    line = "invert", "copy/data/scan_1.fits", "--lines", "FeI-15648", "-o", "copy/maps.fits"
    command(*line)
    before = kinds.contents(copy.root)
    with room_for(200):
        assert "copy/maps.fits: File too large" in command(*line, code=1).err
        assert "outputs: File too large" in command("run", "copy", "--force", code=1).err
        with pytest.raises(OSError, match=r"workspace\.toml"):
            copy.add("results", "other", observation="spot")
    assert kinds.contents(copy.root) == before


def test_a_kernel_runs_when_its_cache_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    double = compiling.kernel(lambda x: 2 * x)
    with room_for(0):
        assert double(2) == 4


def test_a_run_says_that_it_cannot_write(copy, command, monkeypatch):
    def refuse(path, *_):
        raise OSError(errno.EROFS, "Read-only file system", path)

    monkeypatch.setattr("os.mkdir", refuse)
    assert (
        "outputs: a run cannot write there: Read" in command("run", "copy", "--force", code=1).err
    )


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize(
    ("name", "file"), [("me", "maps.fits"), ("net", "state"), ("pl", "0.part")]
)
def test_a_moved_checkpoint_is_resumed_unless_damaged(copy, recovers, name, file, damaged):
    path = interrupt(copy, name) / file
    if damaged:
        content = bytearray(path.read_bytes())
        for place in range(len(content) // 2, len(content)):
            content[place] ^= content[place] > 127 or file.endswith(".part")  # not the headers
        path.write_bytes(content)
    moved = Workspace(shutil.move(copy.root, copy.root.with_name("moved")))
    assert (first_share(moved, name) < 0.6) == damaged
    recovers(moved, name)


def test_a_fit_outlives_a_stop_during_its_disambiguation(copy, recovers, monkeypatch):
    shutil.rmtree(copy.outputs / "resolved")
    with monkeypatch.context() as patch:
        patch.setattr("stokestui.ambiguity.resolve", lambda *_, **__: sys.exit())
        with pytest.raises(SystemExit):
            copy.run("resolved")
    monkeypatch.delattr("stokestui.inversion.tiles.tile_of")
    recovers(copy, "resolved")


@pytest.mark.parametrize("file", ["data/scan_1.fits", "outputs/day/scan_1/observation.json"])
def test_work_on_a_replaced_input_is_dropped_even_if_interrupted(copy, recovers, file):
    path, name = copy.root / file, "day_me/scan_1"
    original, other = path.read_bytes(), (copy.root / file.replace("_1", "_2")).read_bytes()
    with pytest.raises(InputError, match="day/scan_1, which is stale"):
        interrupt(copy, name, lambda: path.write_bytes(other))
    path.write_bytes(original)
    assert first_share(copy, name) < 0.6
    recovers(copy, "day_me")


def test_an_input_that_is_changed_and_changed_back_is_noticed(copy):
    path = copy.root / "data/scan_1.fits"

    def swap(done, total):
        if done == total > 0:
            path.write_bytes(path.read_bytes())

    with pytest.raises(InputError, match="changed while"):
        copy.make("resolved", force=True, progress=swap)


@pytest.mark.parametrize("content", [None, b"{}", b"\xff"])
@pytest.mark.parametrize(
    "file", ["day_me/scan_1/flux.json", "day_me/scan_1/record.toml", ".hashes.json"]
)
def test_damage_to_one_scan_leaves_the_others(copy, command, recovers, file, content):
    (path := copy.outputs / file).unlink(missing_ok=True)
    if content is not None:
        path.write_bytes(content)
    assert json.loads(command("show", "copy", "day_me", "--json").out)["scan_2"]
    flux_table(fluxes_of(copy.quiet(), "day_me"))
    assert copy.status("day_me/scan_2")["day_me/scan_2"].state == "done"
    recovers(Workspace(copy.root), "day_me")


def test_a_damaged_report_does_not_stop_its_follower(copy):
    job = start(copy, "score", force=True)
    list(follow(copy, job))
    folder = Board(copy).folder(job)
    shutil.rmtree(folder.path, ignore_errors=True)
    *_, last = follow(copy, job)
    assert last.steps["score"].state in ("lost", "made")
    assert start(copy) is None


def test_two_runs_beside_a_watch_make_each_scan_whole(copy, recovers):
    shutil.rmtree(copy.outputs)
    ended = threading.Event()

    def until_ended(*_):
        if ended.is_set():
            raise KeyboardInterrupt

    def follow_arrivals():
        with suppress(KeyboardInterrupt):
            for event in watch(Workspace(copy.root), [], 0, Resources(1), until_ended):
                assert not event.error

    with ThreadPoolExecutor(3) as pool:
        watcher = pool.submit(follow_arrivals)
        try:
            list(pool.map(lambda _: Workspace(copy.root).run("day_me"), range(2)))
        finally:
            ended.set()
        watcher.result()
    assert not copy.plan("day_me")
    recovers(copy, "day_me")


def test_scans_outlive_their_item_becoming_a_plain_one(copy):
    before = kinds.contents(copy.outputs / "day")
    plain = rewrite(copy, 'series = "data/scan_*', 'path = "data/scan_1')
    with pytest.raises(InputError, match="holds 2 finished scans"):
        plain.run("day")
    with pytest.raises(InputError, match="not been made"):
        plain.output("day_me")
    assert kinds.contents(copy.outputs / "day") == before


def test_an_item_that_becomes_a_series_drops_its_earlier_output(copy):
    series = rewrite(copy, 'path = "data/scan_1', 'series = "data/scan_*')
    assert series.scans("resolved") == []
    series.run("resolved")
    assert sorted(os.listdir(copy.outputs / "resolved")) == ["scan_1", "scan_2"]


def test_the_output_of_another_section_is_not_shown(copy):
    copy.add("results", "other", observation="spot")
    shutil.copytree(copy.outputs / "fake", copy.outputs / "other")
    assert copy.status()["other"].state == "missing"
    with pytest.raises(InputError, match="not been made"):
        copy.maps("other")


@pytest.mark.parametrize(
    "name", ["../x", "me/", "me/..", "day/..", "day/../../data", "/data", "day/"]
)
def test_a_name_cannot_lead_elsewhere(copy, name):
    for action in copy.run, copy.make, copy.output:
        with pytest.raises(InputError, match="has no"):
            action(name)


@pytest.mark.parametrize(
    "link",
    [
        ".hashes.json>maps.fits",
        ".staging>.",
        ".staging/me>.",
        ".staging/me/lock>maps.fits",
        ".staging/me/checkpoint>.",
        ".staging/me/checkpoint/maps.fits>maps.fits",
        ".staging/me/checkpoint/maps.filled>maps.fits",
        ".staging/me/new>.",
        "me>.",
        "me>nothing",
        "day>.",
    ],
)
def test_no_link_leads_a_run_out_of_outputs(copy, tmp_path, link):
    outside = tmp_path / "outside"
    for file in "maps.fits", "recipe", "new/a", "scan_1/a", "me/old/a":
        (outside / file).parent.mkdir(parents=True, exist_ok=True)
        (outside / file).write_text("precious")
    before = kinds.contents(outside), sorted(outside.rglob("*"))
    interrupt(copy, "me")
    source, target = link.split(">")
    (path := copy.outputs / source).parent.mkdir(exist_ok=True)
    if path.exists():
        path.rename(tmp_path / "aside")
    path.symlink_to(outside / target)
    os.utime(copy.root / "data/scan_1.fits", (1e9, 1e9))  # so that the hashes are saved
    with suppress(InputError):
        copy.run("me", "day")
    assert (kinds.contents(outside), sorted(outside.rglob("*"))) == before


def test_no_link_leads_a_job_out_of_outputs(copy, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (copy.outputs / ".jobs").symlink_to(outside)
    with pytest.raises(InputError, match="is a link"):
        start(copy, force=True)
    assert not os.listdir(outside)


def test_a_forged_record_deletes_nothing(copy):
    record = copy.outputs / "spot" / "record.toml"
    record.write_text(record.read_text() + '"../../workspace.toml" = "0"\n')
    rewrite(copy, 'path = "data/scan_1', 'series = "data/scan_*').run("spot")
    assert copy.file.exists()


def test_wildcards_do_not_lead_into_outputs(copy):
    assert {file.parent.name for file in find_files("**/*.fits", copy.root)} == {"data"}
    assert find_files("outputs/m?/*.fits", copy.root) == [copy.outputs / "me" / "maps.fits"]


def test_a_series_in_outputs_keeps_its_inputs(copy):
    shutil.copy(copy.root / "data/scan_1.fits", scan := copy.outputs / "me" / "scan_1.fits")
    assert rewrite(copy, "data/scan_*", "**/*").steps.scans("day") == [
        "data_scan_1",
        "data_scan_2",
    ]
    inside = rewrite(copy, "**/*", "outputs/me/scan_*")
    with pytest.raises(InputError, match="is an input, inside the folder that me replaces"):
        inside.run("me", force=True)
    assert scan.exists()
