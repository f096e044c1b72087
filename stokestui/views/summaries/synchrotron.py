"""Coefficient tables, surrogates and rays, in a few lines."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table

from stokestui.plots.chart import Chart, Series
from stokestui.views.summaries.text import duration, facts, figure, plain, table

if TYPE_CHECKING:
    from stokestui.synchrotron.surrogate.description import Description

Summary = Mapping[str, Any]
MAX_NOTES = 5


def table_summary(summary: Summary) -> Group:
    parts = table_facts(summary), ranges_table(summary), *filter(None, [slowest_table(summary)])
    return Group(*(line for part in parts for line in (part, "")))


def table_facts(summary: Summary) -> Table:
    notes, times = summary["notes"], summary["time_ms"]
    more = [f"and {len(notes) - MAX_NOTES} more"] * (len(notes) > MAX_NOTES)
    rows = [
        ("Electrons", summary["distribution"] or "not stated"),
        ("Rows", f"{summary['rows']:,}, at {summary['pairs']:,} pairs of s and theta"),
        ("rho_Q", f"shown with Symphony's sign; the files have {summary['rho_q']}'s"),
        *(("Skipped", note) for note in [*notes[:MAX_NOTES], *more]),
    ]
    if times:
        each = f"{figure(times['median'])} ms in the median, {figure(times['max'])} ms at most"
        rows.append(("Time", f"{each}, {duration(times['total'] / 1000)} in all"))
    return facts(rows)


def ranges_table(summary: Summary) -> Table:
    counts = "negative", "zero", "positive", "nan"
    rows = (
        (name, figure(own["min"]), figure(own["max"]), *(own[count] for count in counts))
        for name, own in (summary["parameters"] | summary["results"]).items()
    )
    return table(("Column", "Lowest", "Highest", "< 0", "0", "> 0", "NaN"), rows)


def slowest_table(summary: Summary) -> Table | None:
    by = summary["time_ms"] and summary["time_ms"]["by"]
    rows = [(name, *map(figure, own["slowest"])) for name, own in (by or {}).items()]
    return table(("Most of the slowest 5%", "From", "To"), rows) if rows else None


def time_charts(summary: Summary) -> list[RenderableType]:
    charts: list[RenderableType] = []
    for name, own in summary["time_ms"]["by"].items():
        log = summary["parameters"][name]["scale"] == "log"
        series = Series(np.log10(own["at"]) if log else own["at"], own["median"], colour="cyan")
        charts.append(Chart([series], f"{'log10 ' * log}{name}", "Median time_ms"))
    return charts


def surrogate_summary(description: "Description") -> Group:
    return Group(surrogate_facts(description), "", errors_table(description))


def surrogate_facts(description: "Description") -> Table:
    ranges = (
        f"{name} {figure(own.range[0])} to {figure(own.range[1])}"
        for name, own in description.inputs.items()
    )
    rows = f"{description.rows:,} rows, {description.held_out:,} of them held out"
    return facts(
        [
            ("Electrons", description.distribution or "not stated"),
            ("For", ", ".join(ranges)),
            ("Trained on", f"{rows}, for {description.epochs:,} epochs"),
        ]
    )


def errors_table(description: "Description") -> Table:
    rows = []
    for name, unused in description.unused.items():
        output, score = description.outputs.get(name), description.errors.get(name)
        shares = [100 * share for share in score.model_dump().values()] if score else [None] * 4
        mapping = output.mapping if output else "absent"
        rows.append((name, mapping, *(figure(share, 2) for share in shares), unused))
    headings = "Error (%)", "Mapping", "Median", "95%", "99%", "Worst", "Rows unused"
    return table(headings, rows, left=2)


def coefficient_table(columns: Mapping[str, Sequence[float | None]]) -> Table:
    rows = [
        (name, "erg/s/cm³/Hz/sr" if name[0] == "j" else "1/cm", *(figure(v, 6) for v in values))
        for name, values in columns.items()
    ]
    points = len(rows[0]) - 2
    headings = ["Value"] if points == 1 else [f"Point {i + 1}" for i in range(points)]
    return table(("Coefficient", "Unit", *headings), rows, left=2)


def ray_table(found: Summary) -> Group:
    rows = (
        (s, figure(found["exact"][s], 5), figure(found["surrogate"][s], 5), figure(100 * error, 2))
        for s, error in found["error"].items()
    )
    about = f"{found['samples']:,} samples at {found['nu']:.4g} Hz, in erg/s/cm²/Hz/sr"
    return Group(plain(about), table(("Stokes", "Exact", "Surrogate", "Error (% of I)"), rows))
