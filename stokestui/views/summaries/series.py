"""A series in a few lines, and its flux against time."""

from contextlib import suppress
from typing import Any

from rich.console import Group, RenderableType

from stokestui.base.errors import InputError
from stokestui.plots.chart import Chart, Series
from stokestui.views.summaries.text import facts, figure, table
from stokestui.workspace import Workspace

Fluxes = dict[str, dict[str, Any]]  # by scan


def fluxes_of(workspace: Workspace, name: str) -> Fluxes:
    """Of the scans that have been made. Only a result's have a flux."""
    return {scan.partition("/")[2]: _flux_of(workspace, scan) for scan in workspace.scans(name)}


def _flux_of(workspace: Workspace, scan: str) -> dict[str, Any]:
    if workspace.item(scan).section == "results":
        with suppress(InputError):  # the status names a damaged one, and the others still show
            return workspace.read_json(scan, "flux.json")
    return {}


def _known(fluxes: Fluxes) -> Fluxes:
    return {scan: flux for scan, flux in fluxes.items() if flux}


def series_summary(name: str, fluxes: Fluxes) -> Group:
    scans = list(fluxes)
    rows = [("Scans made", f"{len(scans):,}")]
    rows += [("First", f"{name}/{scans[0]}"), ("Last", f"{name}/{scans[-1]}")] if scans else []
    return Group(facts(rows), *[flux_chart(fluxes)] if any(fluxes.values()) else [])


def flux_chart(fluxes: Fluxes, current: str = "") -> Chart:
    fluxes = _known(fluxes)
    days = [flux["mjd"] for flux in fluxes.values()]
    x, x_label = [float(index) for index in range(len(days))], "scan"
    if None not in days and len(set(days)) > 1:
        start = min(fluxes.values(), key=lambda flux: flux["mjd"])
        x, x_label = [24 * (day - start["mjd"]) for day in days], f"hours from {start['date'][:19]}"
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
