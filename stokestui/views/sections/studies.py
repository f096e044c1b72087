"""A study: the metrics of its models, over folds or images."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from rich.console import RenderableType

from stokestui.base.checkpoint import Checkpoint
from stokestui.base.errors import InputError
from stokestui.data.quantities import COMPONENTS, FIELD, shown_unit
from stokestui.plots.chart import Chart, Series
from stokestui.plots.matrix import Matrix
from stokestui.views.page import Page, stacked
from stokestui.views.sections.models import epochs_text
from stokestui.views.text import Sheet, figure, fixed, plain, table
from stokestui.views.view import View
from stokestui.workspace.records import Json

METRICS = {
    "mae": "MAE",
    "pa": "PA (%)",
    "r2": "R²",
    "ppmcc": "PPMCC",
    "outlier_difference": "Outliers",
}
_DECIMALS = {"pa": 1, "r2": 4, "ppmcc": 4, "outlier_difference": 0, "pixels": 0}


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

    @property
    def _is_transfer(self) -> bool:
        """From the runs, which unlike the item's keys are those of a stale study too."""
        return self.content["runs"][0]["fold"] is None

    def brief(self) -> Page:
        shown = matrices(self.content, "B") if self._is_transfer else self._means("B")
        return [*shown, *notes(self.content)]

    def summary(self, short: bool = False) -> RenderableType:
        if short:
            return stacked(self.brief())
        drawn = matrices(self.content, "B") if self._is_transfer else []
        tables = (row for quantity in self.choices for row in self._means(quantity))
        return stacked([*drawn, *tables, *notes(self.content)])

    def pages(self, choice: str) -> dict[str, Page]:
        told = notes(self.content)
        tables = {title: [*page, *told] for title, page in self._tables(choice).items()}
        if self._is_transfer:
            return {"Matrix": [*matrices(self.content, choice), *told], **tables}
        return tables | {"Runs": [[runs_chart(self.content, choice)]]}

    def report(self) -> Page:
        rows = list(notes(self.content))
        for choice in self.choices:
            rows += matrices(self.content, choice) if self._is_transfer else []
            rows += [row for page in self._tables(choice).values() for row in page]
        return rows

    def _means(self, choice: str) -> Page:
        return [[study_table(self.content, choice, prefix=p)] for p in _prefixes(self.content)]

    def _tables(self, choice: str) -> dict[str, Page]:
        titled = zip(("Means", "Strong field"), self._means(choice), strict=False)
        pages: dict[str, Page] = {title: [row] for title, row in titled}
        if any(row["runs"] > 1 for row in self.content["summary"]):
            pages["Deviations"] = [[study_table(self.content, choice, "std")]]
        return pages


def _prefixes(study: Json) -> list[str]:
    """Of the scores of all pixels, and of the strong field if the study has any."""
    strong = any(run["metrics"]["B"].get("strong_pixels") for run in study["runs"])
    return ["", "strong_"] if strong else [""]


def _strong_field(study: Json) -> str:
    return f"from {study['runs'][0]['metrics']['B']['strong_gauss']:g} G"


def notes(study: Json) -> Page:
    """What a reader must know to weigh the scores."""
    runs, sentences = study["runs"], []
    for model in dict.fromkeys(run["model"] for run in runs):
        own = [run["epochs"] for run in runs if run["model"] == model and "epochs" in run]
        if own and model == "paper-cnn":
            sentences.append(f"paper-cnn had {epochs_text(model, max(own))}.")
    for key, fate in ("left_out_trained", "left out"), ("scored_trained", "scored all the same"):
        if count := sum(bool(run["metrics"]["B"].get(key)) for run in runs):
            sentences.append(f"In {count} of {len(runs)} runs, training pixels were {fate}.")
    return [[plain(" ".join(sentences))]] if sentences else []


def matrices(study: Json, quantity: str) -> Page:
    """For each kind of model, its MAE by training sets and test set. The kinds share a scale."""
    summary, unit = study["summary"], shown_unit(quantity)
    models = list(dict.fromkeys(run["model"] for run in study["runs"]))
    trains = list(dict.fromkeys(run["train"] for run in study["runs"]))
    tests = list(dict.fromkeys(row["test"] for row in summary))
    page: list[list[Matrix]] = [[] for _ in models]
    for prefix in _prefixes(study):
        errors = np.full((len(models), len(trains), len(tests)), np.nan)
        for row in summary:
            cell = models.index(row["model"]), trains.index(row["train"]), tests.index(row["test"])
            errors[cell] = row["mean"][quantity][f"{prefix}mae"]
        shown = errors[errors > 0] if (errors > 0).any() else np.ones(1)
        limits = float(shown.min()), float(max(shown.max(), 1.01 * shown.min()))
        for plots, model, values in zip(page, models, errors, strict=True):
            title = f"{model}: MAE of {quantity}{f' {_strong_field(study)}' if prefix else ''}"
            plots.append(
                Matrix(values, trains, tests, title, unit, ("Tested on", "Trained"), limits)
            )
    return page


def runs_chart(study: Json, quantity: str) -> Chart:
    """Each run of a cross-validation, with a mark where each test set begins."""
    by_model, starts = defaultdict(list), dict[str, int]()
    for run in sorted(study["runs"], key=lambda run: run["test"]):
        by_model[run["model"]].append(run["metrics"][quantity]["mae"])
        starts.setdefault(run["test"], len(by_model[run["model"]]))
    series = [
        Series(range(1, len(errors) + 1), errors, model, "points", model[0], colour)
        for (model, errors), colour in zip(
            by_model.items(), ("green", "red", "cyan", "magenta"), strict=False
        )
    ]
    y_label = f"MAE of {quantity} ({shown_unit(quantity)})"
    markers = [(start - 0.5, test) for test, start in starts.items()]
    return Chart(series, "run, by test set", y_label, log_y=True, markers=markers)


def study_table(study: Json, quantity: str, statistic: str = "mean", prefix: str = "") -> Sheet:
    """One quantity's metrics: their `mean` or their `std` over folds or images.

    With the `prefix` "strong_", they are those of the strong field.
    """
    headings = METRICS | {"mae": f"MAE ({shown_unit(quantity)})"}
    if prefix:
        del headings["outlier_difference"]
        headings["pixels"] = "Strong pixels"

    def cell(key: str, scores: Json) -> str:
        value = scores[prefix + key]
        rounded = key in _DECIMALS and statistic == "mean"
        return fixed(value, _DECIMALS[key]) if rounded else figure(value)

    rows = (
        [row["test"], row["train"], row["model"], row["runs"]]
        + [cell(key, row[statistic][quantity]) for key in headings]
        for row in study["summary"]
    )
    result = table(["Test", "Train", "Model", "Runs", *headings.values()], rows, left=3)
    scope = f"{quantity} in a strong field, {_strong_field(study)}" if prefix else quantity
    result.title = f"{scope}: {'means' if statistic == 'mean' else 'standard deviations'}"
    result.title_justify = "left"
    return result
