"""What a training set holds, for JSON."""

from typing import Any

import numpy as np

from stokestui.settings.synchrotron import COEFFICIENTS
from stokestui.synchrotron.tables import Table

BINS = 12
SLOWEST = 0.05  # the share of rows that count as slow


def summarise(table: Table) -> dict[str, Any]:
    """Ranges, NaNs and signs, and where `time_ms` is high. ρ_Q has Symphony's sign."""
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


def _counts(values: np.ndarray) -> dict[str, Any]:
    known = values[np.isfinite(values)]
    return {
        "min": float(known.min()) if known.size else None,
        "max": float(known.max()) if known.size else None,
        "nan": len(values) - len(known),
        "negative": int(np.count_nonzero(known < 0)),
        "zero": int(np.count_nonzero(known == 0)),
        "positive": int(np.count_nonzero(known > 0)),
    }


def _times(table: Table) -> dict[str, Any] | None:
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
    overall = {"median": np.median(times), "max": times.max(), "total": times.sum()}
    return {name: float(value) for name, value in overall.items()} | {"by": by_parameter}
