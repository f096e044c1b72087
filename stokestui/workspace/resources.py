"""What a run may use. None of it changes what the run makes."""

from typing import NamedTuple

from stokestui import devices


class Resources(NamedTuple):
    threads: int | None = None  # by default, every usable core
    device: str = "auto"
    scheduler: str | None = None  # the address of a Dask scheduler

    def checked(self) -> "Resources":
        return self._replace(device=devices.checked(self.device))
