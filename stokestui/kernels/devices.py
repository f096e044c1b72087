"""Which processor a fit or a network runs on."""

from functools import cache
from importlib.util import find_spec
from numbers import Integral
from typing import Any, NamedTuple

from stokestui.base.errors import InputError, describe, suggestion

CHOICES = ("auto", "cpu", "cuda")
MAX_THREADS = 1024
WORTHWHILE = 10  # seconds of the CPU; starting a GPU takes a few


class Device(NamedTuple):
    kind: str  # cpu or cuda
    name: str


CPU = Device("cpu", "the CPU")


def checked(choice: str) -> str:
    if (choice := "cuda" if choice == "gpu" else choice) not in CHOICES:
        raise InputError(f"unknown device {choice!r}; {suggestion(str(choice), CHOICES)}")
    return choice


def checked_threads(count: Any) -> int | None:
    if count is None:
        return None
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral)
        or not 1 <= int(count) <= MAX_THREADS
    ):
        raise InputError(
            f"threads: should be a whole number from 1 to {MAX_THREADS} (got {count!r});"
            " leave it out to use every core"
        )
    return int(count)


def narrowed(choice: str, seconds: float) -> str:
    """The choice for work that takes the CPU so long. `auto` looks for no GPU if that is short."""
    return "cpu" if (choice := checked(choice)) == "auto" and seconds < WORTHWHILE else choice


def foreseen(choice: str, for_network: bool) -> Device | None:
    """None where it depends on the size of the work."""
    if checked(choice) != "auto":
        return for_networks(choice) if for_network else for_fits(choice)
    return None if for_network or find_spec("numba_cuda") else CPU


@cache
def for_fits(choice: str) -> Device:
    """`auto` takes a GPU if the `gpu` extra is installed and its solver works."""
    if (choice := checked(choice)) == "cpu":
        return CPU
    if not find_spec("numba_cuda"):
        if choice == "auto":
            return CPU
        raise InputError('the GPU solver needs numba-cuda; pip install ".[gpu]" adds it')
    try:
        from stokestui.kernels.probe import probe

        name = probe()
    except Exception as error:  # of a driver, a compiler or a version, each with errors of its own
        cause = " ".join(describe(error).split())[:200]
        if choice == "auto":
            return Device("cpu", f"the CPU, as the GPU cannot be used ({cause})")
        raise InputError(f"the GPU cannot be used: {cause}") from error
    if name is None and choice == "cuda":
        raise InputError("the GPU cannot be used: no NVIDIA driver or GPU was found")
    return CPU if name is None else Device("cuda", name)


def for_networks(choice: str) -> Device:
    import torch

    if (choice := checked(choice)) != "cpu" and torch.cuda.is_available():
        return Device("cuda", torch.cuda.get_device_name())
    if choice == "cuda":
        raise InputError("torch finds no GPU; it needs its CUDA build, and NVIDIA's driver")
    return CPU
