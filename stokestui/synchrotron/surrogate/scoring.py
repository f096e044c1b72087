"""A surrogate's relative errors on the rows of a table."""

from collections.abc import Mapping

import numpy as np

from stokestui.base.errors import InputError
from stokestui.settings.synchrotron import COEFFICIENTS
from stokestui.synchrotron.surrogate.approximator import Approximator
from stokestui.synchrotron.surrogate.description import Score
from stokestui.synchrotron.surrogate.mappings import unbounded
from stokestui.synchrotron.tables.table import Table

MOST_ROWS = 10_000  # of a table that a surrogate is tested on
Errors = dict[str, np.ndarray]  # surrogate over table, less 1, for each coefficient that has values


def errors_on(surrogate: Approximator, table: Table, rows: np.ndarray) -> Errors:
    found = surrogate.unit_coefficients({n: values[rows] for n, values in table.parameters.items()})
    usable = np.isfinite(unbounded(table.coefficients[rows], table.parameters["theta"][rows]))
    with np.errstate(all="ignore"):
        errors = np.where(usable, (found / table.coefficients[rows]).T - 1, np.nan)
    named = zip(COEFFICIENTS, errors, strict=True)
    return {name: own[np.isfinite(own)] for name, own in named if np.isfinite(own).any()}


def errors_within_range(surrogate: Approximator, table: Table) -> Errors:
    """On a sample of the rows that lie within the surrogate's ranges."""
    inputs, inside = surrogate.description.inputs, np.ones(len(table), bool)
    if set(inputs) != set(table.parameters):
        raise InputError(
            f"the surrogate takes {', '.join(inputs)}, and the table has"
            f" {', '.join(table.parameters)}"
        )
    for name, values in table.parameters.items():
        inside &= (inputs[name].range[0] <= values) & (values <= inputs[name].range[1])
    if not inside.any():
        raise InputError("no row of the table lies within the surrogate's ranges")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(inside))[:MOST_ROWS]
    return errors_on(surrogate, table, rows)


def scores_of(errors: Mapping[str, np.ndarray]) -> dict[str, Score]:
    scores = {}
    for name, own in errors.items():
        median, p95, p99, worst = np.quantile(abs(own), [0.5, 0.95, 0.99, 1]).tolist()
        scores[name] = Score(median=median, p95=p95, p99=p99, worst=worst)
    return scores
