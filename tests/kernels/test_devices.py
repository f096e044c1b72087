"""What is said of a GPU, with stand-ins for the driver."""

import warnings
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from numba.core.errors import NumbaPerformanceWarning

from stokestui import InputError
from stokestui.kernels import devices

choose = devices.for_fits.__wrapped__  # past its cache


@pytest.fixture
def gpu(monkeypatch):
    from stokestui.kernels import probe as gpu

    monkeypatch.setattr(devices, "find_spec", MagicMock())  # as if the extra were installed
    for name in "cuda", "_touch":
        monkeypatch.setattr(gpu, name, MagicMock())
    gpu.cuda.current_context().device = SimpleNamespace(name=b"H100")
    return gpu


def test_no_gpu_is_mentioned_only_to_one_who_asks_for_it(gpu):
    gpu.cuda.is_available.return_value = False
    assert choose("auto") == devices.CPU
    with pytest.raises(InputError, match="no NVIDIA driver or GPU was found"):
        choose("cuda")


def test_a_gpu_that_fails_is_mentioned(gpu):
    gpu.cuda.synchronize.side_effect = RuntimeError("the driver is too old")
    assert choose("auto").kind == "cpu"
    assert "the driver is too old" in choose("auto").name


def test_the_warning_of_a_small_launch_leaves_the_gpu_on(gpu):
    text = "\x1b[1mGrid size 1 will likely result in GPU under-utilization due to low occupancy."
    gpu._touch[1, 1].side_effect = lambda _: warnings.warn(
        NumbaPerformanceWarning(text), stacklevel=1
    )
    with warnings.catch_warnings(action="error"):
        assert choose("auto") == ("cuda", "H100")


def test_only_auto_minds_the_size_of_the_work():
    assert [devices.narrowed(choice, 1) for choice in ("auto", "cpu", "gpu")] == [
        "cpu",
        "cpu",
        "cuda",
    ]
    assert [devices.narrowed(choice, 100) for choice in ("auto", "cpu")] == ["auto", "cpu"]
    with pytest.raises(InputError, match="did you mean 'auto'"):
        devices.narrowed("atuo", 1)
