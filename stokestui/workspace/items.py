"""The keys of each kind of step, and what it needs and reads."""

from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from stokestui.base.finding import companions, find_files, find_tables
from stokestui.base.validation import Model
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
from stokestui.settings.kinds import Names
from stokestui.settings.synchrotron import Convention, SurrogateSettings, TableSettings


class Need(NamedTuple):
    """A key that names another item, and the sections that item may be in."""

    key: str
    name: str
    sections: tuple[str, ...]


class Item(Model):
    """One step of a workspace."""

    section: ClassVar[str]
    unit: ClassVar[str] = "pixels"  # of its progress
    by_scan: ClassVar[bool] = True  # on a series, or else it takes all scans together
    # Raise it when the same settings come to give another result, and old outputs go stale.
    algorithm: ClassVar[int] = 1

    def needs(self) -> list[Need]:
        return []

    def paths(self) -> tuple[str, ...]:
        return ()

    def inputs(self, root: Path) -> list[Path]:
        """The files that it reads."""
        files = find_files(self.paths(), root) if self.paths() else []
        return [*files, *companions(files)]

    def instrument_name(self) -> str | None:
        return None

    def line_names(self) -> tuple[str, ...] | None:
        """None leaves them to the file or the instrument."""
        return None


class ObservationItem(ReadSettings, Item):
    section = "observations"
    algorithm = 2

    path: Names | None = None
    series: Annotated[str, Field(min_length=1)] | None = None
    simulate: SimulateSettings | None = None
    lines: Names | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.path, self.series, self.simulate].count(None) != 2:
            raise ValueError("give one of `path`, `series` and `simulate`")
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

    def line_names(self) -> tuple[str, ...] | None:
        return self.lines


class ResultItem(InvertSettings, Item):
    section = "results"
    algorithm = 2

    observation: str | None = None
    model: str | None = None
    path: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.path is None and self.observation is None:
            raise ValueError("give an `observation` to invert, or the `path` of existing maps")
        if self.path is not None and (
            unused := self.model_fields_set - {"path", "observation", "disambiguate", "trust_frame"}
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
    algorithm = 2
    by_scan = False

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

    def line_names(self) -> tuple[str, ...] | None:
        return self.lines


class ComparisonItem(CompareSettings, Item):
    section = "comparisons"
    algorithm = 2

    result: str
    reference: str

    def needs(self) -> list[Need]:
        keys = {"result": self.result, "reference": self.reference}
        return [Need(key, name, ("results", "observations")) for key, name in keys.items()]


class StudyItem(StudySettings, Item):
    section = "studies"
    algorithm = 2
    by_scan = False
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
    algorithm = 2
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


class TableItem(TableSettings, Item):
    section = "tables"
    unit = "rows"

    path: Names | None = None
    rho_q: Convention | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.path and self.part(TableSettings) != TableSettings().part(TableSettings):
            raise ValueError("tables from a `path` are not computed, and take only `rho_q`")
        if self.rho_q and not self.path:
            raise ValueError("`rho_q` is the sign that the files of a `path` have")
        return self

    def inputs(self, root: Path) -> list[Path]:
        files = find_tables(self.path, root) if self.path else []
        return [
            *files,
            *(filter(Path.is_file, [files[0].with_name("table.toml")]) if files else ()),
        ]


class SurrogateItem(SurrogateSettings, Item):
    section = "surrogates"
    unit = "rows"

    table: str

    def needs(self) -> list[Need]:
        return _named_after_sections(table=self.table)


def _named_after_sections(**keys: str | None) -> list[Need]:
    return [Need(key, name, (f"{key}s",)) for key, name in keys.items() if name is not None]
