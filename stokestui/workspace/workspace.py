"""A workspace as a Python object."""

import copy
import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import stokestui
from stokestui.base.errors import InputError, ScansFailed, StaleWarning, suggestion
from stokestui.base.files import PathLike, read_toml
from stokestui.base.finding import WORKSPACE_FILE, find_files, find_tables
from stokestui.base.parallel import Progress, silent
from stokestui.settings import ReadSettings
from stokestui.settings.instruments import Described
from stokestui.workspace.fingerprints import Fingerprints
from stokestui.workspace.items import Item, ObservationItem, ResultItem, StudyItem, TableItem
from stokestui.workspace.plan import State, Status, Survey, with_needs
from stokestui.workspace.records import read_record, scans_in
from stokestui.workspace.resources import Resources
from stokestui.workspace.scans import Steps
from stokestui.workspace.schema import Config

if TYPE_CHECKING:
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation
    from stokestui.synchrotron import Table
    from stokestui.workspace.watching import Event

Output = TypeVar("Output")


class Workspace:
    """A folder with a workspace.toml.

    A method that hands over a stale output says why with a `StaleWarning`.
    """

    def __init__(self, folder: PathLike = ".") -> None:
        self.root = self.folder_of(folder)
        self.file, self.outputs = self.root / WORKSPACE_FILE, self.root / "outputs"
        if not self.file.exists():
            raise InputError(f"{self.root}: has no {WORKSPACE_FILE}; `stokestui init` makes one")
        self.config = read_toml(self.file, Config)
        self.refresh()
        self.fingerprints, self._warns = Fingerprints(self.root), True

    @staticmethod
    def folder_of(path: PathLike) -> Path:
        """People name a workspace by its folder or by its file."""
        path = Path(path).expanduser().absolute()
        return path.parent if path.name == WORKSPACE_FILE else path

    @classmethod
    def create(cls, folder: PathLike = ".", example: str | None = None) -> Self:
        """Start an empty workspace, or a copy of an example such as "demo"."""
        from stokestui.workspace import editing

        editing.create(Path(folder).expanduser() / WORKSPACE_FILE, example)
        return cls(folder)

    def quiet(self) -> Self:
        """A twin that gives no `StaleWarning`, for a caller that tells the state in its own way."""
        twin = copy.copy(self)
        twin._warns = False
        return twin

    def add(self, section: str, name: str, /, **settings: Any) -> None:
        """Append an item to workspace.toml, as in `add("results", "me", observation="spot")`."""
        self._edit("add", section, name, settings)

    def change(self, section: str, name: str, /, **settings: Any) -> None:
        """Replace keys of an item. None restores a key's default.

        A dotted key, as in `**{"simulate.seed": 2}`, leaves the rest of its table.
        """
        self._edit("change", section, name, settings)

    def remove(self, section: str, name: str) -> None:
        """Take an item out of workspace.toml. Its outputs stay on disk."""
        needed = [
            n for n, item in self.config.items.items() if any(name == k.name for k in item.needs())
        ]
        if needed and not section.startswith(("line", "instrument")):
            raise InputError(f"{name} is needed by {', '.join(needed)}")
        self._edit("remove", section, name)

    def _edit(self, action: str, section: str, name: str, *settings: dict[str, Any]) -> None:
        from stokestui.workspace import editing  # tomlkit is slow to import

        getattr(editing, action)(self.file, editing.section_named(section), name, *settings)
        self.config = read_toml(self.file, Config)
        self.refresh()

    def refresh(self) -> None:
        """Look for the scans of each series again."""
        self.steps = Steps(self.root, self.config)

    def item(self, name: str) -> Item:
        """Here and wherever a name is taken, NAME/SCAN is one scan of a series."""
        try:
            return self.steps.item(name)
        except KeyError:
            whole = name.partition("/")[0]
            choices = self.steps.each(whole) if whole in self.config.items else self.config.items
            raise InputError(f"{self.file}: has no {name!r}; {suggestion(name, choices)}") from None

    def scans(self, name: str) -> list[str]:
        """The names of those scans of a series that have been made."""
        self.item(name)
        return [scan for scan in self.steps.each(name) if self._is_made(scan)]

    def status(self, *names: str) -> dict[str, Status]:
        """The state of the named items, or of all, with the reasons why any is stale."""
        self.refresh()
        survey = self.survey()
        statuses = {name: survey.status(name) for name in self._chosen(names)}
        self.fingerprints.save()
        return statuses

    def staleness(self, name: str) -> str:
        """Why the item is stale, down to the causes in what it needs. Empty unless it is stale."""
        self.item(name)
        survey = self.survey()
        stale = survey.status(name).state == State.STALE
        chain = with_needs(self.config, self.steps, [name])[::-1] if stale else []
        statuses = [status for status in map(survey.status, chain) if status.state == State.STALE]
        self.fingerprints.save()
        return " ".join(f"{s.name} is stale: {'; '.join(s.reasons)}." for s in statuses)

    def plan(self, *names: str, force: bool = False) -> list[Status]:
        """What `run` would make, in order."""
        self.refresh()
        chosen = self._chosen(names)
        statuses = self.status(*with_needs(self.config, self.steps, chosen)).values()
        return [s for s in statuses if s.state != State.DONE or (force and s.name in chosen)]

    def run(self, *names: str, force: bool = False, **resources: Any) -> list[str]:
        """Make what is missing or stale, of the named items or of all. Returns the names made.

        `force` remakes those items even if they are done, but not what they need. The resources
        are `threads`, `device` and `scheduler`. Scans that fail are raised only at the end.
        """
        checked = Resources.parse(resources, "force")
        forced, made, failures = set(self._chosen(names) if force else ()), [], list[InputError]()
        for name, *_ in self.plan(*names, force=force):
            try:
                made += [name] * self.make(name, name in forced, checked)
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
        if name in self.config.series:
            from stokestui.workspace.series import make_series

            return bool(make_series(self, name, force, resources, progress))
        from stokestui.workspace.making import make_item  # all the science is behind it

        return make_item(self, name, force, resources, progress)

    def watch(self, *names: str, settle: float = 5, **resources: Any) -> Iterator["Event"]:
        """Make new scans once their files have not changed for `settle` seconds, without end.

        Yields the name of each step on a scan, and its error or None.
        """
        from stokestui.workspace.watching import checked_settle, prerequisites, watch

        checked, settle = Resources.parse(resources, "settle"), checked_settle(settle)
        if needed := prerequisites(self, names):
            self.run(*needed, **resources)
        return watch(self, names, settle, checked)

    def output(self, name: str) -> Path:
        """The folder of an item that has been made."""
        return self._handed(name, self._folder(name))

    def observation(self, name: str, folder: Path | None = None) -> "Observation":
        """An observation, or the one that a result is of. `folder` holds simulated spectra."""
        item = self._one(name)
        if isinstance(item, ResultItem) and item.observation:
            return self._handed(name, self.quiet().observation(item.observation))
        if not isinstance(item, ObservationItem):
            raise InputError(f"{name} has no observation")
        settings = item.anchored(self.root).part(ReadSettings)
        described = self.config.instrument_of(item, self.root)
        if item.path:
            settings["instrument"] = described
            files = find_files(item.path, self.root)
        else:  # in the truth's own units, so that S0 and S1 can be compared
            files = [(folder or self._folder(name)) / "spectra.fits"]
            settings["continuum"] = item.continuum or 1
            settings["instrument"] = Described(lines=described.lines)  # the file has its optics
        observation = stokestui.read(files, item.lines, **settings)
        return observation if item.path else self._handed(name, observation)

    def maps(self, name: str) -> "Maps":
        """The maps of a result, or the true atmosphere of a simulated observation."""
        return self._handed(name, stokestui.read_maps(self._folder(name)))

    def table(self, name: str) -> "Table":
        """The rows of a table of synchrotron coefficients."""
        if not isinstance(item := self.item(name), TableItem):
            raise InputError(f"{name} is not in tables")
        files = find_tables(item.path, self.root) if item.path else self._folder(name)
        table = stokestui.synchrotron.read_table(files, item.rho_q)
        return table if item.path else self._handed(name, table)

    def metrics(self, name: str) -> dict[str, Any]:
        """The metrics of a comparison."""
        return self._handed(name, self._json(name, "metrics.json"))

    def fits(self, name: str) -> dict[str, Any]:
        """The fits of a residuals step or of a surrogate's errors, by series."""
        if self.item(name).section not in ("residuals", "surrogates"):
            raise InputError(f"{name} is not in residuals")
        return self._handed(name, self._json(name, "fit.json"))

    def read_json(self, name: str, file: str) -> dict[str, Any]:
        return self._handed(name, self._json(name, file))

    def _json(self, name: str, file: str) -> dict[str, Any]:
        path = self._folder(name) / file
        with suppress(OSError, ValueError, TypeError):
            record = read_record(path.parent)  # damage can leave valid JSON
            if not record or record.outputs.get(file) == self.fingerprints.of(path):
                return dict(json.loads(path.read_bytes()))
        raise InputError(f"{path}: is missing or damaged")

    def sources(self, names: Sequence[str]) -> list[tuple["Observation", "Maps"]]:
        """The spectra and maps of results, and of each scan of those that are series."""
        scans = [scan for name in names for scan in self.steps.each(name)]
        return [(self.observation(scan), self.maps(scan)) for scan in scans]

    def study_sets(self, item: StudyItem) -> tuple[dict[str, Any], dict[str, Any]]:
        train, test = (
            {label: self.sources(names) for label, names in sets.items()}
            for sets in (item.train, item.test)
        )
        return train, test

    def _handed(self, name: str, output: Output) -> Output:
        """The output as it is, with a warning to the caller of a public method if it is stale."""
        if self._warns and (why := self.staleness(name)):
            warnings.warn(f"{why} Run it to bring it up to date.", StaleWarning, stacklevel=3)
        return output

    def _folder(self, name: str) -> Path:
        self._one(name)
        if not self._is_made(name):
            raise InputError(f"{name} has not been made yet; `stokestui run` makes it")
        return self.outputs / name

    def _is_made(self, name: str) -> bool:
        """Perhaps stale, but not what another kind of item left under the same name."""
        folder = self.outputs / name
        if record := read_record(folder):
            return record.recipe.section == self.item(name).section
        return folder.is_dir() and not scans_in(folder)

    def _one(self, name: str) -> Item:
        if name in self.config.series:
            example = next(iter(self.steps.each(name)), f"{name}/SCAN")
            raise InputError(f"{name} is a series; name one of its scans, such as {example}")
        return self.item(name)

    def _chosen(self, names: tuple[str, ...]) -> list[str]:
        for name in names:
            self.item(name)
        return list(names or self.config.items)

    def survey(self) -> Survey:
        return Survey(self.root, self.config, self.steps, self.fingerprints)
