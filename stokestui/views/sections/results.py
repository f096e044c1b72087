"""A result: its maps, their ranges and flags, and the flux of its series."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Group

from stokestui.base.checkpoint import Checkpoint
from stokestui.base.errors import InputError
from stokestui.data.quantities import FIELD, Flag, flag_name, shown_unit
from stokestui.views.maps import MapView
from stokestui.views.page import Page
from stokestui.views.sections.observations import basis_facts, corrections
from stokestui.views.series import flux_chart, flux_table, fluxes_of
from stokestui.views.text import figure, plain, table
from stokestui.workspace.records import Json

if TYPE_CHECKING:
    from stokestui.data.fits.images import Cards
    from stokestui.data.maps import Maps

SUMMARISED = *FIELD, "BZ", "FILLING_FACTOR", "FLUX_BZ", "BR", "VLOS", "CHI2"


class ResultView(MapView):
    model_label = "fitted"

    @cached_property
    def maps(self) -> "Maps":
        from stokestui.data.fits.mapfile import SavedMaps  # astropy is slow to import
        from stokestui.instruments import read_maps

        if not self.live:
            return self.workspace.maps(self.name)
        saved = SavedMaps(Checkpoint(self.folder))
        self.filled = saved.filled()
        if not any(self.filled):
            raise InputError("The first tiles have not been written yet.")
        return read_maps(saved.path)

    @cached_property
    def content(self) -> Json:
        return self.maps.summary()

    def brief(self) -> Page:
        return [[self.summary()], [self.image("BZ")]]

    def summary(self, short: bool = False) -> Group:
        return maps_summary(self.maps)

    def pages(self, choice: str) -> dict[str, Page]:
        return {"Map": [[self.image(choice)]]} | ({} if self.live else self._other_pages)

    def report(self) -> Page:
        return [[self.summary()], list(map(self.image, FIELD))]

    @cached_property
    def _other_pages(self) -> dict[str, Page]:
        """The pages that are the same for every map."""
        pages: dict[str, Page] = {
            "Summary": [[part] for part in self.summary().renderables if part]
        }
        series, _, scan = self.name.partition("/")
        if scan:
            fluxes = fluxes_of(self.workspace, series)
            pages |= {"Flux": [[flux_chart(fluxes, scan)]], "Scans": [[flux_table(fluxes)]]}
        return pages


def maps_summary(maps: "Maps") -> Group:
    samples = {name: _sample(maps, name) for name in SUMMARISED if name in maps}
    rows = (
        (name, shown_unit(name), *map(figure, np.percentile(values, [1, 50, 99])))
        for name, values in samples.items()
        if values.size
    )
    origin = ", simulated" if maps.simulated else ""
    notes = [f"{maps.shape[0]} rows × {maps.shape[1]} columns{origin}"]
    notes += [*_calibration_notes(maps.cards), *_flag_notes(maps)]
    return Group(
        table(("Map", "Unit", "1%", "Median", "99%"), rows, left=2), "", plain("\n".join(notes))
    )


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


def _sample(maps: "Maps", name: str) -> np.ndarray:
    values = maps.rows(name, slice(None, None, 1 + math.prod(maps.shape) // 100_000))
    return values[np.isfinite(values)]
