"""From a table to the samples to fit: columns, differences, ranges and groups."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import DAY
from stokestui.data.listing import listing
from stokestui.data.strips import strips_of
from stokestui.residuals.sources import drawing
from stokestui.residuals.sources.table import LEFT_OUT, ColumnSource
from stokestui.settings import SeriesSettings

MAX_GROUPS = 24
READ_PIXELS = 50_000  # of a large map, at a time
Columns = dict[str, np.ndarray]
DERIVED = ("local_time", "daylight")


class SplitColumn(NamedTuple):
    values: np.ndarray  # one for each of a sample's
    name: str
    unit: str


class ResidualSample(NamedTuple):
    name: str
    values: np.ndarray  # a series or a map, with NaN for gaps
    time: np.ndarray | None
    unit: str
    gaps: int  # without the pixels of a map that were not selected
    split: SplitColumn | None
    sampled_share: float  # of all the values
    places: np.ndarray | None = None  # (2, value): the rows and columns of those of a large map


Maker = Callable[[], ResidualSample]


class _Recipe(NamedTuple):
    """A column to fit, and the columns that go with it."""

    name: str
    minus: str | None
    error: str | None
    split: str | None

    def values(self, columns: Columns) -> np.ndarray:
        values = columns[self.name] - columns[self.minus] if self.minus else columns[self.name]
        if self.error:
            return values / np.where(columns[self.error] > 0, columns[self.error], np.nan)
        return values

    def label(self, group: str) -> str:
        label = f"{self.name} - {self.minus}" if self.minus else self.name
        if self.error:
            label = f"{f'({label})' if self.minus else label} / {self.error}"
        return f"{label} ({group})" if group else label

    def unit(self, table: ColumnSource) -> str:
        return "" if self.error else table.units.get(self.name, "")

    def split_column(self, table: ColumnSource, values: np.ndarray) -> SplitColumn | None:
        if not self.split:
            return None
        title = self.split.removesuffix(f" of {self.name}")
        return SplitColumn(values, title, table.units.get(self.split, ""))


def samples_of(table: ColumnSource, settings: SeriesSettings, seed: int = 0) -> Iterator[Maker]:
    """A function for each sample, so that they can be counted, and then held one at a time."""
    names = [found for wanted in settings.column or table.usual for found in table.find(wanted)]
    if not names:
        raise InputError(f"{table.name}: name a `column`; it has {listing(table.columns)}")
    minus, error = (_partners(table, wanted, names) for wanted in (settings.minus, settings.error))
    own = table.own_splits.get(str(settings.split).lower(), {})
    split = own if own.keys() >= set(names) else _partners(table, settings.split, names)
    for _, alike in groupby(names, table.time_of):
        recipes = [
            _Recipe(name, minus.get(name), error.get(name), split.get(name)) for name in alike
        ]
        if all(math.prod(table.shapes.get(r.name, ())) > drawing.MOST_VALUES for r in recipes):
            yield from _drawn_samples(table, settings, recipes, seed)
        else:
            yield from _samples(table, settings, recipes)


def _samples(
    table: ColumnSource, settings: SeriesSettings, recipes: list[_Recipe]
) -> Iterator[Maker]:
    """Of columns that have the same times."""
    columns, times = _read(table, settings, _columns_of(recipes))
    chosen = _chosen(columns, settings)
    groups = _groups(table, settings, iter([(columns, chosen)]))

    def sample(recipe: _Recipe, group: str) -> ResidualSample:
        rows = chosen & (columns[settings.group] == groups[group]) if settings.group else chosen
        part, time = _part(recipe.values(columns), rows, times, settings.differences, table.name)
        gaps = int((~np.isfinite(part[rows] if part.ndim == 2 else part)).sum())
        by = None
        if recipe.split:  # a difference goes with the later of its two rows
            along, _ = _part(columns[recipe.split], rows, times, False, table.name)
            by = recipe.split_column(table, along[-len(part) :])
        name, unit = recipe.label(group), recipe.unit(table)
        return ResidualSample(name, part, time, unit, gaps, by, table.sampled_share)

    return (partial(sample, *pair) for pair in product(recipes, groups))


def _drawn_samples(
    table: ColumnSource, settings: SeriesSettings, recipes: list[_Recipe], seed: int
) -> Iterator[Maker]:
    """Of large maps, which are read in strips, and once more for each sample."""
    (height, width), read_rows = table.shapes[recipes[0].name], table.read_rows
    assert read_rows

    def strip(span: slice, wanted: list[_Recipe]) -> tuple[Columns, np.ndarray]:
        rows = replace(table, read=lambda kinds: read_rows(kinds, span))
        columns, _ = _read(rows, settings, _columns_of(wanted))
        return columns, _chosen(columns, settings)

    spans = list(strips_of(range(height), width, READ_PIXELS))
    groups = _groups(table, settings, (strip(span, recipes) for span in spans))

    def sample(recipe: _Recipe, group: str) -> ResidualSample:
        draw, selected = drawing.Draw(seed), 0
        for span in spans:
            columns, chosen = strip(span, [recipe])
            rows = chosen & (columns[settings.group] == groups[group]) if settings.group else chosen
            part, _ = _part(recipe.values(columns), rows, None, settings.differences, table.name)
            draw.add(span.start, part, columns[recipe.split] if recipe.split else None)
            selected += int(rows.sum())
        values, places, by = draw.drawn()
        return ResidualSample(
            recipe.label(group),
            values,
            None,
            recipe.unit(table),
            selected - draw.offered,
            recipe.split_column(table, by),
            len(values) / draw.offered if draw.offered else 1,
            places,
        )

    return (partial(sample, *pair) for pair in product(recipes, groups))


def _columns_of(recipes: list[_Recipe]) -> list[str]:
    return [name for recipe in recipes for name in recipe if name is not None]


def _chosen(columns: Columns, settings: SeriesSettings) -> np.ndarray:
    chosen = np.ones(next(iter(columns.values())).shape, bool)
    if LEFT_OUT in columns:
        chosen &= columns[LEFT_OUT] == 0
    for key, (low, high) in settings.select.items():
        above, below = columns[key] >= low, columns[key] <= high
        chosen &= above & below if low <= high else above | below  # as in local time 18 to 6
    return chosen


def _partners(table: ColumnSource, wanted: str | None, names: list[str]) -> dict[str, str]:
    """One column for all the names, or a vector's components for as many."""
    if wanted is None:
        return {}
    found = table.find(wanted)
    if len(found) not in (1, len(names)):
        raise InputError(
            f"{table.name}: {wanted} has {len(found)} components, for {len(names)} columns"
        )
    return dict(zip(names, found * len(names), strict=False))


