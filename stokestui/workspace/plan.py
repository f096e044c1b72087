"""Which outputs are up to date, and why the others are not."""

import json
from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from stokestui.base.errors import InputError
from stokestui.base.validation import Keys
from stokestui.settings.files import expanded
from stokestui.settings.instruments import Described, is_file_name
from stokestui.settings.lines import CATALOGUE, Line
from stokestui.workspace.fingerprints import Fingerprints
from stokestui.workspace.records import RECORD, Recipe, Record, read_record, scans_in
from stokestui.workspace.relevance import changed_lines
from stokestui.workspace.scans import Steps
from stokestui.workspace.sections import Item, ObservationItem

MAX_NAMED = 3  # files named in one reason


class State(StrEnum):
    DONE = "done"
    STALE = "stale"
    MISSING = "missing"


class Status(NamedTuple):
    name: str
    section: str
    state: State
    reasons: list[str]
    record: Record | None


class Survey:
    """One look at a workspace. Make a new one after anything has changed."""

    def __init__(self, steps: Steps, fingerprints: Fingerprints) -> None:
        self._root, self._config, self._steps = steps.root, steps.config, steps
        self._fingerprints, self._seen = fingerprints, dict[str, Status]()

    def status(self, name: str) -> Status:
        if name not in self._seen:
            found = (self._together if name in self._config.series else self._examine)(name)
            self._seen[name] = Status(name, self._steps.item(name).section, *found)
        return self._seen[name]

    def _together(self, name: str) -> tuple[State, list[str], Record | None]:
        """A series has no record on disk. This one stands for those of its scans."""
        try:
            scans = list(map(self.status, self._steps.each(name)))
        except InputError as error:
            return State.STALE, [str(error)], None
        records = {scan.name: scan.record for scan in scans if scan.record}
        if not records:
            return State.MISSING, [] if scans else ["nothing matches its series"], None
        lacking = [scan for scan in scans if scan.state != State.DONE]
        reasons = [
            f"{scan.name.partition('/')[2]}: {'; '.join(scan.reasons) or 'it has not been made'}"
            for scan in lacking[:MAX_NAMED]
        ]
        if len(lacking) > MAX_NAMED:
            reasons.append(f"and {len(lacking) - MAX_NAMED} more scans")
        last = max(records.values(), key=lambda record: record.finished)
        spent = sum((record.finished - record.started for record in records.values()), timedelta())
        combined: Keys = {
            "started": last.finished - spent,
            "recipe": next(iter(records.values())).recipe,
            "outputs": {scan: record.identity for scan, record in records.items()},
        }
        whole = Record.model_construct(**last.part(Record) | combined)
        return State.STALE if lacking else State.DONE, reasons, whole

    def recipe(self, name: str) -> Recipe:
        """What the item would be made from now."""
        item = self._steps.item(name)
        records = {need.name: self.status(need.name).record for need in item.needs()}
        own = self._config.instruments.get(item.instrument_name() or "")
        described = self._config.instrument_of(item, self._root)
        return Recipe(
            section=item.section,
            algorithm=item.algorithm,
            settings=_settings(item),
            lines=_lines(item, described),
            instrument=own.model_dump(mode="json", exclude_defaults=True) if own else None,
            inputs=self._inputs(item, described),
            needs={need: record.identity if record else "" for need, record in records.items()},
        )

    def _inputs(self, item: Item, described: Described) -> dict[str, str]:
        paths = list(described.instrument.files())
        if is_file_name(name := item.instrument_name()) and name not in self._config.instruments:
            paths.append(str(name))
        files = [*item.inputs(self._root), *(self._root / expanded(path) for path in paths)]
        return {self._fingerprints.key(file): self._fingerprints.of(file) for file in files}

    def _examine(self, name: str) -> tuple[State, list[str], Record | None]:
        folder = self._root / "outputs" / name
        if not folder.exists():
            return State.MISSING, [], None
        if not (record := read_record(folder)):
            if scans_in(folder):
                return State.MISSING, ["its folder holds the scans of a series"], None
            return State.STALE, [f"{RECORD} is missing or damaged"], None
        if record.recipe.section != self._steps.item(name).section:
            return State.MISSING, [f"it was made as one of the {record.recipe.section}"], None
        reasons = [*self._changes(name, record.recipe), *self._damage(folder, record)]
        return State.STALE if reasons else State.DONE, reasons, record

    def _changes(self, name: str, old: Recipe) -> Iterator[str]:
        item = self._steps.item(name)
        if old.algorithm != item.algorithm:
            yield "this version of stokestui computes it differently"
        yield from _setting_changes(item, old.settings)
        try:
            new = self.recipe(name)
        except InputError as error:
            yield str(error)
            return
        for line in changed_lines(old.lines, new.lines, self._root / "outputs" / name):
            yield f"the line {line} changed"
        if old.instrument != new.instrument:
            yield f"the instrument {item.instrument_name()} changed"
        yield from _input_changes(old.inputs, new.inputs)
        for need, identity in new.needs.items():
            if (state := self.status(need).state) != State.DONE:
                yield f"{need} is {state}"
            elif old.needs.get(need, identity) != identity:
                yield f"{need} has changed"

    def _damage(self, folder: Path, record: Record) -> Iterator[str]:
        for file, digest in record.outputs.items():
            if not (folder / file).is_file():
                yield f"{file} is missing"
            elif self._fingerprints.of(folder / file) != digest:
                yield f"{file} was altered"


def _flattened(settings: Keys, prefix: str = "") -> Keys:
    """Nested tables as dotted keys."""
    flat: Keys = {}
    for key, value in settings.items():
        flat |= (
            _flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat


def _lines(item: Item, described: Described) -> dict[str, Line]:
    """The lines that an item may use: which it does is known only from its spectra."""
    if not (described.name or isinstance(item, ObservationItem)):
        return {}
    named = {name: CATALOGUE[name] for name in item.line_names() or () if name in CATALOGUE}
    return named | described.lines


def _settings(item: Item) -> Keys:
    return item.model_dump(mode="json", exclude_none=True)


def _setting_changes(item: Item, recorded: Keys) -> Iterator[str]:
    if recorded == _settings(item):
        return
    try:  # parsed again, so that a key added by a later version has its default on both sides
        old, new = _flattened(_settings(item.parse(recorded))), _flattened(_settings(item))
    except InputError:
        yield "its recorded settings are no longer valid"
        return
    for key in old | new:
        if old.get(key) != new.get(key):
            before, after = (
                json.dumps(side[key], ensure_ascii=False) if key in side else "unset"
                for side in (old, new)
            )
            yield f"{key} changed from {before} to {after}"


def _input_changes(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    changes = {
        "changed": [file for file in new if file in old and old[file] != new[file]],
        "added": [file for file in new if file not in old],
        "removed": [file for file in old if file not in new],
    }
    for verb, files in changes.items():
        if files:
            more = f" and {len(files) - MAX_NAMED} more" if len(files) > MAX_NAMED else ""
            yield f"input {verb}: {', '.join(files[:MAX_NAMED])}{more}"
