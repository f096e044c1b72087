"""What workspace.toml may say."""

from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from stokestui.errors import InputError, suggestion
from stokestui.lines import CATALOGUE, Line, find_lines
from stokestui.settings import (
    CompareSettings,
    EnsembleSettings,
    InvertSettings,
    ReadSettings,
    ResidualSettings,
    SatelliteSettings,
    SimulateSettings,
    StudySettings,
    TrainSettings,
)
from stokestui.settings.files import FORMATS
from stokestui.settings.instruments import Described, Instrument, find_instrument, is_file_name
from stokestui.settings.kinds import Names
from stokestui.validation import Model

FORMAT = 1
MAX_NAME_BYTES = 200


class Need(NamedTuple):
    """A key that names another item, and the sections that item may be in."""

    key: str
    name: str
    sections: tuple[str, ...]


class Item(Model):
    """One step of a workspace."""

    section: ClassVar[str]
    unit: ClassVar[str] = "pixels"  # of its progress
    # Raise it when the same settings come to give another result, and old outputs go stale.
    algorithm: ClassVar[int] = 1

    def needs(self) -> list[Need]:
        return []

    def paths(self) -> tuple[str, ...]:
        return ()

    def instrument_name(self) -> str | None:
        return None


class ObservationItem(ReadSettings, Item):
    section = "observations"

    path: Names | None = None
    simulate: SimulateSettings | None = None
    lines: Names | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.simulate is None):
            raise ValueError("give either `path` or `simulate`")
        if self.simulate and (self.instrument or self.axes or self.wavelength or self.scan):
            raise ValueError(
                "`instrument`, `axes`, `wavelength` and `scan` are for files; see the keys of"
                " `simulate`"
            )
        return self

    def paths(self) -> tuple[str, ...]:
        return (
            *(self.path or ()),
            *self.files(),
            *(self.simulate.files() if self.simulate else ()),
        )

    def instrument_name(self) -> str | None:
        choice = self.simulate.instrument if self.simulate else self.instrument
        return str(choice) if choice else None


class ResultItem(InvertSettings, Item):
    section = "results"

    observation: str | None = None
    model: str | None = None
    path: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.path is None and self.observation is None:
            raise ValueError("give an `observation` to invert, or the `path` of existing maps")
        if self.path is not None and (
            unused := self.model_fields_set - {"path", "observation", "disambiguate"}
        ):
            defaults = InvertSettings().part(InvertSettings)
            if any(getattr(self, key) != defaults.get(key) for key in unused):
                raise ValueError(f"maps from a `path` take no {' or '.join(sorted(unused))}")
        self.check_model(self.model)
        return self

    def needs(self) -> list[Need]:
        return _named_after_sections(observation=self.observation, model=self.model)

    def paths(self) -> tuple[str, ...]:
        return () if self.path is None else (self.path,)


class ModelItem(TrainSettings, Item):
    section = "models"

    train: Names | None = None
    simulate: EnsembleSettings | None = None
    lines: Names | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.train is None) == (self.simulate is None):
            raise ValueError("give either results to `train` on, or what to `simulate`")
        if self.lines and self.train:
            raise ValueError("`lines` is for `simulate`; results bring their own")
        return self

    def needs(self) -> list[Need]:
        return [Need("train", name, ("results", "observations")) for name in self.train or ()]

    def paths(self) -> tuple[str, ...]:
        return self.simulate.files() if self.simulate else ()

    def instrument_name(self) -> str | None:
        return str(self.simulate.instrument) if self.simulate else None


class ComparisonItem(CompareSettings, Item):
    section = "comparisons"

    result: str
    reference: str

    def needs(self) -> list[Need]:
        keys = {"result": self.result, "reference": self.reference}
        return [Need(key, name, ("results", "observations")) for key, name in keys.items()]


class StudyItem(StudySettings, Item):
    section = "studies"
    unit = ""

    train: dict[str, Names]
    test: dict[str, Names] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_its_sets(self) -> Self:
        self.check_sets(list(self.train), list(self.test))
        return self

    def needs(self) -> list[Need]:
        return [
            Need(f"{key}.{label}", name, ("results", "observations"))
            for key, sets in (("train", self.train), ("test", self.test))
            for label, names in sets.items()
            for name in names
        ]


class ResidualItem(ResidualSettings, Item):
    section = "residuals"
    unit = "series"

    path: Names | None = None
    comparison: str | None = None
    result: str | None = None
    simulate: SatelliteSettings | None = None
    normalise: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.path, self.comparison, self.result, self.simulate].count(None) != 3:
            raise ValueError("give one of `path`, `comparison`, `result` and `simulate`")
        if self.normalise and not self.needs():
            raise ValueError("`normalise` is for a comparison or a result; name an `error` column")
        return self

    def needs(self) -> list[Need]:
        return _named_after_sections(comparison=self.comparison, result=self.result)

    def paths(self) -> tuple[str, ...]:
        return self.path or ()


def _named_after_sections(**keys: str | None) -> list[Need]:
    return [Need(key, name, (f"{key}s",)) for key, name in keys.items() if name is not None]


