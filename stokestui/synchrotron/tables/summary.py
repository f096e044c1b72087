"""What a training set holds, for JSON."""

from typing import Any, TypedDict

import numpy as np

from stokestui.settings.synchrotron import COEFFICIENTS
from stokestui.synchrotron.tables.table import Table

BINS = 12
SLOWEST = 0.05  # the share of rows that count as slow
Counts = dict[str, str | float | None]  # of a column: its range, and its NaNs and signs
Times = dict[str, Any]  # in ms: the median, max and total, and the medians `by` each parameter


class TableSummary(TypedDict):
    """The content of table.json."""

    rows: int
    pairs: int  # of s and θ
    distribution: str | None
    rho_q: str
    notes: list[str]
    parameters: dict[str, Counts]
    results: dict[str, Counts]
    time_ms: Times | None


def summarise(table: Table) -> TableSummary:
    """A table's ranges, NaNs and signs, and where `time_ms` is high. ρ_Q has Symphony's sign."""
    results = dict(zip(COEFFICIENTS, table.coefficients.T, strict=True))
    s, theta = table.parameters["s"], table.parameters["theta"]
    return {
        "rows": len(table),
        "pairs": len(np.unique(s + 1j * theta)),
        "distribution": table.origin.distribution,
        "rho_q": table.origin.rho_q,
        "notes": list(table.notes),
        "parameters": {
            name: {"scale": table.scales[name], **_counts(values)}
            for name, values in table.parameters.items()
        },
        "results": {name: _counts(values) for name, values in results.items()},
        "time_ms": _times(table),
    }


def _counts(values: np.ndarray) -> Counts:
    known = values[np.isfinite(values)]
    return {
        "min": float(known.min()) if known.size else None,
        "max": float(known.max()) if known.size else None,
        "nan": len(values) - len(known),
        "negative": int(np.count_nonzero(known < 0)),
        "zero": int(np.count_nonzero(known == 0)),
        "positive": int(np.count_nonzero(known > 0)),
    }


def _times(table: Table) -> Times | None:
    times = table.meta.get("time_ms", np.array(np.nan))
    timed = np.isfinite(times + sum(table.parameters.values()))
    if not timed.any():
        return None
    times, by_parameter = times[timed], {}
    slow = times >= np.quantile(times, 1 - SLOWEST)
    for name, all_values in table.parameters.items():
        values = all_values[timed]
        bins = np.array_split(np.argsort(values), min(BINS, len(values)))
        by_parameter[name] = {
            "slowest": np.quantile(values[slow], [0.1, 0.9]).tolist(),
            "at": [float(np.median(values[rows])) for rows in bins],
            "median": [float(np.median(times[rows])) for rows in bins],
        }
    return {
        "median": float(np.median(times)),
        "max": float(times.max()),
        "total": float(times.sum()),
        "by": by_parameter,
    }
