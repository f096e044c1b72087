"""What a run may use. None of it changes what the run makes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from stokestui.base.errors import InputError, suggestion
from stokestui.kernels import devices


class Resources(NamedTuple):
    threads: int | None = None  # by default, every usable core
    device: str = "auto"
    scheduler: str | None = None  # the address of a Dask scheduler

    @classmethod
    def parse(cls, given: Mapping[str, Any], *others: str) -> "Resources":
        """From the keywords of a call. A misspelt one may also have meant one of its `others`."""
        for key in given:
            if key not in cls._fields:
                raise InputError(f"unknown key {key!r}; {suggestion(key, [*cls._fields, *others])}")
        threads, device, scheduler = cls(**given)
        if not isinstance(scheduler, str | None):
            raise InputError(f"scheduler: should be a Dask scheduler's address (got {scheduler!r})")
        return cls(devices.checked_threads(threads), devices.checked(device), scheduler)
