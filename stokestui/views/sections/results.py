"""A result: its maps, their ranges and flags, and the flux of its series."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Group
from rich.text import Text

from stokestui.base.checkpoint import Checkpoint
from stokestui.base.errors import InputError
from stokestui.base.files import stamps_of
from stokestui.data.quantities import FIELD, PRIVATE, SECOND, SHARE, Flag, flag_name
from stokestui.plots.image import map_image
from stokestui.settings.depths import REFERENCE_DEPTH
from stokestui.settings.figures import FigureSettings
from stokestui.views.maps import MapView, ranges_table, sample_of
from stokestui.views.page import Drawing, Page, Row, stacked
from stokestui.views.sections.observations import basis_facts, corrections
from stokestui.views.series import flux_chart, flux_table, fluxes_of
from stokestui.views.strata import (
    PLOTTED,
    SAMPLED_PIXELS,
    constraint_tables,
    depth_label,
    frame_charts,
    pixel_charts,
)
from stokestui.views.text import Sheet, figure, plain
from stokestui.workspace.records import Json

if TYPE_CHECKING:
    from stokestui.data.fits.images import Cards
    from stokestui.data.maps import Maps

REPORTED = "CONTINUUM", "VLOS", *FIELD, "CHI2"  # after the magnetogram, and before the resolved
REPORTED_DPI = 90
REPORTED_DEPTHS = -2.0, -1.0, 0.0


class ResultView(MapView):
    model_label = "fitted"

    @cached_property
    def maps(self) -> "Maps":
        from stokestui.data.fits.mapfile import SavedMaps  # astropy is slow to import
        from stokestui.data.maps import Maps
        from stokestui.instruments import read_maps

        if not self.live:
            return self.workspace.maps(self.name)
        saved = SavedMaps.latest(Checkpoint(self.folder))
        self.filled = saved.filled()
        if not any(self.filled):
            raise InputError("The first tiles have not been written yet.")
        maps = read_maps(saved.path)
        shown = {name: image for name, image in maps.sources().items() if PRIVATE not in name}
        return Maps(shown, maps.cards)

    @property
    def content(self) -> Json:
        return (self.maps if self.depth is None else self.shown).summary()

    def brief(self) -> Page:
        return [[self.summary(short=True)], [self.image("BZ")]]

    def summary(self, short: bool = False) -> Group:
        return _summary(self.shown, self._notes, [] if short else self._constraints)

    def pages(self, choice: str) -> dict[str, Page]:
        pages: dict[str, Page] = {"Map": [[self.image(choice)]]}
        if self.live:
            return pages
        pages["Summary"] = [[part] for part in self.summary().renderables if part]
        return pages | self._series_pages

    def report(self) -> Page:
        page: Page = [[self.summary()], [self._overview()]]
        return [*page, *self._by_depth()] if self.maps.depths else page

    def _overview(self) -> Drawing:
        from stokestui.plots.labels import heading_of
        from stokestui.views.plotting import completed, magnetogram_of  # matplotlib is behind it

        maps = completed(self.shown)
        radial = "FLUX_BR" if "FLUX_BR" in maps else "BR"
        wanted = dict.fromkeys([magnetogram_of(maps), *REPORTED, radial, "AZIMUTH_RESOLVED"])
        panels = [(maps, name, FigureSettings(contours=False)) for name in wanted if name in maps]
        subject = "; ".join(name for _, name, _ in panels)
        return self._grid(subject, panels, heading_of(maps.cards, None))

    def _by_depth(self) -> Iterator[Row]:
        from stokestui.plots.labels import heading_of

        views = [self.at_depth(depth) for depth in REPORTED_DEPTHS]
        for name in PLOTTED:
            images = [map_image(name, sample_of(view.shown, name), "", "") for view in views]
            ends = [end for image in images for end in image.limits]
            # On one scale, the temperature's rise with depth would hide its patterns.
            limits = None if name == "TEMPERATURE" else (min(ends), max(ends))
            panels = [
                (view.shown, name, FigureSettings(limits=limits, title=depth_label(view.log_tau)))
                for view in views
            ]
            subject = "; ".join(f"{self.title(name)}, {depth_label(v.log_tau)}" for v in views)
            yield [self._grid(subject, panels, heading_of(self.maps.cards, None))]
        if charts := frame_charts(self.maps):
            yield [plain("The median stratification, and its spread over the pixels")]
            yield charts
            y, x = _strong_pixel(self.maps)
            yield [plain(f"The stratification in a strong field, at x {x}, y {y}")]
            yield pixel_charts(self.maps.at(y, x))

    def _grid(
        self, subject: str, panels: list[tuple["Maps", str, FigureSettings]], heading: str
    ) -> Drawing:
        from stokestui.plots.map_figure import grid_figure

        version = str(stamps_of([self.folder / "maps.fits"]))
        return Drawing(subject, lambda _: grid_figure(panels, heading, REPORTED_DPI), version)

    @cached_property
    def _notes(self) -> Text:
        return _notes(self.maps)

    @cached_property
    def _constraints(self) -> list[Sheet]:
        return list(constraint_tables(self.maps))

    @cached_property
    def _series_pages(self) -> dict[str, Page]:
        series, _, scan = self.name.partition("/")
        if not scan:
            return {}
        fluxes = fluxes_of(self.workspace, series)
        return {"Flux": [[flux_chart(fluxes, scan)]], "Scans": [[flux_table(fluxes)]]}


def maps_summary(maps: "Maps") -> Group:
    shown = maps.at_depth(REFERENCE_DEPTH) if maps.depths else maps
    return _summary(shown, _notes(maps), constraint_tables(maps))


def _summary(shown: "Maps", notes: Text, constraints: Iterable[Sheet]) -> Group:
    return stacked([[ranges_table(shown), notes, *constraints]])


def _strong_pixel(maps: "Maps") -> tuple[int, int]:
    """Not the strongest, which is often a failed fit."""
    step = 1 + math.prod(maps.shape) // SAMPLED_PIXELS  # the rows that `frame_charts` finds data in
    b = maps.rows("B", slice(None, None, step))
    y, x = np.unravel_index(np.nanargmin(abs(b - np.nanpercentile(b, 98))), b.shape)
    return step * int(y), int(x)


def _notes(maps: "Maps") -> Text:
    origin = ", simulated" if maps.simulated else ""
    notes = [f"{maps.shape[0]} rows × {maps.shape[1]} columns{origin}", *_lte_notes(maps)]
    notes += _method_notes(maps)
    return plain("\n".join([*notes, *_calibration_notes(maps.cards), *_flag_notes(maps)]))


def _method_notes(maps: "Maps") -> Iterator[str]:
    if "REGULAR" in maps.cards:
        yield f"Method: {maps.cards.get('METHOD')}"
    for name, filled, text in (SHARE, 1, "filled only in part"), (SECOND, 0, "with two components"):
        strips = (maps.rows(name, span) for span in maps.strips() if name in maps)
        if count := sum(np.count_nonzero(abs(values - filled) > 0) for values in strips):
            yield f"{count:,} {text} ({figure(100 * count / math.prod(maps.shape), 2)}%): {name}"


def _lte_notes(maps: "Maps") -> Iterator[str]:
    if depths := maps.depths:
        yield f"Depths: {len(depths)}, from log τ = {depths[0]:g} to {depths[-1]:g}"
    if nodes := maps.cards.get("NODES"):
        yield f"Nodes: {nodes}"
    if maps.cards.get("WARMSTRT"):
        yield "Started from a network that learnt a sample of the pixels"
    if lines := maps.cards.get("NOTLTE"):
        yield f"May form out of LTE, which is not described: {lines}"
    if "MU" in maps and (mu := sample_of(maps, "MU")).size:
        span = " to ".join(dict.fromkeys(f"{end:.2f}" for end in (mu.min(), mu.max())))
        yield f"μ: {span} ({source})" if (source := maps.cards.get("MUFROM")) else f"μ: {span}"


def _calibration_notes(cards: "Cards") -> Iterator[str]:
    from stokestui.data.corrections import summary_of  # astropy is slow to import

    if "VELZERO" not in cards:
        return
    yield f"Corrected: {', '.join(corrections(summary_of(cards))) or 'nothing'}"
    basis = {
        "withheld": str(cards.get("WITHHELD", "")).split(),
        "quiet_sun": cards.get("QUIETSUN"),
        "velocity_zero": cards["VELZERO"],
    }
    yield from (f"{label}: {text}" for label, text in basis_facts(basis))


def _flag_notes(maps: "Maps") -> Iterator[str]:
    counts, held, dropped = dict.fromkeys(Flag, 0), 0, 0
    for span in maps.strips() if "FLAGS" in maps else ():
        flags = maps.rows("FLAGS", span)
        counts = {f: count + int(np.count_nonzero(flags & f.value)) for f, count in counts.items()}
        if "BOUND" in maps:
            bits = maps.rows("BOUND", span)[flags & Flag.AT_BOUND.value > 0]
            held |= int(np.bitwise_or.reduce(bits.astype(int)))
        if "DROPPED" in maps:
            dropped += int(np.count_nonzero(maps.rows("DROPPED", span) > 0))
    for flag, count in counts.items():
        if count:
            share = figure(100 * count / math.prod(maps.shape), 2)
            yield f"{count:,} flagged ({share}%): {flag_name(flag, held, maps)}"
    if dropped:
        yield f"{dropped:,} fitted without some values: gaps, spikes, or a missing Q, U or V"
