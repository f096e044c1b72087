"""Work that will not fit is refused, and running out of memory is told in words."""

import resource

import pytest

import stokestui
from stokestui import InputError
from stokestui.ambiguity import resolving
from stokestui.base import errors, memory
from stokestui.networks.examples import choose_pixels


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes the files of a Linux machine with 8 GB free."""
    monkeypatch.setattr(memory, "PROC", tmp_path / "proc")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path / "cgroup")

    def write(files, ulimit=resource.RLIM_INFINITY):
        limits = {resource.RLIMIT_AS: ulimit, resource.RLIMIT_DATA: resource.RLIM_INFINITY}
        monkeypatch.setattr(resource, "getrlimit", lambda kind: (limits[kind], limits[kind]))
        for name, text in ({"proc/meminfo": "MemAvailable:  7812500 kB\n"} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def test_the_tightest_limit_counts(system):
    system({})
    assert memory.room()[:2] == (8e9, "on this machine")
    system(
        {
            "proc/self/cgroup": "0::/job/step\n",
            "cgroup/job/step/memory.max": "max\n",
            "cgroup/job/memory.max": "3000000000\n",
            "cgroup/job/memory.stat": "anon 1000000000\nfile 1900000000\n",
        }
    )
    assert memory.room()[:2] == (2e9, "under the limit of this container or job")
    # In a container of version 1, the group is named as the host knows it, and lies at the root.
    system({"proc/self/cgroup": "4:memory:/a/b\n", "cgroup/memory/memory.limit_in_bytes": "900\n"})
    assert memory.room().size == 900
    system({"proc/self/status": "VmSize:\t 1 kB\n"}, ulimit=1524)
    assert memory.room()[:2] == (500, "under `ulimit -v`")


def test_whole_frames_are_refused_beforehand(system, maps):
    observation, truth = stokestui.simulate("hmi", size=(12, 12))
    resolved = stokestui.disambiguate(truth, "potential", trust_frame=True)
    system({"proc/meminfo": "MemAvailable: 1 kB\n"})
    for work, call in {
        "resolving the azimuth": lambda: stokestui.disambiguate(maps),
        "resolving the azimuth of 12 × 12": lambda: stokestui.invert(
            observation, disambiguate=True
        ),
        "choosing training pixels": lambda: choose_pixels([(observation, truth)], None, None),
        "a grid of": lambda: stokestui.to_cea(resolved),
        "holding fitted spectra": lambda: stokestui.fitted(observation, truth),
    }.items():
        with pytest.raises(InputError, match=f"{work}.* needs about .* is free on this machine"):
            call()


def test_running_out_ends_in_a_message(command, tmp_path, maps, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(resolving, "despiked", fail)
    maps.write(tmp_path / "maps.fits")
    assert "out of memory" in command("disambiguate", "maps.fits", "-o", "b.fits", code=1).err


def test_a_library_that_cannot_load_is_blamed_on_memory_only_under_a_tight_ulimit(system):
    error = ImportError("libtorch.so: failed to map segment from shared object")
    system({})
    assert not errors.is_expected(error)
    system({}, ulimit=10**8)
    assert errors.describe(error).startswith("out of memory under `ulimit -v` (libtorch.so")
    assert errors.is_expected(ValueError("Input array could not be made C-contiguous"))
    assert not errors.is_expected(ModuleNotFoundError("cdflib"))
