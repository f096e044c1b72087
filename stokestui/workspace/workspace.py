"""A workspace as a Python object."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeAlias

from stokestui.base.errors import InputError, ScansFailed, checked_keywords
from stokestui.base.files import PathLike
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.base.parallel import Progress, silent
from stokestui.workspace.edit import editing, renaming
from stokestui.workspace.run.making import make_item
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.series import make_series
from stokestui.workspace.run.watching import SETTLE, Event, checked_settle, prerequisites, watch
from stokestui.workspace.store import Store

# What a key may be given. None is its default.
Value: TypeAlias = "str | float | Path | Sequence[Value] | Mapping[str, Value] | None"


class Workspace(Store):
    """A folder with a workspace.toml, to be read, changed and run.

    A method that hands over a stale output says why with a `StaleWarning`.
    """

    def __init__(self, folder: PathLike = ".") -> None:
        super().__init__(folder)
        renaming.finish_move(self)

    @classmethod
    def create(cls, folder: PathLike = ".", example: str | None = None) -> Self:
        """Start an empty workspace, or a copy of an example such as "demo"."""
        editing.create(Path(folder).expanduser() / WORKSPACE_FILE, example)
        return cls(folder)

    def add(self, section: str, name: str, /, **settings: Value) -> None:
        """Append an item to workspace.toml, as in `add("results", "me", observation="spot")`."""
        editing.add(self.file, editing.section_named(section), name, settings)
        self._load()

    def change(self, section: str, name: str, /, **settings: Value) -> None:
        """Replace keys of an item. None restores a key's default.

        A dotted key, as in `**{"simulate.seed": 2}`, leaves the rest of its table.
        """
        editing.change(self.file, editing.section_named(section), name, settings)
        self._load()

    def remove(self, section: str, name: str) -> None:
        """Take an item out of workspace.toml. Its outputs stay on disk."""
        needed = [
            n for n, item in self.config.items.items() if any(name == k.name for k in item.needs())
        ]
        if needed and not section.startswith(("line", "instrument")):
            raise InputError(f"{name} is needed by {', '.join(needed)}")
        editing.remove(self.file, editing.section_named(section), name)
        self._load()

    def rename(self, section: str, name: str, new: str) -> None:
        """Rename an item. The keys that name it follow, and its outputs stay up to date."""
        renaming.rename(self.root, editing.section_named(section), name, new)
        self._load()

    def undo(self) -> str:
        """Take back the last `add`, `change`, `remove` or `rename`, and say which that was."""
        label = renaming.undo(self.root)
        self._load()
        return label

    @checked_keywords
    def run(
        self,
        *names: str,
        force: bool = False,
        threads: int | None = None,
        device: str = "auto",
        scheduler: str | None = None,
    ) -> list[str]:
        """Make what is missing or stale, of the named items or of all. Returns the names made.

        `force` remakes those items even if they are done, but not what they need. `threads` is by
        default every usable core, `device` is "auto", "cpu" or "cuda", and `scheduler` is the
        address of a Dask scheduler. Scans that fail are raised only at the end.
        """
        resources = Resources.checked(threads, device, scheduler)
        forced, made, failures = set(self._chosen(names) if force else ()), [], list[InputError]()
        for name, *_ in self.plan(*names, force=force):
            try:
                if self.make(name, name in forced, resources):
                    made.append(name)
            except InputError as error:
                if not (failures or isinstance(error, ScansFailed)):
                    raise
                failures.append(error)
        if failures:
            raise failures[0]
        return made

    def make(
        self,
        name: str,
        force: bool = False,
        resources: Resources = Resources(),  # noqa: B008 (it is a tuple)
        progress: Progress = silent,
    ) -> bool:
        """Make one item whose needs are done, resuming earlier work. False if it already is."""
        make = make_series if name in self.config.series else make_item
        return make(self, name, force, resources, progress)

    @checked_keywords
    def watch(
        self,
        *names: str,
        settle: float = SETTLE,
        threads: int | None = None,
        device: str = "auto",
        scheduler: str | None = None,
    ) -> Iterator[Event]:
        """Make new scans once their files have not changed for `settle` seconds, without end.

        Yields the name of each step on a scan, and its error or None. The other keywords are
        those of `run`.
        """
        resources, settle = Resources.checked(threads, device, scheduler), checked_settle(settle)
        if needed := prerequisites(self, names):
            self.run(*needed, **resources._asdict())
        return watch(self, names, settle, resources)
