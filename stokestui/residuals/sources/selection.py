"""From a table to the samples to fit: columns, differences, ranges and groups."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.parsing import DAY
from stokestui.data.listing import listing
from stokestui.residuals.sources.table import ColumnSource
from stokestui.settings import SeriesSettings

MAX_GROUPS = 24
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
    left_out: int  # pixels of a map that are NaN because they were not selected
    split: SplitColumn | None


def samples_of(table: ColumnSource, settings: SeriesSettings) -> Iterator[ResidualSample]:
    names = [found for wanted in settings.column or table.usual for found in table.find(wanted)]
    if not names:
        raise InputError(f"{table.name}: name a `column`; it has {listing(table.columns)}")
    minus, error = (_partners(table, wanted, names) for wanted in (settings.minus, settings.error))
    own = table.own_splits.get(str(settings.split).lower(), {})
    split = own if own.keys() >= set(names) else _partners(table, settings.split, names)
    for _, alike in groupby(names, table.time_of):
        yield from _samples(table, settings, list(alike), minus, error, split)


def _samples(
    table: ColumnSource,
    settings: SeriesSettings,
    names: list[str],
    minus: dict[str, str],
    error: dict[str, str],
    split: Mapping[str, str],
) -> Iterator[ResidualSample]:
    """Of columns that have the same times."""
    partners = [of[name] for of in (minus, error, split) if of for name in names]
    columns, times = _read(table, settings, [*names, *partners])

    chosen = np.ones(columns[names[0]].shape, bool)
    for pixels in table.left_out.values():
        chosen &= ~pixels
    for key, (low, high) in settings.select.items():
        above, below = columns[key] >= low, columns[key] <= high
        chosen &= above & below if low <= high else above | below  # as in local time 18 to 6
    if not chosen.any():
        raise InputError(f"{table.name}: no row is left by `select`")

    for name in names:
        values, label, unit = columns[name], name, table.units.get(name, "")
        if minus:
            values, label = values - columns[minus[name]], f"{name} - {minus[name]}"
        if error:
            values = values / np.where(columns[error[name]] > 0, columns[error[name]], np.nan)
            label, unit = f"{f'({label})' if minus else label} / {error[name]}", ""
        for group, rows in _groups(columns, settings.group, chosen):
            part, time = _part(values, rows, times, settings.differences, table.name)
            left_out = int((~rows).sum()) if values.ndim == 2 else 0
            by = None
            if split:  # a difference goes with the later of its two rows
                along, _ = _part(columns[split[name]], rows, times, False, table.name)
                title = split[name].removesuffix(f" of {name}")
                by = SplitColumn(along[-len(part) :], title, table.units.get(split[name], ""))
            yield ResidualSample(
                f"{label} ({group})" if group else label, part, time, unit, left_out, by
            )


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
    columns: dict[str, np.ndarray], key: str | None, chosen: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    if key is None:
        yield "", chosen
        return
    labels = columns[key]
    text = labels.dtype.kind == "U"
    found = np.unique(labels[chosen & (labels != "" if text else np.isfinite(labels))])
    if not 0 < len(found) <= MAX_GROUPS:
        raise InputError(
            f"`group`: {key} has {len(found):,} different values, and it takes 1 to {MAX_GROUPS}"
        )
    for label in found:
        yield str(label) if text else f"{label:g}", chosen & (labels == label)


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
