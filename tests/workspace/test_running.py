import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stokestui
from stokestui import InputError, Workspace, jobs
from stokestui.workspace.sections.results import ResultItem
from tests import samples

ALL = {"spot", "fake", "spot_me", "fake_me", "score"}


def reasons(workspace):
    return {name: s.reasons for name, s in workspace.status().items() if s.state != "done"}


def test_a_run_makes_everything_once(workspace, cube):
    assert set(workspace.run()) == ALL
    assert workspace.run() == []
    direct = stokestui.invert(stokestui.read(cube, "FeI-15648"))
    np.testing.assert_equal(dict(workspace.maps("spot_me")), dict(direct))
    assert workspace.metrics("score")["BZ"]["ppmcc"] > 0.999
    simulated = {name for name, status in workspace.status().items() if status.record.simulated}
    assert simulated == {"fake", "fake_me", "score"}


def test_names_and_force(workspace):
    assert workspace.run("fake_me") == ["fake", "fake_me"]
    workspace.run()
    assert workspace.run("fake_me", force=True, threads=1) == ["fake_me"]
    assert reasons(workspace) == {}  # it came out the same


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"thread": 2}, "did you mean 'threads'"),
        ({"threads": 0}, "threads: should be"),
        ({"threads": 1.5}, "threads: should be"),
        ({"threads": "2"}, "threads: should be"),
        ({"device": None}, "unknown device"),
        ({"scheduler": 8786}, "scheduler: should be"),
    ],
)
def test_bad_resources_are_refused_even_with_nothing_to_do(tmp_path, given, message):
    empty = Workspace.create(tmp_path)
    for call in Workspace.run, Workspace.watch, jobs.start, jobs.watch:
        with pytest.raises(InputError, match=message):
            call(empty, **given)


def test_the_other_keywords_of_a_run_are_checked(workspace):
    with pytest.raises(InputError, match="did you mean 'force'"):
        workspace.run(forse=True)
    for watch in Workspace.watch, jobs.watch:
        with pytest.raises(InputError, match="settle: should be"):
            watch(workspace, settle=-1)
    assert workspace.run("spot", threads=np.int64(1)) == ["spot"]


def test_a_changed_setting_reruns_only_what_depends_on_it(workspace, edit):
    workspace.run()
    changed = edit('observation = "fake"', 'observation = "fake"\nbounds = { eta0 = [1, 50] }')
    assert reasons(changed) == {
        "fake_me": ["bounds.eta0 changed from [0.1, 120.0] to [1.0, 50.0]"],
        "score": ["fake_me is stale"],
    }
    assert changed.run("fake_me") == ["fake_me"]
    assert reasons(changed) == {"score": ["fake_me has changed"]}


def test_what_means_the_same_changes_nothing(workspace, edit, cube, tmp_path_factory):
    workspace.run()
    edit("size = [12, 20], seed = 1 }", "seed = 1, size = [12, 20] }  # why not\nstride = 1")
    edit('observation = "fake"', 'observation = "fake"\nbounds = { ETA0 = [0.1, 120.0] }')
    os.utime(cube, (1e9, 1e9))
    moved = shutil.move(workspace.root, tmp_path_factory.mktemp("elsewhere"))
    assert reasons(Workspace(moved)) == {}


def test_changed_inputs_lines_and_algorithms(workspace, edit, cube, spectra, monkeypatch):
    own = "[lines.FeI-15648]\nwavelength = 15648.514\nj = [1, 1]\ng = [3, 3]\n#"
    workspace = edit("# A", own)
    workspace.run()
    samples.write_cube(cube, spectra[::-1])
    assert reasons(workspace) == {
        "spot": ["input changed: cube.fits"],
        "spot_me": ["spot is stale"],
    }
    assert workspace.run() == ["spot", "spot_me"]
    assert reasons(edit("g = [3, 3]", "g = [3, 2.9]"))["spot"] == ["the line FeI-15648 changed"]
    monkeypatch.setattr(ResultItem, "algorithm", 99)
    assert "computes it differently" in reasons(workspace)["fake_me"][0]