KINDS: tuple[type[Item], ...] = (
    ObservationItem,
    ResultItem,
    ModelItem,
    ComparisonItem,
    ResidualItem,
    StudyItem,
)
SECTIONS: dict[str, type[Model]] = {kind.section: kind for kind in KINDS} | {
    "instruments": Instrument,
    "lines": Line,
}


class Config(Model):
    format: int = FORMAT
    lines: dict[str, Line] = Field(default_factory=dict)
    instruments: dict[str, Instrument] = Field(default_factory=dict)
    observations: dict[str, ObservationItem] = Field(default_factory=dict)
    results: dict[str, ResultItem] = Field(default_factory=dict)
    models: dict[str, ModelItem] = Field(default_factory=dict)
    comparisons: dict[str, ComparisonItem] = Field(default_factory=dict)
    residuals: dict[str, ResidualItem] = Field(default_factory=dict)
    studies: dict[str, StudyItem] = Field(default_factory=dict)

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this stokestui reads format {FORMAT}, not {version}")
        return version

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        self._check_names()
        for name, item in self.items.items():
            for need in item.needs():
                if fault := self._fault_of(need, item):
                    raise ValueError(f"{item.section}.{name}.{need.key}: {fault}")
            try:
                self.lines_of(item)
            except InputError as error:
                raise ValueError(f"{item.section}.{name}.lines: {error}") from None
            known = (*self.instruments, *FORMATS)
            if (used := item.instrument_name()) and used not in known and not is_file_name(used):
                fault = f"unknown instrument {used!r}; {suggestion(used, known)}"
                raise ValueError(f"{item.section}.{name}.instrument: {fault}")
        for name, instrument in self.instruments.items():
            try:
                Described(name=name, instrument=instrument, lines=self.lines).usual_lines()
            except InputError as error:
                raise ValueError(f"instruments.{name}.lines: {error}") from None
        try:
            self._graph().prepare()
        except CycleError as error:
            cycle = " needs ".join(reversed(error.args[1]))
            raise ValueError(f"the steps form a cycle: {cycle}") from None
        return self

    @cached_property
    def items(self) -> dict[str, Item]:
        """Every item by name, section by section."""
        return dict(self._entries())

    @cached_property
    def order(self) -> list[str]:
        """Every name, each after all that it needs."""
        return list(self._graph().static_order())

    def lines_of(self, item: Item) -> dict[str, Line] | None:
        if isinstance(item, ObservationItem | ModelItem) and item.lines:
            return find_lines(item.lines, CATALOGUE | self.lines)
        return None

    def instrument_of(self, item: Item, root: Path) -> Described | None:
        """The one that an item names, with its files taken from the workspace's folder."""
        name = item.instrument_name()
        if name is None:
            return None
        if name in self.instruments:
            instrument = self.instruments[name].anchored(root)
            return Described(name=name, instrument=instrument, lines=self.lines)
        return find_instrument(str(root / Path(name).expanduser()) if is_file_name(name) else name)

    def _entries(self) -> Iterator[tuple[str, Item]]:
        for kind in KINDS:
            yield from getattr(self, kind.section).items()

    def _graph(self) -> TopologicalSorter[str]:
        return TopologicalSorter(
            {n: [need.name for need in i.needs()] for n, i in self.items.items()}
        )

    def _check_names(self) -> None:
        """A name is a folder under outputs/, also on file systems that ignore case."""
        seen: dict[str, str] = {}
        for name, item in self._entries():
            place = f"{item.section}.{name}"
            if (
                not name.strip()
                or name[0] in ".-"
                or {"/", "\\"} & set(name)
                or not name.isprintable()
            ):
                raise ValueError(
                    f"{item.section}: the name {name!r} cannot be a folder: it must be printable,"
                    " have no slash, and not start with a dot or a dash"
                )
            if len(name.encode()) > MAX_NAME_BYTES:
                raise ValueError(f"{place[:40]}...: a name has at most {MAX_NAME_BYTES} bytes")
            if (other := seen.setdefault(name.casefold(), place)) != place:
                raise ValueError(f"{place}: the name is already taken by {other}")

    def _fault_of(self, need: Need, user: Item) -> str | None:
        target = self.items.get(need.name)
        if target is None:
            choices = (name for section in need.sections for name in getattr(self, section))
            return (
                f"there is no {need.name!r} in {need.sections[0]}; {suggestion(need.name, choices)}"
            )
        if target.section not in need.sections:
            return f"{need.name!r} is in {target.section}, not in {need.sections[0]}"
        if (
            isinstance(target, ObservationItem)
            and need.sections[0] == "results"
            and not target.simulate
        ):
            return (
                f"{need.name!r} is an observation, and only a simulated one has maps; name a result"
            )
        if (
            isinstance(user, ModelItem | ResidualItem | StudyItem)
            and isinstance(target, ResultItem)
            and not target.observation
        ):
            return f"{need.name!r} needs an `observation`, to pair its maps with spectra"
        return None
