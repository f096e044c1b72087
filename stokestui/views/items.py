"""The pages of a model, a comparison, a study and a set of residuals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from stokestui.base.checkpoint import Checkpoint
from stokestui.base.errors import InputError
from stokestui.data.quantities import COMPONENTS, FIELD, shown_unit
from stokestui.evaluation.studies import finished_runs, summarised
from stokestui.learning.history import read_history
from stokestui.networks.description import read_description
from stokestui.plots import residuals as plots
from stokestui.plots.chart import Chart, Series
from stokestui.plots.image import Density, map_image
from stokestui.views.page import Page
from stokestui.views.summaries import items as summaries
from stokestui.views.summaries import residuals
from stokestui.views.summaries.settings import settings_facts
from stokestui.views.summaries.studies import study_table
from stokestui.views.summaries.text import figure, plain, table
from stokestui.workspace import Workspace
from stokestui.workspace.items import ComparisonItem
from stokestui.workspace.staging import Stage


class View(Protocol):
    """Making one reads the item's files, which may take a while."""

    choices: Sequence[str]  # such as the quantities, of which a page shows one at a time

    def pages(self, choice: str) -> dict[str, Page]: ...


class ModelView:
    choices: Sequence[str] = [""]

    def __init__(self, workspace: Workspace, name: str, live: bool = False) -> None:
        folder = Stage(workspace.outputs, name).checkpoint if live else workspace.output(name)
        self._item, self._history = workspace.item(name), read_history(folder)
        self._description = None if live else read_description(folder)

    def pages(self, choice: str) -> dict[str, Page]:
        history, settings = self._history, [[settings_facts(self._item, defaults=True)]]
        if not history:
            return {
                "Losses": [[plain("The first epoch has not finished yet.")]],
                "Settings": settings,
            }
        about = (
            summaries.model_facts(self._description)
            if self._description
            else plain(f"Epoch {len(history)}")
        )
        rows = (
            [figure(value, 4) if key != "epoch" else int(value) for key, value in row.items()]
            for row in history
        )
        headings = "Epoch", "Loss", "Validation", "B (G)", "Inclination (deg)", "Azimuth (deg)"
        return {
            "Losses": [[about], [summaries.loss_chart(history)]],
            "Epochs": [
                [plain("Losses, and the MAE on the held-out blocks")],
                [table(headings, rows, left=0)],
            ],
            "Settings": settings,
        }


class ComparisonView:
    def __init__(self, workspace: Workspace, name: str) -> None:
        from stokestui.evaluation import paired

        item = workspace.item(name)
        assert isinstance(item, ComparisonItem)
        self._item = item
        self._names, self._metrics = [need.name for need in item.needs()], workspace.metrics(name)
        circular = item.azimuth == "circular"
        result, reference = map(workspace.maps, self._names)
        self._pairs = paired(result, reference, circular)
        self.choices: Sequence[str] = list(self._pairs)

    def pages(self, choice: str) -> dict[str, Page]:
        (result, reference), pair, unit = self._names, self._pairs[choice], shown_unit(choice)
        theirs = map_image(choice, pair.reference, f"Reference: {reference}", unit)
        ours = replace(theirs, values=pair.result, title=f"Result: {result}")
        difference = map_image(choice, -pair.error, "Result − reference", unit, signed=True)
        scatter = Density(
            pair.reference, pair.result, f"{choice} ({unit}), result against reference"
        )
        with np.errstate(all="ignore"):
            percent = np.where(pair.reference != 0, 100 * pair.error / pair.reference, np.nan)
        return {
            "Metrics": [[summaries.metrics_table(self._metrics)], [theirs, ours, difference]],
            "Maps": [[theirs, ours, difference]],
            "Scatter": [[scatter]],
            "Percent": [
                [map_image(choice, percent, "(reference − result) / reference", "%", signed=True)]
            ],
            "Outliers": [
                [
                    self._outliers(pair.reference, reference, choice),
                    self._outliers(pair.result, result, choice),
                ]
            ],
        }

    def _outliers(self, image: np.ndarray, owner: str, choice: str) -> Density:
        from stokestui.evaluation import outliers

        item = self._item
        jump = item.outlier_gauss if shown_unit(choice) == "G" else item.outlier_degrees
        ys, xs = np.nonzero(
            outliers(image, jump, choice == "AZIMUTH" and item.azimuth == "circular")
        )
        return Density(xs, ys, f"{len(xs):,} outliers: {owner}", (0, max(image.shape)), ("x", "y"))


class StudyView:
    choices: Sequence[str] = FIELD + COMPONENTS

    def __init__(self, workspace: Workspace, name: str, live: bool = False) -> None:
        checkpoint = Stage(workspace.outputs, name).checkpoint
        self._study = (
            summarised(finished_runs(Checkpoint(checkpoint)))
            if live
            else workspace.read_json(name, "study.json")
        )
        if not self._study["runs"]:
            raise InputError("The first model has not been scored yet.")

    def pages(self, choice: str) -> dict[str, Page]:
        by_model = defaultdict(list)
        for run in sorted(self._study["runs"], key=lambda run: run["test"]):
            by_model[run["model"]].append(run["metrics"][choice]["mae"])
        series = [
            Series(range(1, len(errors) + 1), np.array(errors), model, "points", model[0], colour)
            for (model, errors), colour in zip(
                by_model.items(), ("green", "red", "cyan", "magenta"), strict=False
            )
        ]
        chart = Chart(
            series, "run, by test set", f"MAE of {choice} ({shown_unit(choice)})", log_y=True
        )
        pages: dict[str, Page] = {"Means": [[study_table(self._study, choice)]]}
        if any(row["runs"] > 1 for row in self._study["summary"]):
            pages["Deviations"] = [[study_table(self._study, choice, "std")]]
        return pages | {"Runs": [[chart]]}


class ResidualView:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self._fits = workspace.fits(name)
        self.choices: Sequence[str] = list(self._fits)

    def pages(self, choice: str) -> dict[str, Page]:
        fit = self._fits[choice]
        verdict, windows = plain(f"{choice}: {fit['verdict']}", "bold"), plots.window_histogram(fit)
        return {
            "KS tests": [[residuals.ks_overview(self._fits)], [verdict], [residuals.ks_table(fit)]],
            "Histograms": [[plots.histogram(fit), plots.histogram(fit, log=True)]],
            "Fits": [
                [residuals.sample_facts(fit)],
                [residuals.estimates_table(fit), residuals.intervals_table(fit)],
            ],
            "Q-Q": [[plots.quantiles(fit), *filter(None, [windows])]],
            "Sample size": [[residuals.size_table(fit)], [plots.distances(fit)]],
        }
