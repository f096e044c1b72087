"""Named columns, whatever file they are in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.listing import name_suggestion

# What data centres write for "no value". Anything from 1e30 up counts too.
USUAL_FILLS = (
    99999,
    88888,
    -99999,
    99999.9,
    99999.99,
    999999,
    9999.99,
    -9999,
    -9999.9,
    -999,
    -999.9,
)
LEFT_OUT = "left out"  # a column that a source with `left_out` also reads, and is 1 in those pixels
RowReader = Callable[[Mapping[str, type], slice], dict[str, np.ndarray]]


@dataclass(frozen=True)
class ColumnSource:
    """`read` takes all the names that are needed at once, and gives a series or a map for each.

    A number column is float, with NaN for gaps. Times are seconds since 1970, and labels are text.
    """

    name: str
    columns: Sequence[str]
    read: Callable[[Mapping[str, type]], dict[str, np.ndarray]]  # float, str or datetime by name
    usual: Sequence[str] = ()  # the columns to fit if none is named
    time: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    simulated: bool = False
    own_times: Mapping[str, str] = field(default_factory=dict)  # by column, in place of `time`
    # Names that `split` may give, with the column that each stands for beside a fitted one.
    own_splits: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)  # pixels of a map, by reason
    # The columns that are maps, of which `read_rows` reads a span of rows.
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    read_rows: RowReader | None = None
    sampled_share: float = 1  # of all the values, if the columns hold only some

    def time_of(self, column: str) -> str | None:
        return self.own_times.get(column, self.time)

    def matches(self, wanted: str) -> list[str]:
        """The column of that name in any case, or the components of a vector."""
        wanted = self.aliases.get(wanted.upper(), wanted)
        if wanted in self.columns:
            return [wanted]
        folded = wanted.casefold()
        return [
            column
            for column in self.columns
            if folded in (column.casefold(), column.casefold().rpartition("[")[0])
        ]

    def find(self, wanted: str) -> list[str]:
        if not (found := self.matches(wanted)):
            raise InputError(
                f"{self.name}: has no column {wanted!r}; {name_suggestion(wanted, self.columns)}"
            )
        return found


def reader_of(name: str, arrays: Mapping[str, np.ndarray]) -> Callable[..., dict[str, np.ndarray]]:
    """The `read` of a source whose columns are in memory."""

    def read(kinds: Mapping[str, type]) -> dict[str, np.ndarray]:
        for column, kind in kinds.items():
            if kind is not str and arrays[column].dtype.kind not in "fiub":
                raise InputError(f"{name}: the column {column!r} does not hold numbers")
        return {
            c: arrays[c] if kind is str else arrays[c].astype(float) for c, kind in kinds.items()
        }

    return read


def without_fills(values: np.ndarray, fills: Sequence[float]) -> np.ndarray:
    return np.where(np.isin(values, fills) | ~(abs(values) < 1e30), np.nan, values)


def residual_columns(columns: Sequence[str]) -> list[str]:
    """Those named as VirES and others name residuals: F_res, F_res_CHAOS, residual, ..."""
    return [
        c
        for c in columns
        if {"res", "resid", "residual", "residuals"}
        & set(c.lower().split("[")[0].replace(" ", "_").split("_"))
    ]
