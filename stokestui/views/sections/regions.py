"""A region: its indices, its maps, and their course over a series."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from stokestui.base.errors import InputError
from stokestui.data.quantities import shown_unit
from stokestui.plots.chart import Chart, Series
from stokestui.plots.image import MapImage, map_image
from stokestui.settings.regions import ALL_INDICES, INDICES
from stokestui.views.page import Page, stacked
from stokestui.views.series import time_axis
from stokestui.views.strata import depth_label
from stokestui.views.text import Sheet, figure, plain, table
from stokestui.views.view import View
from stokestui.workspace import Workspace
from stokestui.workspace.records import Json

if TYPE_CHECKING:
    from rich.console import RenderableType

    from stokestui.data.maps import Maps

Course = Mapping[str, Json]  # the indices by scan
SIGNED = "BR", "BTHETA", "BPHI", "JZ", "ALPHA", "BTHETA_POTENTIAL", "BPHI_POTENTIAL"
MAPS = *SIGNED, "SHEAR", "MASK"
ONLY_WHERE_COUNTED = "JZ", "ALPHA", "SHEAR"  # elsewhere they are noise
HEADLINES = "USFLUX", "TOTUSJZ", "TOTUSJH", "TOTPOT", "MEANSHR", "R_VALUE"


class RegionView(View):
    file = "indices.json"

    @cached_property
    def maps(self) -> "Maps":
        from stokestui.data.selection import within_region
        from stokestui.instruments import read_maps  # astropy is slow to import

        return within_region(read_maps(self.folder / "cea.fits"))

    @cached_property
    def choices(self) -> list[str]:
        return [*ALL_INDICES, *MAPS] if self._course else list(MAPS)

    @cached_property
    def _course(self) -> Course:
        series, _, scan = self.name.partition("/")
        return course_of(self.workspace, series) if scan else {}

    def brief(self) -> Page:
        return [[indices_table(self.content, HEADLINES, meanings=False)], [notes(self.content)]]

    def summary(self, short: bool = False) -> "RenderableType":
        return stacked(self.brief() if short else indices_page(self.content))

    def pages(self, choice: str) -> dict[str, Page]:
        indices = {"Indices": indices_page(self.content)}
        if choice in MAPS:
            return indices | {"Map": [[self.image(choice)]]}
        return {
            "Time": [[index_chart(self._course, choice, self.name.partition("/")[2])]],
            "Scans": [[course_table(self._course, [choice, *ALL_INDICES], errors=True)]],
            **indices,
        }

    def report(self) -> Page:
        images = [self.image(name) for name in ("BR", "JZ", "ALPHA", "SHEAR")]
        charts = course_charts(self._course) if self._course else []
        return [*indices_page(self.content), images[:2], images[2:], *charts]

    def image(self, name: str) -> MapImage:
        values = self.maps[name]
        if name in ONLY_WHERE_COUNTED:
            values = np.where(self.maps["MASK"] > 0, values, np.nan)
        title = f"{name}, simulated" if self.maps.simulated else name
        image = map_image(name, values, title, shown_unit(name), signed=name in SIGNED)
        if name == "ALPHA" and np.nan_to_num(values).any():  # it soars at an inversion line
            reach = float(np.percentile(abs(values[abs(values) > 0]), 90))
            image.limits = -reach, reach
        return replace(image, cards=self.maps.cards)


class RegionSeriesView(View):
    @cached_property
    def content(self) -> Course:
        return course_of(self.workspace, self.name)

    def brief(self) -> Page:
        if not self.content:
            return [[plain("No scan has been made yet.")]]
        return [[plain(f"{len(self.content):,} scans")], [index_chart(self.content, "USFLUX")]]

    def summary(self, short: bool = False) -> "RenderableType":
        return stacked(self.brief() if short or not self.content else course_page(self.content))


def course_of(workspace: Workspace, name: str) -> Course:
    course = {}
    for scan in workspace.scans(name):
        with suppress(InputError):  # the status names a damaged one, and the others still show
            course[scan.partition("/")[2]] = workspace.read_json(scan, RegionView.file)
    return course


def indices_page(found: Json) -> Page:
    return [[notes(found)], [indices_table(found, list(ALL_INDICES))]]


def indices_table(found: Json, keys: Sequence[str], meanings: bool = True) -> Sheet:
    rows = [
        (key, *ALL_INDICES[key][::-1], figure(found[key], 4), figure(found[f"{key}_ERR"], 2))
        for key in keys
    ]
    headings = "Index", "Meaning", "Unit", "Value", "Error"
    if meanings:
        return table(headings, rows, left=3)
    return table(headings[:1] + headings[2:], (row[:1] + row[2:] for row in rows), left=2)


def notes(found: Json) -> Text:
    rule = "in HMI's masks" if found["threshold"] is None else f"above {found['threshold']:g} G"
    origin = ", simulated" if found["simulated"] else ""
    depth = f", {depth_label(found['depth'])}" if "depth" in found else ""
    text = plain(f"{found['CMASK']:,} pixels of {found['pixel']:g} deg {rule}{depth}{origin}")
    return Text("\n").join([text, *(plain(note, "yellow") for note in found["notes"])])


def course_page(course: Course) -> Page:
    keys = "USFLUX", "TOTUSJH", "TOTPOT", "R_VALUE"
    told = [plain(note, "yellow") for note in course_notes(course)]
    return [
        [course_table(course, keys)],
        [index_chart(course, keys[0])],
        *([note] for note in told),
    ]


def course_notes(course: Course) -> list[str]:
    """Each note once, with the scans that have it."""
    scans: dict[str, list[str]] = {}
    for scan, found in course.items():
        for note in found["notes"]:
            scans.setdefault(note, []).append(_scan_label(scan, found))
    return [
        note
        if len(own) == len(course)
        else f"{own[0]}: {note}"
        if len(own) == 1
        else f"{len(own)} scans: {note}"
        for note, own in scans.items()
    ]


def _scan_label(scan: str, found: Json) -> str:
    return (found["date"] or "")[:19] or scan


def course_table(course: Course, keys: Sequence[str], errors: bool = False) -> Sheet:
    """A row for each scan, under its date, or under its name if it has none."""
    endings = ("", "_ERR") if errors else ("",)
    columns = [key + ending for key in dict.fromkeys(keys) for ending in endings]
    rows = (
        (
            _scan_label(scan, found),
            *(figure(found[key], 2 if key.endswith("_ERR") else 4) for key in columns),
        )
        for scan, found in course.items()
    )
    return table(("Scan", *columns), rows)


def course_charts(course: Course) -> Page:
    charts = [index_chart(course, key) for key in INDICES]
    return [charts[start : start + 3] for start in range(0, len(charts), 3)]


def index_chart(course: Course, key: str, current: str = "") -> Chart:
    x, x_label = time_axis(list(course.values()))
    values, errors = (
        np.array([each[name] for each in course.values()], float) for name in (key, f"{key}_ERR")
    )
    order, unit = np.argsort(x), ALL_INDICES[key].unit
    largest = np.nan_to_num(abs(values)).max()
    if largest > 1e5:  # the labels of an axis have no room for exponents
        power = int(np.log10(largest))
        values, errors, unit = values / 10.0**power, errors / 10.0**power, f"1e{power} {unit}"
    series = [Series(x, values, "", "points", "o", "cyan")]
    if len(x) > 1 and errors.max() > np.ptp(values) / 30:  # a thinner band is drawn as specks
        band = np.array([values - errors, values + errors])[:, order]
        series.insert(0, Series(np.array(x)[order], band, "", "band", colour="cyan"))
    markers = [(place, "shown") for place, scan in zip(x, course, strict=True) if scan == current]
    return Chart(series, x_label, f"{key} ({unit})", markers=markers)
