"""The view of any item."""

from stokestui.base.errors import InputError
from stokestui.views.items import ComparisonView, ModelView, ResidualView, StudyView, View
from stokestui.views.maps import MapView
from stokestui.views.page import Page, Row
from stokestui.views.summaries import items as summaries
from stokestui.views.summaries import residuals
from stokestui.views.summaries.series import fluxes_of, series_summary
from stokestui.views.summaries.text import plain
from stokestui.views.synchrotron import SurrogateView, TableView
from stokestui.workspace import Workspace


def last_scan(workspace: Workspace, name: str) -> str:
    if name not in workspace.config.series:
        return name
    if not (scans := workspace.scans(name)):
        raise InputError(f"No scan of {name} has been made yet.")
    return scans[-1]


def view_of(
    workspace: Workspace, name: str, live: bool = False, earlier: View | None = None
) -> View:
    """With `live`, of the work in progress. An `earlier` view of that lends its observation.

    A series shows its last scan.
    """
    name = last_scan(workspace, name)
    match workspace.item(name).section:
        case "models":
            return ModelView(workspace, name, live)
        case "comparisons":
            return ComparisonView(workspace, name)
        case "studies":
            return StudyView(workspace, name, live)
        case "residuals":
            return ResidualView(workspace, name)
        case "tables":
            return TableView(workspace, name)
        case "surrogates":
            return SurrogateView(workspace, name, live)
        case _:
            return MapView(workspace, name, live, earlier if isinstance(earlier, MapView) else None)


def brief_of(workspace: Workspace, name: str) -> Page:
    """What is quick to read of an item that has been made."""
    if name in workspace.config.series:
        return [[part] for part in series_summary(name, fluxes_of(workspace, name)).renderables]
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
        case "studies":
            return StudyView(workspace, name).pages("B")["Means"]
        case "tables":
            return TableView(workspace, name).pages("")["Summary"]
        case "surrogates":
            return SurrogateView(workspace, name).pages("")["Errors"]
        case _:
            return [[residuals.verdicts(workspace.fits(name))]]


def report_of(workspace: Workspace, name: str) -> Page:
    """All that is worth printing of an item that has been made."""
    if name in workspace.config.series:
        last = last_scan(workspace, name)
        return [*brief_of(workspace, name), [plain(last)], *report_of(workspace, last)]
    section = workspace.item(name).section
    if section in ("observations", "models"):
        return brief_of(workspace, name)
    view = view_of(workspace, name)
    if section in ("tables", "surrogates"):
        pages = view.pages("")
        return [row for title in pages if title != "Settings" for row in pages[title]]
    if isinstance(view, MapView):
        return [
            [summaries.maps_summary(view.maps)],
            [view.image(choice) for choice in ("B", "INCLINATION", "AZIMUTH")],
        ]
    rows: list[Row] = []
    for index, choice in enumerate(view.choices):
        pages = view.pages(choice)
        if section == "comparisons":  # laid out as the paper's figures are
            reference, result, _ = pages["Maps"][0]
            rows += [
                *pages["Metrics"][: not index],
                [plain(choice)],
                [*pages["Scatter"][0], reference, result],
            ]
            rows.append([*pages["Percent"][0], *pages["Outliers"][0]])
        elif section == "studies":
            rows += [*pages["Means"], *pages.get("Deviations", [])]
        else:
            rows += [
                *pages["KS tests"][bool(index) :],
                *pages["Fits"],
                [*pages["Histograms"][0], *pages["Q-Q"][0]],
            ]
    return rows
