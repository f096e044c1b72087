"""A study: the metrics of its models, over folds or images."""

from collections import defaultdict
from functools import cached_property

from rich.console import Group, RenderableType

from stokestui.base.checkpoint import Checkpoint
from stokestui.base.errors import InputError
from stokestui.data.quantities import COMPONENTS, FIELD, shown_unit
from stokestui.plots.chart import Chart, Series
from stokestui.views.page import Page
from stokestui.views.text import Sheet, figure, fixed, table
from stokestui.views.view import View
from stokestui.workspace.records import Json

METRICS = {
    "mae": "MAE",
    "pa": "PA (%)",
    "r2": "R²",
    "ppmcc": "PPMCC",
    "outlier_difference": "Outliers",
}
_DECIMALS = {"pa": 1, "r2": 4, "ppmcc": 4, "outlier_difference": 0}


class StudyView(View):
    @cached_property
    def choices(self) -> list[str]:
        return [*FIELD, *COMPONENTS]

    @cached_property
    def content(self) -> Json:
        if not self.live:
            return self.workspace.read_json(self.name, "study.json")
        from stokestui.evaluation.studies import finished_runs, summarised  # slow to import

        if not (finished := finished_runs(Checkpoint(self.folder))):
            raise InputError("The first model has not been scored yet.")
        return summarised(finished)

    def brief(self) -> Page:
        return [[study_table(self.content, "B")]]

    def summary(self, short: bool = False) -> RenderableType:
        return Group(*(study_table(self.content, q) for q in (["B"] if short else self.choices)))

    def pages(self, choice: str) -> dict[str, Page]:
        by_model = defaultdict(list)
        for run in sorted(self.content["runs"], key=lambda run: run["test"]):
            by_model[run["model"]].append(run["metrics"][choice]["mae"])
        series = [
            Series(range(1, len(errors) + 1), errors, model, "points", model[0], colour)
            for (model, errors), colour in zip(
                by_model.items(), ("green", "red", "cyan", "magenta"), strict=False
            )
        ]
        chart = Chart(
            series, "run, by test set", f"MAE of {choice} ({shown_unit(choice)})", log_y=True
        )
        return self._tables(choice) | {"Runs": [[chart]]}

    def report(self) -> Page:
        return [row for q in self.choices for page in self._tables(q).values() for row in page]

    def _tables(self, choice: str) -> dict[str, Page]:
        pages: dict[str, Page] = {"Means": [[study_table(self.content, choice)]]}
        if any(row["runs"] > 1 for row in self.content["summary"]):
            pages["Deviations"] = [[study_table(self.content, choice, "std")]]
        return pages


def study_table(study: Json, quantity: str, statistic: str = "mean") -> Sheet:
    """One quantity's metrics: their `mean` or their `std` over folds or images."""
    rows = (
        [row["test"], row["train"], row["model"], row["runs"]]
        + [
            fixed(value, _DECIMALS[key])
            if key in _DECIMALS and statistic == "mean"
            else figure(value)
            for key, value in row[statistic][quantity].items()
        ]
        for row in study["summary"]
    )
    headings = [*(METRICS | {"mae": f"MAE ({shown_unit(quantity)})"}).values()]
    result = table(["Test", "Train", "Model", "Runs", *headings], rows, left=3)
    result.title = f"{quantity}: {'means' if statistic == 'mean' else 'standard deviations'}"
    result.title_justify = "left"
    return result
