"""The view of any item."""

from stokestui.display import residuals, summaries
from stokestui.views.items import ComparisonView, ModelView, ResidualView, View
from stokestui.views.maps import MapView
from stokestui.views.page import Page
from stokestui.workspace import Workspace


def view_of(
    workspace: Workspace, name: str, live: bool = False, earlier: View | None = None
) -> View:
    """With `live`, of the work in progress. An `earlier` view of that lends its observation."""
    match workspace.item(name).section:
        case "models":
            return ModelView(workspace, name, live)
        case "comparisons":
            return ComparisonView(workspace, name)
        case "residuals":
            return ResidualView(workspace, name)
        case _:
            return MapView(workspace, name, live, earlier if isinstance(earlier, MapView) else None)


def brief_of(workspace: Workspace, name: str) -> Page:
    """What is quick to read of an item that has been made."""
    match workspace.item(name).section:
        case "observations":
            summary = workspace.read_json(name, "observation.json")
            return [[summaries.observation_facts(summary)], [summaries.profile_chart(summary)]]
        case "results":
            view = MapView(workspace, name)
            return [[summaries.maps_summary(view.maps)], [view.image("BZ")]]
        case "models":
            return ModelView(workspace, name).pages("")["Losses"]
        case "comparisons":
            return [[summaries.metrics_table(workspace.metrics(name))]]
        case _:
            return [[residuals.verdicts(workspace.fits(name))]]
