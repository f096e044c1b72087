"""Nothing stale, mixed or partial passes as good."""

import errno
import json
import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Workspace
from stokestui.base.errors import StaleWarning
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.staging import Stage
from stokestui.workspace.run.watching import Arrivals
from tests import samples

LONG_AGO = 1.5e9, 1.5e9


@pytest.fixture
def twin(cube, spectra):
    """Other spectra, in a file of the cube's size and modification time."""
    other = samples.write_cube(cube.with_name("other.fits"), spectra[::-1])
    for path in cube, other:
        os.utime(path, LONG_AGO)
    return other


def by_link(cube, twin):
    if not cube.is_symlink():
        cube.symlink_to(cube.rename(cube.with_name("first.fits")))
        return
    target = twin if cube.resolve() != twin else cube.with_name("first.fits")
    link = cube.with_name("link")
    link.symlink_to(target)
    link.replace(cube)  # in one step, since a thread of the fit may be opening it


def by_rename(cube, twin):
    aside = cube.with_name("aside")
    aside.hardlink_to(cube)
    twin.replace(cube)
    aside.rename(twin)


def in_place(cube, twin):
    contents = twin.read_bytes(), cube.read_bytes()
    for path, content in zip((cube, twin), contents, strict=True):
        with path.open("r+b") as file:
            file.write(content)
        os.utime(path, LONG_AGO)


@pytest.fixture(params=[by_link, by_rename, in_place])
def swap(request, cube, twin):
    """Each call exchanges the two."""
    if request.param is by_link:
        by_link(cube, twin)
    return lambda: request.param(cube, twin)


@pytest.fixture
def checkpoints(small_tiles, monkeypatch):
    monkeypatch.setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)


def assert_fit_of(cube, maps):
    np.testing.assert_equal(dict(maps), dict(stokestui.invert(stokestui.read(cube, "FeI-15648"))))


def test_a_swapped_input_is_fitted_anew(workspace, cube, swap):
    workspace.run("spot_me")
    swap()
    assert workspace.status()["spot"].reasons == ["input changed: cube.fits"]
    assert Workspace(workspace.root).run("spot_me") == ["spot", "spot_me"]
    assert_fit_of(cube, workspace.maps("spot_me"))


def test_a_watch_takes_a_swapped_scan_again(workspace, swap):
    arrivals = Arrivals(settle=0)
    assert [arrivals.ready(workspace, "spot") for _ in range(2)] == [True, False]
    swap()
    assert arrivals.ready(workspace, "spot")


def test_a_copy_or_new_permissions_leave_it_done(workspace, cube, twin, tmp_path_factory):
    workspace.run()
    cube.chmod(0o444)
    copy = shutil.copytree(workspace.root, tmp_path_factory.mktemp("other") / "copy")
    assert Workspace(copy).plan() == workspace.plan() == []


def killed(workspace, name, monkeypatch, early=lambda: None):
    """Like kill -9, which gives the step no chance to check its inputs."""
    pending = [early]

    def progress(done, total):
        if done and pending:
            pending.pop()()
        if done > 0.7 * total:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("stokestui.workspace.run.making._check_unchanged", lambda *_: None)
        with pytest.raises(KeyboardInterrupt):
            workspace.make(name, resources=Resources(threads=1), progress=progress)
    assert (Stage(workspace.outputs, name).checkpoint / "maps.filled").exists()


@pytest.mark.parametrize("changed_back", [False, True])
def test_a_resume_mixes_no_tiles(workspace, cube, swap, checkpoints, monkeypatch, changed_back):
    monkeypatch.setattr("stokestui.data.cube.TILE_VALUES", 1)
    workspace.run("spot")
    killed(workspace, "spot_me", monkeypatch, swap if changed_back else lambda: None)
    swap()
    workspace.run("spot_me")
    assert_fit_of(cube, workspace.maps("spot_me"))


def test_an_input_swapped_and_swapped_back_fails_its_step(workspace, swap, small_tiles):
    workspace.run("spot")
    with pytest.raises(InputError, match="changed while it was being made"):
        workspace.make("spot_me", progress=lambda done, _: done and (swap(), swap()))


