"""All the ways in which an item is shown."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from rich.console import RenderableType

from stokestui.base.errors import InputError
from stokestui.views.page import Page, stacked
from stokestui.views.states import settings_facts
from stokestui.workspace import Workspace
from stokestui.workspace.records import Json
from stokestui.workspace.run.staging import Stage


class View(ABC):
    """A section's view gives at least its `file` and a `brief`, which the rest fall back on.

    Files are read when first needed, which may take a while. With `live`, they are those of the
    work in progress, and an `earlier` view of that work may lend what it has read.
    """

    file: ClassVar[str]  # the JSON among the item's outputs

    def __init__(
        self, workspace: Workspace, name: str, live: bool = False, earlier: "View | None" = None
    ) -> None:
        self.workspace, self.name, self.live = workspace, name, live

    @cached_property
    def choices(self) -> list[str]:
        """What a page shows one of at a time, such as the quantities."""
        return [""]

    @cached_property
    def content(self) -> Json:
        """What `show --json` prints."""
        return self.workspace.read_json(self.name, self.file)

    def at_depth(self, log_tau: float) -> "View":
        """The view of a stratified atmosphere at another depth."""
        raise InputError(
            f"{self.name} has no maps at other depths; an LTE result or simulation does"
        )

    @abstractmethod
    def brief(self) -> Page:
        """What is quick to read, for the side of the TUI's list."""

    def summary(self, short: bool = False) -> RenderableType:
        """What `show` prints, or in `short` what `run` does."""
        return stacked(self.brief())

    def pages(self, choice: str) -> dict[str, Page]:
        """The pages of the TUI and of `export`, by title."""
        return {"Summary": self.brief()}

    def report(self) -> Page:
        """All that is worth printing."""
        return self.brief()

    @property
    def folder(self) -> Path:
        """Where the item's files are."""
        if self.live:
            return Stage(self.workspace.outputs, self.name).checkpoint
        return self.workspace.output(self.name)

    def settings_page(self) -> Page:
        return [[settings_facts(self.workspace.item(self.name), defaults=True)]]
