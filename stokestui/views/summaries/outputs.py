"""The summary of a workspace item's output."""

from typing import Any

from rich.console import Group, RenderableType

from stokestui.data.quantities import COMPONENTS, FIELD
from stokestui.learning.history import read_history
from stokestui.networks.description import read_description
from stokestui.synchrotron.surrogate.description import read_description as read_surrogate
from stokestui.views.summaries import items as summaries
from stokestui.views.summaries import residuals, synchrotron
from stokestui.views.summaries.series import fluxes_of, series_summary
from stokestui.views.summaries.studies import study_table
from stokestui.workspace import Workspace


def output_summary(workspace: Workspace, name: str, brief: bool = False) -> RenderableType:
    if name in workspace.config.series:
        return series_summary(name, fluxes_of(workspace, name))
    match workspace.item(name).section:
        case "observations":
            return summaries.observation_summary(output_json(workspace, name))
        case "results":
            return summaries.maps_summary(workspace.maps(name))
        case "models":
            folder = workspace.output(name)
            facts = summaries.model_facts(read_description(folder))
            return Group(facts, "", summaries.loss_chart(read_history(folder)))
        case "studies":
            study = output_json(workspace, name)
            return Group(*(study_table(study, q) for q in (["B"] if brief else FIELD + COMPONENTS)))
        case "residuals":
            return (residuals.overview if brief else residuals.details)(workspace.fits(name))
        case "tables":
            return synchrotron.table_summary(output_json(workspace, name))
        case "surrogates":
            return synchrotron.surrogate_summary(read_surrogate(workspace.output(name)))
        case _:
            return summaries.metrics_table(output_json(workspace, name))


def output_json(workspace: Workspace, name: str) -> dict[str, Any]:
    if name in workspace.config.series:
        return fluxes_of(workspace, name)
    match workspace.item(name).section:
        case "observations":
            return workspace.read_json(name, "observation.json")
        case "results":
            return workspace.maps(name).summary()
        case "models":
            return read_description(workspace.output(name)).model_dump(mode="json")
        case "studies":
            return workspace.read_json(name, "study.json")
        case "residuals":
            return workspace.fits(name)
        case "tables":
            return workspace.read_json(name, "table.json")
        case "surrogates":
            return read_surrogate(workspace.output(name)).model_dump(mode="json")
        case _:
            return workspace.metrics(name)
