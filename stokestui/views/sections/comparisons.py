"""A comparison: its metrics, and the two sets of maps against each other."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.quantities import shown_unit
from stokestui.plots.image import Density, map_image
from stokestui.views.page import Page
from stokestui.views.scores import UNMARKED, scores_page
from stokestui.views.text import plain
from stokestui.views.view import View
from stokestui.workspace.records import read_record
from stokestui.workspace.sections import ComparisonItem

if TYPE_CHECKING:
    from stokestui.evaluation.metrics import Comparison


class ComparisonView(View):
    file = "metrics.json"

    @property
    def _item(self) -> ComparisonItem:
        return cast(ComparisonItem, self.workspace.item(self.name))

    @cached_property
    def _comparison(self) -> "Comparison":
        from stokestui.evaluation import compared  # astropy is slow to import

        result, reference = map(self.workspace.maps, (self._item.result, self._item.reference))
        return compared(result, reference, self._item)

    @cached_property
    def choices(self) -> list[str]:
        return list(self._comparison.pairs)

    def brief(self) -> Page:
        record = read_record(self.folder)  # the depth of a stale one is no longer the item's
        page = scores_page(self.content, record.recipe.settings.get("depth") if record else None)
        with suppress(InputError):  # the scores are shown even if their maps are gone
            if "pixels" not in self.content["B"] and self._item.hides_training(self.workspace):
                return [[plain(UNMARKED, "bold yellow")], *page]
        return page

    def pages(self, choice: str) -> dict[str, Page]:
        result, reference = self._item.result, self._item.reference
        pair, unit = self._comparison.pairs[choice], shown_unit(choice)
        guess, truth, error = (np.where(self._comparison.pixels.scored, v, np.nan) for v in pair)
        sides = self._comparison.result, self._comparison.reference
        ours_from, theirs_from = (", simulated" if maps.simulated else "" for maps in sides)
        placed = partial(replace, cards=self._comparison.result.cards)
        theirs = placed(
            map_image(choice, pair.reference, f"Reference: {reference}{theirs_from}", unit)
        )
        ours = replace(theirs, values=pair.result, title=f"Result: {result}{ours_from}")
        difference = placed(map_image(choice, -error, "Result − reference", unit, signed=True))
        scatter = Density(truth, guess, f"{choice} ({unit}), result against reference")
        with np.errstate(all="ignore"):
            percent = np.where(truth != 0, 100 * error / truth, np.nan)
        relative = map_image(
            choice, percent, f"{choice}: (reference − result) / reference", "%", signed=True
        )
        return {
            "Metrics": [*self.brief(), [theirs, ours, difference]],
            "Maps": [[theirs, ours, difference]],
            "Scatter": [[scatter]],
            "Percent": [[placed(relative)]],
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
        found = outliers(image, jump, choice == "AZIMUTH" and item.azimuth == "circular")
        ys, xs = np.nonzero(found & self._comparison.pixels.scored)
        return Density(xs, ys, f"{len(xs):,} outliers: {owner}", (0, max(image.shape)), ("x", "y"))
