"""The view of any item."""

from importlib import import_module

from stokestui.base.errors import InputError
from stokestui.views.page import Page
from stokestui.views.sections.comparisons import ComparisonView
from stokestui.views.sections.models import ModelView
from stokestui.views.sections.observations import ObservationView
from stokestui.views.sections.regions import RegionSeriesView, RegionView
from stokestui.views.sections.residuals import ResidualView
from stokestui.views.sections.results import ResultView
from stokestui.views.sections.studies import StudyView
from stokestui.views.sections.surrogates import SurrogateView
from stokestui.views.sections.tables import TableView
from stokestui.views.series import SeriesView
from stokestui.views.text import plain
from stokestui.views.view import View
from stokestui.workspace import Workspace
from stokestui.workspace.records import read_record
from stokestui.workspace.sections import ResultItem

QUICK_SECONDS = 1
VIEWS: dict[str, type[View]] = {
    "observations": ObservationView,
    "results": ResultView,
    "models": ModelView,
    "comparisons": ComparisonView,
    "residuals": ResidualView,
    "regions": RegionView,
    "studies": StudyView,
    "tables": TableView,
    "surrogates": SurrogateView,
}
SERIES_VIEWS = {"regions": RegionSeriesView}


def view_of(
    workspace: Workspace, name: str, live: bool = False, earlier: View | None = None
) -> View:
    """The view of an item, or of the last scan of a series."""
    if name in workspace.config.series:
        if not (scans := workspace.scans(name)):
            raise InputError(f"No scan of {name} has been made yet.")
        name = scans[-1]
    return VIEWS[workspace.item(name).section](workspace, name, live, earlier)


def whole_view(workspace: Workspace, name: str) -> View:
    """The view of an item, or of a series as a whole."""
    if name not in workspace.config.series:
        return view_of(workspace, name)
    return SERIES_VIEWS.get(workspace.item(name).section, SeriesView)(workspace, name)


def report_of(workspace: Workspace, name: str) -> Page:
    """An item's report. That of a series is its brief, and the report of its last scan."""
    view = view_of(workspace, name)
    heading = (
        [] if view.name == name else [*whole_view(workspace, name).brief(), [plain(view.name)]]
    )
    return [*heading, *view.report()]


def opened_ahead(workspace: Workspace, name: str) -> View | None:
    """A result's view with its first page and its observation read, before anyone asks for it.

    None for a series, and for files that were slow to open: that may never be wanted.
    """
    item = workspace.item(name)
    if not isinstance(item, ResultItem) or name in workspace.config.series:
        return None
    view = ResultView(workspace, name)
    if item.observation:
        record = read_record(workspace.output(item.observation))
        if not record or (record.recipe.inputs and record.seconds > QUICK_SECONDS):
            return None
        import_module("stokestui.fitting.forward")  # with its compiler, a quarter of a second
        _ = view.observation
    view.pages(view.choices[0])
    return view
