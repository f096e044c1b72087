"""Every later version must open a workspace of format 1 whole.

version1.tar.xz was made by stokestui 0.1.0 from simulated data, and is never regenerated: if this
test fails, the program has stopped reading what its users have on disk. Nothing here compares
the bits of a new computation with stored ones, which another machine need not reproduce.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import stokestui
from stokestui import Workspace
from stokestui.views.sections.observations import observation_facts

# Its outputs go stale as the algorithms improve, and must be handed over all the same.
pytestmark = pytest.mark.filterwarnings("ignore::stokestui.base.errors.StaleWarning")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("version1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Workspace(tmp_path / "workspace")


def test_every_item_has_its_status_and_is_shown(old, command):
    statuses = json.loads(command("status", old.root, "--json").out)
    assert len(statuses) == 13
    for name in [*statuses, "day_me/scan_1"]:
        status = old.status(name)[name]
        assert status.record
        # A better algorithm may make it stale, but nothing else may.
        for reason in "; ".join(status.reasons).split("; ") if status.reasons else ():
            assert reason.endswith(("computes it differently", "is stale"))
        assert name in command("show", old.root, name).out
        assert json.loads(command("show", old.root, name, "--json").out)


def test_an_observation_that_notes_no_calibration_is_shown(old):
    summary = old.read_json("spot", "observation.json")
    del summary["calibration"]
    assert "nothing" in list(observation_facts(summary).columns[1].cells)[-1]


def test_the_maps_are_read(old):
    for name in "fake", "me", "resolved", "inferred", "day_me/scan_1", "day_me/scan_2":
        maps = old.maps(name)
        assert maps.shape == old.observation(name).shape
        assert all(np.isfinite(maps[quantity]).any() for quantity in ("B", "BZ", "AZIMUTH"))
    error = abs(old.maps("me")["BZ"] - old.maps("fake")["BZ"]).mean()
    assert error == pytest.approx(old.metrics("score")["BZ"]["mae"], rel=1e-3)


def test_the_model_gives_its_stored_maps(old):
    maps = stokestui.invert(old.observation("fake"), stokestui.load_model(old.output("net")))
    stored = old.maps("inferred")["B"]
    assert np.median(abs(maps["B"] - stored)) < 0.05 * stored.std()


def test_the_surrogate_gives_its_first_answer(old):
    surrogate = stokestui.synchrotron.load(old.output("pl_net"))
    found = surrogate.coefficients(nu=1e10, B=30, n_e=1, theta=1, p=3)
    assert found[:2] == pytest.approx([6.774e-24, 1.87e-17], rel=0.01, abs=0)
    assert len(old.table("pl")) == 200
