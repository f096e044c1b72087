"""A comparison: its metrics, and the two sets of maps against each other."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
from rich.table import Table

from stokestui.data.quantities import shown_unit
from stokestui.plots.image import Density, map_image
from stokestui.views.page import Page
from stokestui.views.strata import depth_label
from stokestui.views.text import figure, fixed, plain, table
from stokestui.views.view import View
from stokestui.workspace.records import Json, read_record
from stokestui.workspace.sections import ComparisonItem

if TYPE_CHECKING:
    from stokestui.evaluation.metrics import Pair


class ComparisonView(View):
    file = "metrics.json"

    @property
    def _item(self) -> ComparisonItem:
        return cast(ComparisonItem, self.workspace.item(self.name))

    @cached_property
    def _pairs(self) -> dict[str, "Pair"]:
        from stokestui.evaluation import paired  # astropy is slow to import

        result, reference = map(self.workspace.maps, (self._item.result, self._item.reference))
        return paired(result, reference, self._item.azimuth == "circular", self._item.depth)

    @cached_property
    def choices(self) -> list[str]:
        return list(self._pairs)

    def brief(self) -> Page:
        record = read_record(self.folder)  # the depth of a stale one is no longer the item's
        return [
            [metrics_table(self.content, record.recipe.settings.get("depth") if record else None)]
        ]

    def pages(self, choice: str) -> dict[str, Page]:
        result, reference = self._item.result, self._item.reference
        pair, unit = self._pairs[choice], shown_unit(choice)
        theirs = map_image(choice, pair.reference, f"Reference: {reference}", unit)
        ours = replace(theirs, values=pair.result, title=f"Result: {result}")
        difference = map_image(choice, -pair.error, "Result − reference", unit, signed=True)
        scatter = Density(
            pair.reference, pair.result, f"{choice} ({unit}), result against reference"
        )
        with np.errstate(all="ignore"):
            percent = np.where(pair.reference != 0, 100 * pair.error / pair.reference, np.nan)
        return {
            "Metrics": [*self.brief(), [theirs, ours, difference]],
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

    def report(self) -> Page:
        """The metrics, and each quantity laid out as in the figures of Liu et al. (2020)."""
        rows = list(self.brief())
        for choice in self.choices:
            pages = self.pages(choice)
            reference, result, _ = pages["Maps"][0]
            rows += [
                [plain(choice)],
                [*pages["Scatter"][0], reference, result],
                [*pages["Percent"][0], *pages["Outliers"][0]],
            ]
        return rows

    def _outliers(self, image: np.ndarray, owner: str, choice: str) -> Density:
        from stokestui.evaluation import limits_of, outliers

        item = self._item
        jump = limits_of(choice, item).outlier
        ys, xs = np.nonzero(
            outliers(image, jump, choice == "AZIMUTH" and item.azimuth == "circular")
        )
        return Density(xs, ys, f"{len(xs):,} outliers: {owner}", (0, max(image.shape)), ("x", "y"))


def metrics_table(metrics: Json, depth: float | None = None) -> Table:
    rows = (
        (
            name,
            shown_unit(name),
            figure(m["mae"]),
            fixed(m["pa"], 2),
            fixed(m["r2"], 5),
            fixed(m["ppmcc"], 5),
            m["outlier_difference"],
        )
        for name, m in metrics.items()
    )
    sheet = table(
        ("Quantity", "Unit", "MAE", "PA (%)", "R²", "PPMCC", "Outlier diff."), rows, left=2
    )
    if depth is not None:
        sheet.title, sheet.title_justify = f"At {depth_label(depth)}", "left"
    return sheet
