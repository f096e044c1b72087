"""A killed writer leaves nothing for long, and writers do not disturb each other."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import stokestui
from stokestui.base.files import creating, write_text

KILLED = """
import os, sys, stokestui
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
observation = stokestui.read(sys.argv[1], "FeI-15648")
kill = lambda done, total: done and os.kill(os.getpid(), 9)
stokestui.invert(observation, output="maps.fits", device="cpu", progress=kill)
"""


@pytest.mark.parametrize("kind", ["nameless", "named"])
def test_a_killed_inversion_leaves_no_partial_file(cube, maps, tmp_path, kind):
    if kind == "nameless" and not hasattr(os, "O_TMPFILE"):
        pytest.skip("only Linux has files with no name")
    (folder := tmp_path / "out").mkdir()
    maps.write(output := folder / "maps.fits")
    before = output.read_bytes()
    environment = os.environ | {"PYTHONPATH": str(Path(stokestui.__file__).parents[1])}
    ended = subprocess.run([sys.executable, "-c", KILLED, cube, kind], cwd=folder, env=environment)
    assert (ended.returncode, output.read_bytes()) == (-signal.SIGKILL, before)
    assert len(os.listdir(folder)) == (2 if kind == "named" else 1)
    maps.write(output)
    assert os.listdir(folder) == ["maps.fits"]


@pytest.mark.parametrize("named", [False, True])
def test_a_living_writer_is_left_alone(tmp_path, monkeypatch, named):
    if named:
        monkeypatch.delattr("os.O_TMPFILE", raising=False)
    with creating(path := tmp_path / "file") as file:
        file.write(b"slow")
        write_text(path, "quick")
        path.chmod(0o640)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("slow", 0o640)
    assert os.listdir(tmp_path) == ["file"]


def test_a_checkpoint_may_be_on_another_disk(cube, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "rename", refuse)
    observation, saved = stokestui.read(cube, "FeI-15648"), tmp_path / "saved"
    moved = stokestui.invert(observation, output=tmp_path / "maps.fits", checkpoint=saved)
    assert (moved["B"] == stokestui.invert(observation)["B"]).all()
    assert not os.listdir(saved)
