"""What a reader must be told where a file does not say it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tomli
from pydantic import Field, InstanceOf, field_validator

from stokestui.base.validation import Model, Positive, either
from stokestui.settings.kinds import Index

AXES = ("stokes", "wavelength", "y", "x")
PRESETS = tomli.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
FORMATS = tuple(PRESETS)


def expanded(name: str) -> Path:
    """With ~ for a home folder. `Path.expanduser` would fail on a name such as ~old.txt."""
    return Path(os.path.expanduser(name))


@dataclass(frozen=True, eq=False)
class Loaded:
    """An array or maps, which Python may give in place of a file's name."""

    content: Any

    def __str__(self) -> str:
        return "the given array"


def as_source(value: Any) -> Any:
    """What a key that names a file takes, for a path or for values that are already at hand."""
    if getattr(value, "shape", ()) != () or isinstance(value, Mapping | list):
        return Loaded(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Source = Annotated[Annotated[str, Field(min_length=1)] | InstanceOf[Loaded], either("a file")]


class Grid(Model, units={"start": "Angstrom", "stop": "Angstrom"}):
    """Evenly spaced wavelengths, in Å."""

    start: Positive
    stop: Positive
    points: Annotated[int, Field(ge=4, le=2000, strict=True)]

    def values(self) -> list[float]:
        step = (self.stop - self.start) / (self.points - 1)
        return [self.start + step * index for index in range(self.points)]


class FileSettings(Model, units={"wavelength": "Angstrom"}):
    axes: tuple[str, ...] | None = None
    wavelength: (
        Annotated[Grid | tuple[Positive, ...] | str, either("a list in Å, a table or a file")]
        | None
    ) = None
    scan: Index | None = None  # of a file that holds several

    @field_validator("axes")
    @classmethod
    def _names_each_axis(cls, axes: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if axes is not None and not (
            {*AXES[:2]} <= {*axes} <= {*AXES, "scan"} and len({*axes}) == len(axes)
        ):
            raise ValueError(
                "name each axis once, in NumPy order: stokes, wavelength, and any of y, x and scan"
            )
        return axes
