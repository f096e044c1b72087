"""A workspace as a Python object."""

import json
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import stokestui
from stokestui.errors import InputError, suggestion
from stokestui.files import PathLike, find_files, read_toml, write_toml
from stokestui.parallel import Progress, silent
from stokestui.settings import ReadSettings
from stokestui.workspace.fingerprints import Fingerprints
from stokestui.workspace.plan import State, Status, Survey, with_needs
from stokestui.workspace.records import RECORD, Record
from stokestui.workspace.schema import Config, Item, ObservationItem, ResultItem
from stokestui.workspace.staging import Stage

if TYPE_CHECKING:
    from stokestui.maps import Maps
    from stokestui.observation import Observation

FILE = "workspace.toml"


class Outcome(NamedTuple):
    name: str
    state: Literal["made", "up to date", "failed", "skipped"]
    seconds: float = 0
    error: Exception | None = None


class Workspace:
    """A folder with a workspace.toml."""

    def __init__(self, folder: PathLike = ".") -> None:
        path = Path(folder).expanduser().absolute()
        self.root = path.parent if path.name == FILE else path
        self.file, self.outputs = self.root / FILE, self.root / "outputs"
        if not self.file.exists():
            raise InputError(f"{self.root}: has no {FILE}; `stokestui init` makes one")
        self.config = read_toml(self.file, Config)
        self._fingerprints = Fingerprints(self.root)

    @classmethod
    def create(cls, folder: PathLike = ".", example: str | None = None) -> Self:
        """Start an empty workspace, or a copy of an example such as "demo"."""
        from stokestui.workspace import editing

        editing.create(Path(folder).expanduser() / FILE, example)
        return cls(folder)

    def add(self, section: str, name: str, /, **settings: Any) -> None:
        """Append an item to workspace.toml, as in `add("results", "me", observation="spot")`."""
        from stokestui.workspace import editing

        editing.add(self.file, section, name, settings)
        self.config = read_toml(self.file, Config)

    def item(self, name: str) -> Item:
        if name not in self.config.items:
            raise InputError(f"{self.file}: has no {name!r}; {suggestion(name, self.config.items)}")
        return self.config.items[name]

    def status(self, *names: str) -> dict[str, Status]:
        """The state of the named items, or of all, with the reasons why any is stale."""
        survey = self._survey()
        statuses = {name: survey.status(name) for name in self._chosen(names)}
        self._fingerprints.save()
        return statuses

    def plan(self, *names: str, force: bool = False) -> list[Status]:
        """What `run` would make, in order."""
        chosen = self._chosen(names)
        forced = set(chosen if force else ())
        statuses = self.status(*with_needs(self.config, chosen)).values()
        return [
            status for status in statuses if status.state != State.DONE or status.name in forced
        ]

    def run(self, *names: str, force: bool = False, threads: int | None = None) -> list[str]:
        """Make what is missing or stale, of the named items or of all. Returns the names made.

        `force` remakes those items even if they are done, but not what they need.
        """
        made = []
        for outcome in self.outcomes(*names, force=force, threads=threads):
            if outcome.error:
                raise outcome.error
            made += [outcome.name] * (outcome.state == "made")
        return made

    def outcomes(
        self,
        *names: str,
        force: bool = False,
        threads: int | None = None,
        watch: Callable[[str], AbstractContextManager[Progress]] = lambda _: nullcontext(silent),
    ) -> Iterator[Outcome]:
        """`run`, one step for each value taken. Past a failure, it skips what depends on that."""
        forced, lost = set(self._chosen(names) if force else ()), set()
        for name, *_ in self.plan(*names, force=force):
            if any(need.name in lost for need in self.item(name).needs()):
                outcome = Outcome(name, "skipped")
            else:
                try:
                    with watch(name) as progress:
                        record = self._make(name, name in forced, threads, progress)
                    outcome = (
                        Outcome(name, "made", record.seconds)
                        if record
                        else Outcome(name, "up to date")
                    )
                except Exception as error:
                    outcome = Outcome(name, "failed", error=error)
            if outcome.state in ("failed", "skipped"):
                lost.add(name)
            yield outcome

    def output(self, name: str) -> Path:
        """The folder of an item that has been made."""
        self.item(name)
        if not (self.outputs / name).is_dir():
            raise InputError(f"{name} has not been made yet; `stokestui run` makes it")
        return self.outputs / name

    def observation(self, name: str, folder: Path | None = None) -> "Observation":
        """An observation, or the one that a result is of. `folder` holds simulated spectra."""
        item = self.item(name)
        if isinstance(item, ResultItem) and item.observation:
            return self.observation(item.observation)
        if not isinstance(item, ObservationItem):
            raise InputError(f"{name} has no observation")
        settings = item.part(ReadSettings)
        if item.path:
            files = find_files(item.path, self.root)
        else:  # in the truth's own units, so that S0 and S1 can be compared
            files = [(folder or self.output(name)) / "spectra.fits"]
            settings["continuum"] = item.continuum or 1
        return stokestui.read(files, self.config.lines_of(item), **settings)

    def maps(self, name: str) -> "Maps":
        """The maps of a result, or the true atmosphere of a simulated observation."""
        return stokestui.read_maps(self.output(name))

    def metrics(self, name: str) -> dict[str, Any]:
        """The metrics of a comparison."""
        return self.read_json(name, "metrics.json")

    def fits(self, name: str) -> dict[str, Any]:
        """The fits of a residuals step, by series."""
        if self.item(name).section != "residuals":
            raise InputError(f"{name} is not in residuals")
        return self.read_json(name, "fit.json")

    def read_json(self, name: str, file: str) -> dict[str, Any]:
        path = self.output(name) / file
        try:
            return dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(f"{path}: is missing or damaged") from None

    def _chosen(self, names: tuple[str, ...]) -> list[str]:
        for name in names:
            self.item(name)
        return list(names or self.config.items)

    def _survey(self) -> Survey:
        return Survey(self.root, self.config, self._fingerprints)

    def _make(
        self, name: str, force: bool, threads: int | None, progress: Progress
    ) -> Record | None:
        from stokestui.workspace.steps import Task, make

        stage = Stage(self.outputs, name)
        with stage.claimed():
            survey = self._survey()  # anew: another run may have made it while this one waited
            if survey.status(name).state == State.DONE and not force:
                return None
            recipe, started = survey.recipe(name), datetime.now(UTC)
            for source in recipe.inputs:
                if (self.root / source).resolve().is_relative_to(stage.published.resolve()):
                    raise InputError(
                        f"{source}: is an input, inside the folder that {name} replaces"
                    )
            simulated = make(self.item(name), Task(self, name, stage.new, threads, progress))
            after = self._survey()
            if after.recipe(name) != recipe or any(after.status(n).reasons for n in recipe.needs):
                raise InputError(
                    f"an input of {name} changed while it was being made; run it again"
                )
            files = sorted(stage.new.iterdir())
            record = Record(
                program=f"stokestui {stokestui.__version__}",
                host=socket.gethostname(),
                started=started,
                finished=datetime.now(UTC),
                simulated=simulated,
                recipe=recipe,
                outputs={file.name: self._fingerprints.of(file) for file in files},
            )
            write_toml(stage.new / RECORD, record)
            stage.publish()
            for file in files:
                self._fingerprints.moved(file, stage.published / file.name)
            self._fingerprints.save()
        return record
