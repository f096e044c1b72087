"""record.toml: what an output was made from, and how."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from stokestui.base.errors import InputError
from stokestui.base.files import read_toml
from stokestui.base.validation import Keys, Model
from stokestui.settings.lines import Line

RECORD = "record.toml"
Json = Mapping[str, Any]  # the content of a JSON file, which users get as it is
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]  # which cannot lead out of its folder


class Recipe(Model):
    """All that decides a step's output."""

    section: str
    algorithm: int
    settings: Keys
    lines: dict[str, Line] = Field(default_factory=dict)
    instrument: Keys | None = None  # if the workspace describes it
    inputs: dict[str, str]  # SHA-256 by file
    needs: dict[str, str]  # the identity of each item's record

    @property
    def digest(self) -> str:
        return digest_of(self.model_dump(mode="json"))


class Record(Model):
    format: Literal[1] = 1
    program: str
    host: str
    started: AwareDatetime
    finished: AwareDatetime
    simulated: bool
    calibration: Json | None = None  # what was measured on an observation
    recipe: Recipe
    outputs: Annotated[dict[FileName, str], Field(min_length=1)]  # SHA-256 by file

    @property
    def seconds(self) -> float:
        return (self.finished - self.started).total_seconds()

    @cached_property
    def identity(self) -> str:
        """The same for two runs that made the same thing from the same things."""
        return digest_of(self.model_dump(mode="json", include={"recipe", "outputs"}))


def read_record(folder: Path) -> Record | None:
    """The record in an output's folder. None if it is missing or damaged."""
    try:
        return read_toml(folder / RECORD, Record) if (folder / RECORD).is_file() else None
    except InputError:
        return None


def scans_in(folder: Path) -> list[Path]:
    """The finished scans, if the folder is or was that of a series."""
    return [record.parent for record in folder.glob(f"*/{RECORD}")]


def digest_of(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