def _read(
    table: ColumnSource, settings: SeriesSettings, numbers: list[str]
) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """All the columns that the settings use, under the names that they use, and their times."""

    def one(wanted: str) -> str:
        return _partners(table, wanted, [""])[""]

    keys = [key for key in (*settings.select, settings.group) if key is not None]
    derived = [key for key in keys if key in DERIVED and not table.matches(key)]
    names = {key: one(key) for key in keys if key not in derived}
    time = one(settings.time) if settings.time else table.time_of(numbers[0])
    longitude = next(
        (c for name in ("longitude", "lon", "long") for c in table.matches(name)), None
    )
    if derived and not (time and longitude):
        raise InputError(f"{table.name}: {derived[0]} needs columns of time and longitude")

    kinds: dict[str, type] = dict.fromkeys(names.values(), str)
    numbers = [*numbers, *(names[key] for key in settings.select if key not in derived)]
    kinds |= dict.fromkeys([*numbers, *([longitude] if derived and longitude else [])], float)
    _check_same_times(table, [numbers[0], *kinds])
    if table.left_out:
        kinds[LEFT_OUT] = float
    arrays = table.read(kinds | ({time: datetime} if time else {}))
    if len(shapes := {array.shape for array in arrays.values()}) > 1:
        raise InputError(f"{table.name}: {', '.join(arrays)} differ in size: {shapes}")
    if derived and time and longitude:
        if not np.nansum(arrays[time] % DAY):
            raise InputError(f"{table.name}: {derived[0]} needs the time of day; see `time`")
        hours = (arrays[time] / 3600 + arrays[longitude] / 15) % 24
        daylight = np.select([abs(hours - 12) < 6, np.isfinite(hours)], ["day", "night"], "")
        arrays = {"local_time": hours, "daylight": daylight} | arrays
    return arrays | {key: arrays[name] for key, name in names.items()}, arrays[
        time
    ] if time else None