def test_status_does_not_read_the_data(workspace, cube, monkeypatch):
    workspace.run("spot")
    for path in cube, *workspace.output("spot").iterdir():
        os.utime(path, (1e9, 1e9))
    workspace.status()
    monkeypatch.delattr("hashlib.file_digest")
    assert Workspace(workspace.root).status()["spot"].state == "done"


@pytest.mark.parametrize("file", ["maps.fits", "record.toml"])
def test_a_damaged_output_is_remade(workspace, file):
    workspace.run()
    (workspace.output("spot_me") / file).write_bytes(b"\xff damaged")
    assert file in reasons(workspace)["spot_me"][0]
    assert workspace.run() == ["spot_me"]


def test_a_failure_keeps_earlier_outputs(workspace, cube):
    workspace.run("spot_me")
    before = (workspace.output("spot_me") / "maps.fits").read_bytes()
    cube.write_bytes(cube.read_bytes()[:9000])
    with pytest.raises(InputError, match=r"cube.fits: is truncated"):
        workspace.run()
    assert (workspace.outputs / "spot_me" / "maps.fits").read_bytes() == before


def test_an_input_replaced_during_a_step_is_noticed(workspace, cube, spectra):
    def replace(done, total):
        if done:
            samples.write_cube(cube, spectra[::-1])

    workspace.run("spot")
    with pytest.raises(InputError, match=r"input changed: cube.fits"):
        workspace.make("spot_me", progress=replace)
    assert workspace.status()["spot_me"].state == "missing"


def stop_halfway(done, total):
    if done > total / 2:
        raise KeyboardInterrupt


@pytest.mark.parametrize(("name", "file"), [("spot_me", "maps.fits"), ("net", "model.safetensors")])
def test_an_interrupted_step_resumes_to_the_same_result(
    workspace, small_tiles, monkeypatch, name, file
):
    monkeypatch.setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)
    workspace.add("models", "net", train="spot_me", epochs=6, variants=0)
    workspace.run(name)
    whole = (workspace.output(name) / file).read_bytes()
    shutil.rmtree(workspace.output(name))
    with pytest.raises(KeyboardInterrupt):
        workspace.make(name, progress=stop_halfway)
    shares = []
    workspace.make(name, progress=lambda done, total: done and shares.append(done / total))
    assert shares[0] > 0.5
    assert (workspace.output(name) / file).read_bytes() == whole


def test_a_checkpoint_of_other_settings_is_not_resumed(workspace, small_tiles, monkeypatch):
    monkeypatch.setattr("stokestui.data.fits.mapfile.SAVE_SECONDS", 0)
    workspace.run("spot")
    with pytest.raises(KeyboardInterrupt):
        workspace.make("spot_me", progress=stop_halfway)
    workspace.change("results", "spot_me", bounds={"b": (0, 500)})
    workspace.run("spot_me")
    assert workspace.maps("spot_me")["B"].max() == 500


def test_two_runs_share_the_work(workspace):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: Workspace(workspace.root).run(), range(2))
    assert sorted(first + second) == sorted(ALL)


def test_maps_from_elsewhere_are_cut_like_their_observation(workspace, edit, maps):
    maps.write(workspace.root / "level2.fits")
    workspace = edit('path = "cube.fits"', 'path = "cube.fits"\ncrop = { x = [2, 12] }\nstride = 2')
    workspace.add("results", "pipeline", observation="spot", path="level2.fits")
    workspace.add("comparisons", "check", result="spot_me", reference="pipeline")
    workspace.run("check")
    np.testing.assert_array_equal(workspace.maps("pipeline")["B"], maps["B"][::2, 2:12:2])
    assert workspace.metrics("check")["B"]["mae"] < 0.01


def test_an_input_inside_its_own_output_is_safe(workspace, maps):
    (workspace.outputs / "mine").mkdir(parents=True)
    maps.write(source := workspace.outputs / "mine" / "precious.fits")
    workspace.add("results", "mine", path="outputs/mine/precious.fits")
    with pytest.raises(InputError, match="inside the folder"):
        workspace.run("mine")
    assert source.exists()
