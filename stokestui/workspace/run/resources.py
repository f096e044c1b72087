"""What a run may use. None of it changes what the run makes."""

from typing import NamedTuple

from stokestui.base.errors import InputError
from stokestui.kernels import devices


class Resources(NamedTuple):
    threads: int | None = None  # by default, every usable core
    device: str = "auto"
    scheduler: str | None = None  # the address of a Dask scheduler

    @classmethod
    def checked(cls, threads: int | None, device: str, scheduler: str | None) -> "Resources":
        if not isinstance(scheduler, str | None):
            raise InputError(f"scheduler: should be a Dask scheduler's address (got {scheduler!r})")
        return cls(devices.checked_threads(threads), devices.checked(device), scheduler)