def test_a_stale_output_is_handed_over_with_its_reasons(workspace, edit):
    workspace.add("residuals", "errors", comparison="score", column="B")
    workspace.add("tables", "pl", rows=20)
    workspace.run()
    before = workspace.maps("fake_me")["B"]
    edit("rows = 20", "rows = 30")
    changed = edit("seed = 1", "seed = 2")
    reads = {"maps": "fake_me", "metrics": "score", "fits": "errors", "output": "fake"}
    for method, name in (*reads.items(), ("observation", "fake_me"), ("observation", "fake")):
        with pytest.warns(
            StaleWarning, match=f"^{name} is stale.*seed changed from 1 to 2"
        ) as seen:
            getattr(changed, method)(name)
        assert [warning.filename for warning in seen] == [__file__]
    with pytest.warns(StaleWarning, match="rows changed from 20 to 30"):
        assert len(changed.table("pl")) == 20
    with warnings.catch_warnings(action="error"):
        np.testing.assert_equal(changed.quiet().maps("fake_me")["B"], before)
        changed.maps("spot_me")
        changed.run()
        assert not np.array_equal(changed.maps("fake_me")["B"], before)


def test_the_commands_say_what_is_stale(workspace, edit, command):
    workspace.run("score")
    lines = ("export", "score"), ("report", ".", "score"), ("show", "score", "--json")
    assert "stale" not in command(*lines[2]).err
    edit("seed = 1", "seed = 2")
    for line in lines:
        printed = command(*line)
        assert "score is stale" in printed.err
        assert "seed changed from 1 to 2" in printed.err
    assert "BZ" in json.loads(printed.out)
    exports = workspace.root / "exports"
    assert "Stale, and shown as last made: score." in (exports / "report.html").read_text()
    assert next(exports.glob("*.tex")).read_text().startswith("% score is stale")


@pytest.fixture
def nfs(monkeypatch):
    """As its client does, rename a file that is open in place of deleting it."""
    unlink = os.unlink

    def is_open(path, folder):
        stat = os.stat(path, dir_fd=folder, follow_symlinks=False)
        descriptors = filter(Path.exists, Path("/proc/self/fd").iterdir())
        return any(os.path.samestat(stat, descriptor.stat()) for descriptor in descriptors)

    def silly_unlink(path, *, dir_fd=None):
        if not is_open(path, dir_fd):
            return unlink(path, dir_fd=dir_fd)
        if Path(path).name.startswith(".nfs"):
            raise OSError(errno.EBUSY, "Device or resource busy", path)
        hidden = Path(path).with_name(f".nfs{os.urandom(8).hex()}")
        return os.rename(path, hidden, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)

    if not Path("/proc/self/fd").is_dir():
        pytest.skip("open files are found through /proc")
    monkeypatch.setattr("os.unlink", silly_unlink)


def test_a_result_is_remade_on_nfs_while_its_maps_are_open(workspace, nfs):
    workspace.run("spot_me")
    held = []
    for limit in 500, 400, 300:
        held.append(workspace.maps("spot_me"))
        workspace.change("results", "spot_me", bounds={"b": (0, limit)})
        assert workspace.run("spot_me") == ["spot_me"]
        assert workspace.maps("spot_me")["B"].max() == limit
    assert held[1]["B"].max() == 500
    assert len(list(workspace.outputs.rglob(".nfs*"))) == 3
    held.clear()
    workspace.run("spot_me", force=True)
    assert os.listdir(workspace.outputs / ".staging" / "spot_me") in ([], ["lock"])


def test_a_checkpoint_is_dropped_on_nfs_while_it_is_viewed(
    workspace, checkpoints, monkeypatch, nfs
):
    workspace.run("spot")
    killed(workspace, "spot_me", monkeypatch)
    with (Stage(workspace.outputs, "spot_me").checkpoint / "maps.fits").open("rb"):
        workspace.change("results", "spot_me", bounds={"b": (0, 500)})
        workspace.run("spot_me")
    assert workspace.maps("spot_me")["B"].max() == 500