def _check_same_times(table: ColumnSource, columns: list[str]) -> None:
    """Columns are paired row by row."""
    owners = {time: column for column in columns[::-1] if (time := table.time_of(column))}
    if len(owners) < 2:
        return
    times = table.read(dict.fromkeys(owners, datetime))
    for one, other in pairwise(owners):
        if not np.array_equal(times[one], times[other], equal_nan=True):
            raise InputError(
                f"{table.name}: {owners[other]} and {owners[one]} cannot be paired, because they"
                f" were measured at different times: {other} and {one}"
            )


def _groups(
    table: ColumnSource, settings: SeriesSettings, parts: Iterator[tuple[Columns, np.ndarray]]
) -> dict[str, object]:
    """The value of each group by its title, from parts of a table and their chosen rows."""
    key, found, is_empty = settings.group, set(), True
    for columns, chosen in parts:
        is_empty &= not chosen.any()
        if key is None and not is_empty:
            return {"": None}
        if key is not None:
            labels = columns[key][chosen]
            known = labels != "" if labels.dtype.kind == "U" else np.isfinite(labels)
            found.update(np.unique(labels[known]).tolist())
        if len(found) > MAX_GROUPS:
            break
    if is_empty:
        raise InputError(f"{table.name}: no row is left by `select`")
    if not 0 < len(found) <= MAX_GROUPS:
        count = f"at least {len(found):,}" if next(parts, None) else f"{len(found):,}"
        raise InputError(
            f"`group`: {key} has {count} different values, and it takes 1 to {MAX_GROUPS}"
        )
    return {label if isinstance(label, str) else f"{label:g}": label for label in sorted(found)}


def _part(
    values: np.ndarray, rows: np.ndarray, time: np.ndarray | None, differences: bool, owner: str
) -> tuple[np.ndarray, np.ndarray | None]:
    """The chosen rows in order of time, or their differences. A map keeps its shape."""
    if values.ndim == 2:
        values = np.where(rows, values, np.nan)
        return np.diff(values, prepend=np.nan) if differences else values, None
    index = np.flatnonzero(rows)
    if time is not None:
        index = index[np.argsort(time[index], kind="stable")]
    if not differences or len(index) < 2:
        return values[index], None if time is None else time[index]
    moments = index if time is None else time[index]
    steps = np.diff(moments)
    repeats = moments[1:][steps == 0]
    # A day's file may end with the next one's first sample, and a clock that knows no leap
    # seconds tells one second twice. Only the differences around those are in doubt.
    if len(repeats) > len(steps) / 10 or np.any((repeats + 1) % DAY >= 2):
        raise InputError(
            f"{owner}: times repeat, so first differences are ambiguous; `group` by the spacecraft"
            " or station, or give a finer `time`"
        )
    # A difference across a break in the record is not one of the series.
    repeated = np.isin(moments, repeats)
    unbroken = (steps <= 1.5 * np.nanmedian(steps)) & ~repeated[1:] & ~repeated[:-1]
    change = np.where(unbroken, np.diff(values[index]), np.nan)
    return change, None if time is None else time[index[1:]]
