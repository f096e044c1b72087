"""What a section says of itself, and what its step is given to work with."""

import json
import os
from abc import abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from stokestui.base.files import Paths, write_text
from stokestui.base.finding import companions, find_files
from stokestui.base.parallel import Progress, Spread
from stokestui.base.validation import Keys, Model
from stokestui.kernels.devices import Device
from stokestui.settings.files import expanded
from stokestui.settings.instruments import Described
from stokestui.settings.lines import line_in_file
from stokestui.workspace.records import Json

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation
    from stokestui.synchrotron import Table

WITH_MAPS = ("results", "observations")  # a simulated observation has its true maps
Worker = Callable[[Any], Any]  # from one part of a step, such as a tile, to that part's result
Sources = list[tuple["Observation", "Maps"]]


class Need(NamedTuple):
    """A key that names another item, and the sections that item may be in."""

    key: str
    name: str
    sections: tuple[str, ...]
    spectra: bool = False  # whether maps must come with the spectra that they are of


class TypedKeys(NamedTuple):
    """Keys whose values are not read as TOML when typed. A key means the same in every section.

    `path` is text and a file, and need not be listed.
    """

    text: tuple[str, ...] = ()  # a name, however much it may look like a number or a list
    lists: tuple[str, ...] = ()  # names with commas between them
    files: tuple[str, ...] = ()  # a path, where the value is text


class OfferBasis(NamedTuple):
    """What a new item would be built on: the items of a workspace, and the selected one."""

    items: Mapping[str, "Item"]
    selected: str | None

    def latest(self, section: str) -> str | None:
        """The selected item if it is in that section, or else the section's last."""
        names = [name for name, item in self.items.items() if item.section == section]
        return self.selected if self.selected in names else names[-1] if names else None


class Offer(NamedTuple):
    """A new item, as the menu offers it."""

    label: str
    name: str  # which gets a number if it is taken
    settings: Keys  # those that are None are left out
    then: str = "observations"  # the section that usually follows this one


class Outputs(Protocol):
    """What a step may read of its workspace. `Store` says what each method gives."""

    root: Path

    def item(self, name: str) -> "Item": ...
    def scans(self, name: str) -> list[str]: ...
    def output(self, name: str) -> Path: ...
    def observation(self, name: str, folder: Path | None = None) -> "Observation": ...
    def maps(self, name: str) -> "Maps": ...
    def table(self, name: str) -> "Table": ...
    def sources(self, names: Sequence[str]) -> Sources: ...


class Task(NamedTuple):
    """One attempt at making an item."""

    workspace: Outputs
    name: str
    instrument: Described  # the one that the item names, with the workspace's lines
    folder: Path  # where its files go
    checkpoint: Path  # where it keeps what a second attempt can resume
    threads: int | None
    device: str
    progress: Progress
    spread: Spread | None  # hands parts to the item's `worker`, if the run has a cluster

    def write_json(self, file: str, content: Json, end: str = "\n") -> None:
        write_text(self.folder / file, json.dumps(content) + end)


class Made(NamedTuple):
    """What a step reports for its record."""

    simulated: bool  # whether its files stem from simulated data
    calibration: Json | None = None  # what was measured on an observation


class Item(Model):
    """One step of a workspace. A section's class gives at least `section`, `offer` and `make`."""

    section: ClassVar[str]
    # Raise it when the same settings come to give another result, and old outputs go stale.
    algorithm: ClassVar[int] = 1
    unit: ClassVar[str] = "pixels"  # of its progress
    by_scan: ClassVar[bool] = True  # on a series, or else it takes all scans together
    summarised: ClassVar[bool] = False  # by `run`, once it is made
    live: ClassVar[bool] = False  # whether its view can show the work in progress
    typed: ClassVar[TypedKeys] = TypedKeys()

    @classmethod
    @abstractmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        """The new item of this section that someone is likely to want."""

    @abstractmethod
    def make(self, task: Task) -> Made:
        """Write the item's files into `task.folder`."""

    @property
    def parts_a_message(self) -> int:
        """Sent to a cluster's `worker`; 0 if it has none."""
        return 0

    def worker(self, workspace: Outputs, device: str) -> Worker:
        """Called on a cluster's worker, for the function that does the parts of `task.spread`."""
        raise NotImplementedError

    def processor(self, device: str) -> Device | None:
        """Where the step runs, given that device. None if it has no choice, or makes it later."""

    def needs(self) -> list[Need]:
        return []

    def on_scan(self, needs: Keys, scans: Callable[[], list[str]]) -> Self:
        """Its step on one of the `scans` of a series, whose keys name that scan's `needs`."""
        return self.model_copy(update=needs)

    def cannot_meet(self, need: Need) -> str | None:
        """Why another item cannot use this one, although it is in the right section."""

    def paths(self) -> tuple[str, ...]:
        """The files, folders and globs that its keys name."""
        return ()

    @classmethod
    def files_at(cls, path: Paths, root: Path) -> list[Path]:
        """The files that a `path` stands for in this section."""
        return find_files(path, root)

    def inputs(self, root: Path) -> list[Path]:
        """The files that it reads."""
        files = find_files(self.paths(), root) if self.paths() else []
        named = filter(None, map(line_in_file, self.line_names() or ()))
        atomic = {root / expanded(file) for file, _ in named}
        return [*files, *sorted({*companions(files), *filter(os.path.isfile, atomic)})]

    def instrument_name(self) -> str | None:
        """The instrument that its keys name, if they name one."""

    def line_names(self) -> tuple[str, ...] | None:
        """The lines that its keys name. None leaves them to the file or the instrument."""

    def anchored_lines(self, root: Path, known: Container[str]) -> tuple[str, ...] | None:
        """Its lines, with the LINES files among them taken from a folder."""
        names = self.line_names()
        return names and tuple(
            str(root / expanded(name)) if line_in_file(name) and name not in known else name
            for name in names
        )


def named_after_sections(**keys: str | None) -> list[Need]:
    """The needs of keys such as `model`, which names one of the `models`."""
    return [Need(key, name, (f"{key}s",)) for key, name in keys.items() if name is not None]
