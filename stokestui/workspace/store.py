"""The side of a workspace that only reads: its items, their states and their outputs."""

import copy
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from stokestui import synchrotron
from stokestui.base.errors import InputError, StaleWarning, suggestion
from stokestui.base.files import PathLike, read_toml
from stokestui.base.finding import WORKSPACE_FILE, find_files, find_tables
from stokestui.settings import ReadSettings
from stokestui.settings.instruments import Described
from stokestui.workspace.fingerprints import Fingerprints
from stokestui.workspace.plan import State, Status, Survey
from stokestui.workspace.records import Json, read_record, scans_in
from stokestui.workspace.scans import Steps
from stokestui.workspace.schema import Config
from stokestui.workspace.sections import ObservationItem, ResultItem, TableItem
from stokestui.workspace.sections.base import Item, Sources

if TYPE_CHECKING:  # these are slow to load, and so are their readers, which the methods import
    from stokestui.data.maps import Maps
    from stokestui.data.observation import Observation

Output = TypeVar("Output")


class Store:
    """What a folder with a workspace.toml holds. `Workspace` also changes and runs it.

    A method that hands over a stale output says why with a `StaleWarning`.
    """

    def __init__(self, folder: PathLike = ".") -> None:
        self.root = self.folder_of(folder)
        self.file, self.outputs = self.root / WORKSPACE_FILE, self.root / "outputs"
        if not self.file.exists():
            raise InputError(f"{self.root}: has no {WORKSPACE_FILE}; `stokestui init` makes one")
        self._load()
        self.fingerprints, self._warns = Fingerprints(self.root), True

    @staticmethod
    def folder_of(path: PathLike) -> Path:
        """A workspace's folder, from the name of that folder or of its file."""
        path = Path(path).expanduser().absolute()
        return path.parent if path.name == WORKSPACE_FILE else path

    def quiet(self) -> Self:
        """A twin that gives no `StaleWarning`, for a caller that tells the state in its own way."""
        twin = copy.copy(self)
        twin._warns = False
        return twin

    def _load(self) -> None:
        self.config = read_toml(self.file, Config)
        self.refresh()

    def refresh(self) -> None:
        """Look for the scans of each series again."""
        self.steps = Steps(self.root, self.config)

    def item(self, name: str) -> Item:
        """An item's settings. Here and in every method, NAME/SCAN is one scan of a series."""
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
        chain = self.steps.with_needs([name])[::-1] if stale else []
        statuses = [status for status in map(survey.status, chain) if status.state == State.STALE]
        self.fingerprints.save()
        return " ".join(f"{s.name} is stale: {'; '.join(s.reasons)}." for s in statuses)

    def plan(self, *names: str, force: bool = False) -> list[Status]:
        """What `run` would make, in order."""
        self.refresh()
        chosen = self._chosen(names)
        statuses = self.status(*self.steps.with_needs(chosen)).values()
        return [s for s in statuses if s.state != State.DONE or (force and s.name in chosen)]

    def output(self, name: str) -> Path:
        """The folder of an item that has been made."""
        return self._handed(name, self._folder(name))

    def observation(self, name: str, folder: Path | None = None) -> "Observation":
        """An observation, or the one that a result is of. `folder` holds simulated spectra."""
        from stokestui.instruments import read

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
        observation = read(files, item.anchored_lines(self.root, described.lines), **settings)
        return observation if item.path else self._handed(name, observation)

    def maps(self, name: str) -> "Maps":
        """The maps of a result, or the true atmosphere of a simulated observation."""
        from stokestui.instruments import read_maps

        return self._handed(name, read_maps(self._folder(name)))

    def table(self, name: str) -> "synchrotron.Table":
        """The rows of a table of synchrotron coefficients."""
        if not isinstance(item := self.item(name), TableItem):
            raise InputError(f"{name} is not in tables")
        files = find_tables(item.path, self.root) if item.path else self._folder(name)
        table = synchrotron.read_table(files, item.rho_q)
        return table if item.path else self._handed(name, table)

    def metrics(self, name: str) -> Json:
        """The metrics of a comparison."""
        return self._handed(name, self.quiet().read_json(name, "metrics.json"))

    def fits(self, name: str) -> Json:
        """The fits of a residuals step or of a surrogate's errors, by series."""
        if self.item(name).section not in ("residuals", "surrogates"):
            raise InputError(f"{name} is not in residuals")
        return self._handed(name, self.quiet().read_json(name, "fit.json"))

    def read_json(self, name: str, file: str) -> Json:
        """One of an item's JSON files."""
        path = self._folder(name) / file
        with suppress(OSError, ValueError, TypeError):
            record = read_record(path.parent)  # damage can leave valid JSON
            if not record or record.outputs.get(file) == self.fingerprints.of(path):
                return self._handed(name, dict(json.loads(path.read_bytes())))
        raise InputError(f"{path}: is missing or damaged")

    def sources(self, names: Sequence[str]) -> Sources:
        """The spectra and maps of results, and of each scan of those that are series."""
        scans = [scan for name in names for scan in self.steps.each(name)]
        return [(self.observation(scan), self.maps(scan)) for scan in scans]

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
        """Whether it has an output, however stale, that no other kind of item left there."""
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
        return Survey(self.steps, self.fingerprints)
