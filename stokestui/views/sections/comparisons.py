"""A comparison: its metrics, and the two sets of maps against each other."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, cast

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
    from stokestui.evaluation.comparison import Comparison

MOST_SHOWN = 2**19  # pixels of a map


class _Plotted(NamedTuple):
    """One quantity. The maps are thinned, while the scatter and the outliers count every pixel."""

    result: np.ndarray
    reference: np.ndarray
    error: np.ndarray  # NaN where it is not scored
    scatter: Density
    outliers: list[Density]  # of the reference and of the result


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
        return list(self._comparison.ranges)

    def brief(self) -> Page:
        record = read_record(self.folder)  # the depth of a stale one is no longer the item's
        page = scores_page(self.content, record.recipe.settings.get("depth") if record else None)
        with suppress(InputError):  # the scores are shown even if their maps are gone
            if "pixels" not in self.content["B"] and self._item.hides_training(self.workspace):
                return [[plain(UNMARKED, "bold yellow")], *page]
        return page

    def pages(self, choice: str) -> dict[str, Page]:
        result, reference = self._item.result, self._item.reference
        plotted, unit = self._plotted(choice), shown_unit(choice)
        truth, error = plotted.reference, plotted.error
        sides = self._comparison.result, self._comparison.reference
        ours_from, theirs_from = (", simulated" if maps.simulated else "" for maps in sides)
        placed = partial(replace, cards=self._comparison.result.cards, step=self._step)
        theirs = placed(map_image(choice, truth, f"Reference: {reference}{theirs_from}", unit))
        ours = replace(theirs, values=plotted.result, title=f"Result: {result}{ours_from}")
        difference = placed(map_image(choice, -error, "Result − reference", unit, signed=True))
        with np.errstate(all="ignore"):
            percent = np.where(truth != 0, 100 * error / truth, np.nan)
        relative = map_image(
            choice, percent, f"{choice}: (reference − result) / reference", "%", signed=True
        )
        return {
            "Metrics": [*self.brief(), [theirs, ours, difference]],
            "Maps": [[theirs, ours, difference]],
            "Scatter": [[plotted.scatter]],
            "Percent": [[placed(relative)]],
            "Outliers": [plotted.outliers],
        }

    def report(self) -> Page:
        """The metrics, and each quantity laid out as in the figures of Liu et al. (2020)."""
        rows = list(self.brief())
        if self._step > 1:
            thinned = f"The maps show one row and column in {self._step}."
            rows.append([plain(f"{thinned} The scatter plots and outliers count every pixel.")])
        for choice in self.choices:
            pages = self.pages(choice)
            reference, result, _ = pages["Maps"][0]
            rows += [
                [plain(choice)],
                [*pages["Scatter"][0], reference, result],
                [*pages["Percent"][0], *pages["Outliers"][0]],
            ]
        return rows

    @property
    def _step(self) -> int:
        """Rows and columns, from one that is shown to the next."""
        return math.ceil(math.sqrt(math.prod(self._comparison.result.shape) / MOST_SHOWN))

    def _plotted(self, choice: str) -> _Plotted:
        from stokestui.evaluation import limits_of, outliers

        item, comparison, step, none = self._item, self._comparison, self._step, np.empty(0)
        jump, periodic = (
            limits_of(choice, item).outlier,
            choice == "AZIMUTH" and item.azimuth == "circular",
        )
        title = f"{choice} ({shown_unit(choice)}), result against reference"
        scatter = Density(none, none, title, comparison.ranges[choice])
        frame = 0, max(comparison.result.shape)
        places = [Density(none, none, "", frame, ("x", "y")) for _ in range(2)]
        counts, strips, first_row = [0, 0], [], 0
        for pairs, pixels, own in comparison.strips():
            pair, scored = pairs[choice], pixels.scored[own]
            for side, image in enumerate((pair.reference, pair.result)):
                ys, xs = np.nonzero(outliers(image, jump, periodic)[own] & scored)
                places[side].add(xs, first_row + ys)
                counts[side] += len(xs)
            result, reference, error = (image[own] for image in pair)
            known = scored & np.isfinite(error)
            scatter.add(reference[known], result[known])
            shown = np.s_[-first_row % step :: step, ::step]
            strips.append(
                np.array([result[shown], reference[shown], np.where(scored, error, np.nan)[shown]])
            )
            first_row += len(scored)
        for plot, count, owner in zip(places, counts, (item.reference, item.result), strict=True):
            plot.title = f"{count:,} outliers: {owner}"
        result, reference, error = np.hstack(strips)
        return _Plotted(result, reference, error, scatter, places)
