"""A table of synchrotron coefficients: its ranges, and where the time went."""

from collections.abc import Mapping, Sequence

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table

from stokestui.plots.chart import Chart, Series
from stokestui.views.page import Page, stacked
from stokestui.views.text import duration, facts, figure, table
from stokestui.views.view import View
from stokestui.workspace.records import Json

MAX_NOTES = 5


class TableView(View):
    file = "table.json"

    def brief(self) -> Page:
        return [[table_facts(self.content)], [ranges_table(self.content)]]

    def summary(self, short: bool = False) -> RenderableType:
        return table_summary(self.content)

    def pages(self, choice: str) -> dict[str, Page]:
        pages = super().pages(choice)
        if slowest := slowest_table(self.content):
            pages["Time"] = [[slowest], time_charts(self.content)]
        return pages

    def report(self) -> Page:
        return [row for page in self.pages("").values() for row in page]


def table_summary(summary: Json) -> Group:
    parts = table_facts(summary), ranges_table(summary), *filter(None, [slowest_table(summary)])
    return Group(stacked([parts]), "")


def table_facts(summary: Json) -> Table:
    notes, times = summary["notes"], summary["time_ms"]
    more = [f"and {len(notes) - MAX_NOTES} more"] if len(notes) > MAX_NOTES else []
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


def ranges_table(summary: Json) -> Table:
    counts = "negative", "zero", "positive", "nan"
    rows = (
        (name, figure(own["min"]), figure(own["max"]), *(own[count] for count in counts))
        for name, own in (summary["parameters"] | summary["results"]).items()
    )
    return table(("Column", "Lowest", "Highest", "< 0", "0", "> 0", "NaN"), rows)


def slowest_table(summary: Json) -> Table | None:
    by = summary["time_ms"] and summary["time_ms"]["by"]
    rows = [(name, *map(figure, own["slowest"])) for name, own in (by or {}).items()]
    return table(("Most of the slowest 5%", "From", "To"), rows) if rows else None


def time_charts(summary: Json) -> list[RenderableType]:
    charts: list[RenderableType] = []
    for name, own in summary["time_ms"]["by"].items():
        log = summary["parameters"][name]["scale"] == "log"
        series = Series(np.log10(own["at"]) if log else own["at"], own["median"], colour="cyan")
        charts.append(Chart([series], f"log10 {name}" if log else name, "Median time_ms"))
    return charts


def coefficient_table(columns: Mapping[str, Sequence[float | None]]) -> Table:
    rows = [
        (name, "erg/s/cm³/Hz/sr" if name[0] == "j" else "1/cm", *(figure(v, 6) for v in values))
        for name, values in columns.items()
    ]
    points = len(rows[0]) - 2
    headings = ["Value"] if points == 1 else [f"Point {i + 1}" for i in range(points)]
    return table(("Coefficient", "Unit", *headings), rows, left=2)
