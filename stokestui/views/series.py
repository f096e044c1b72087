"""A series in a few lines, and its flux against time."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from rich.console import Group, RenderableType

from stokestui.base.errors import InputError
from stokestui.plots.chart import Chart, Series
from stokestui.views.page import Page
from stokestui.views.text import facts, figure, table
from stokestui.views.view import View
from stokestui.workspace import Workspace
from stokestui.workspace.records import Json

Fluxes = dict[str, Json]  # by scan


class SeriesView(View):
    @cached_property
    def content(self) -> Fluxes:
        return fluxes_of(self.workspace, self.name)

    def brief(self) -> Page:
        scans = [f"{self.name}/{scan}" for scan in self.content]
        ends = [("First", scans[0]), ("Last", scans[-1])] if scans else []
        about = facts([("Scans made", f"{len(scans):,}"), *ends])
        return [[about], [flux_chart(self.content)]] if _known(self.content) else [[about]]

    def summary(self, short: bool = False) -> RenderableType:
        return Group(*(part for row in self.brief() for part in row))


def fluxes_of(workspace: Workspace, name: str) -> Fluxes:
    """The flux of each scan that has been made, which is empty unless it is a result's."""
    return {scan.partition("/")[2]: _flux_of(workspace, scan) for scan in workspace.scans(name)}


def _flux_of(workspace: Workspace, scan: str) -> Json:
    if workspace.item(scan).section == "results":
        with suppress(InputError):  # the status names a damaged one, and the others still show
            return workspace.read_json(scan, "flux.json")
    return {}


def _known(fluxes: Fluxes) -> Fluxes:
    return {scan: flux for scan, flux in fluxes.items() if flux}


def time_axis(scans: Sequence[Json]) -> tuple[list[float], str]:
    """Hours and their label, from each scan's `mjd` and `date`. Undated scans are counted."""
    days = [scan["mjd"] for scan in scans]
    if None in days or len(set(days)) < 2:
        return [float(index) for index in range(len(days))], "scan"
    start = min(scans, key=lambda scan: scan["mjd"])
    return [24 * (day - start["mjd"]) for day in days], f"hours from {start['date'][:19]}"


def flux_chart(fluxes: Fluxes, current: str = "") -> Chart:
    fluxes = _known(fluxes)
    x, x_label = time_axis(list(fluxes.values()))
    key, unit = "maxwell", "Unsigned flux (Mx)"
    if any(flux[key] is None for flux in fluxes.values()):
        key, unit = "mean_gauss", "Mean unsigned flux density (G)"
    series = Series(x, [flux[key] for flux in fluxes.values()], "", "points", "o", "cyan")
    markers = [(place, "shown") for place, scan in zip(x, fluxes, strict=True) if scan == current]
    return Chart([series], x_label, unit, markers=markers)


def flux_table(fluxes: Fluxes) -> RenderableType:
    rows = (
        (scan, (flux["date"] or "")[:19], figure(flux["mean_gauss"], 4), figure(flux["maxwell"], 4))
        for scan, flux in _known(fluxes).items()
    )
    return table(("Scan", "Date", "Mean |Bz| (G)", "Flux (Mx)"), rows, left=2)
