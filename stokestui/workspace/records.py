"""record.toml: what an output was made from, and how."""

import hashlib
import json
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from stokestui.lines import Line
from stokestui.validation import Model

RECORD = "record.toml"


class Recipe(Model):
    """All that decides a step's output."""

    section: str
    algorithm: int
    settings: dict[str, Any]
    lines: dict[str, Line] = Field(default_factory=dict)
    instrument: dict[str, Any] | None = None  # if the workspace describes it
    inputs: dict[str, str]  # SHA-256 by file
    needs: dict[str, str]  # the identity of each item's record

    @property
    def digest(self) -> str:
        return digest_of(self.model_dump(mode="json"))


class Record(Model):
    format: Literal[1] = 1
    program: str
    host: str
    started: datetime
    finished: datetime
    simulated: bool
    calibration: dict[str, Any] | None = None  # what was measured on an observation
    recipe: Recipe
    outputs: dict[str, str]  # SHA-256 by file

    @property
    def seconds(self) -> float:
        return (self.finished - self.started).total_seconds()

    @cached_property
    def identity(self) -> str:
        """The same for two runs that made the same thing from the same things."""
        return digest_of(self.model_dump(mode="json", include={"recipe", "outputs"}))


def digest_of(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
