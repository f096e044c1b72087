"""What workspace.toml may say."""

from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, create_model, field_validator, model_validator

from stokestui.base.errors import InputError, suggestion
from stokestui.base.validation import Model
from stokestui.settings.files import FORMATS, expanded
from stokestui.settings.instruments import Described, Instrument, find_instrument, is_file_name
from stokestui.settings.lines import CATALOGUE, Line, find_lines, line_in_file
from stokestui.workspace.sections import KINDS, RegionItem, ResultItem
from stokestui.workspace.sections.base import Item, Need

FORMAT = 1
MAX_NAME_BYTES = 200
SECTIONS: dict[str, type[Model]] = {kind.section: kind for kind in KINDS} | {
    "instruments": Instrument,
    "lines": Line,
}

_Sections: Any = create_model(
    "Sections",
    __base__=Model,
    **{kind.section: (GenericAlias(dict, (str, kind)), {}) for kind in KINDS},  # type: ignore[call-overload]
)


class Config(_Sections):
    """The whole file. Each section is an attribute, with its entries by name."""

    format: int = FORMAT
    lines: dict[str, Line] = Field(default_factory=dict)
    instruments: dict[str, Instrument] = Field(default_factory=dict)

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
                if fault := self._fault_of(need):
                    raise ValueError(f"{item.section}.{name}.{need.key}: {fault}")
            try:
                # LINES files, and an instrument's file with lines of its own, are only read later.
                lines = [name for name in item.line_names() or () if not line_in_file(name)]
                if lines and not is_file_name(item.instrument_name()):
                    find_lines(lines, CATALOGUE | self.lines)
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
        for name in self.series:  # whose order is refused if it has a cycle
            if isinstance(item := self.items[name], ResultItem) and item.path:
                raise ValueError(f"results.{name}: maps from a `path` cannot belong to a series")
        for name, item in self.items.items():
            if isinstance(item, RegionItem) and item.anchor and name not in self.series:
                raise ValueError(f"regions.{name}.anchor: {item.result} is not a series")
        return self

    @cached_property
    def items(self) -> dict[str, Item]:
        """Every item by name, section by section."""
        return dict(self._entries())

    @cached_property
    def order(self) -> list[str]:
        """Every name, each after all that it needs."""
        needs = {name: [need.name for need in item.needs()] for name, item in self.items.items()}
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            cycle = " needs ".join(reversed(error.args[1]))
            raise ValueError(f"the steps form a cycle: {cycle}") from None

    @cached_property
    def series(self) -> list[str]:
        """The steps that are made scan by scan, in order."""
        found: list[str] = []
        for name in self.order:
            item = self.items[name]
            follows = item.by_scan and any(need.name in found for need in item.needs())
            if follows or getattr(item, "series", None):
                found.append(name)
        return found

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> dict[str, Item]: ...

    def instrument_of(self, item: Item, root: Path) -> Described:
        """The instrument that an item names, if any, with the workspace's lines and folder."""
        name = item.instrument_name()
        if name is None:
            described = Described()
        elif name in self.instruments:
            described = Described(name=name, instrument=self.instruments[name].anchored(root))
        else:
            described = find_instrument(str(root / expanded(name)) if is_file_name(name) else name)
        return described.with_lines(self.lines)

    def _entries(self) -> Iterator[tuple[str, Item]]:
        return (entry for kind in KINDS for entry in getattr(self, kind.section).items())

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

    def _fault_of(self, need: Need) -> str | None:
        target = self.items.get(need.name)
        if target is None:
            choices = (name for section in need.sections for name in getattr(self, section))
            return (
                f"there is no {need.name!r} in {need.sections[0]}; {suggestion(need.name, choices)}"
            )
        if target.section not in need.sections:
            return f"{need.name!r} is in {target.section}, not in {need.sections[0]}"
        fault = target.cannot_meet(need)
        return f"{need.name!r} {fault}" if fault else None
