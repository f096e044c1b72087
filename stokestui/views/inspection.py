"""Looking into maps: where the fit is worst or flagged, colour limits, and the field's arrows."""

from functools import cached_property

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.quantities import FIELD, FLAG_NAMES, Flag
from stokestui.plots.image import Directions, MapImage
from stokestui.views.maps import MapView
from stokestui.views.places import numbers_in

RANKED = 1000  # the worst pixels that can be stepped through
ARROW_SHARE = 0.15  # of the strongest transverse field, below which no arrow is drawn
# These mark the quiet Sun and the sky, and would bury the pixels where something went wrong.
_USUAL = Flag.NO_DATA | Flag.WEAK_AZIMUTH


class Inspection:
    """Of one view. Each answer reads whole maps, and is kept."""

    def __init__(self, view: MapView) -> None:
        self.view = view

    def worst(self, rank: int) -> tuple[int, int, str]:
        """The y and x of the pixel whose χ² has that rank, 0 being the largest, and a caption."""
        rank %= len(self._ranking)
        y, x = divmod(int(self._ranking[rank]), self.view.maps.shape[1])
        chi2 = self.view.maps.rows("CHI2", slice(y, y + 1))[0, x]
        return y, x, f"CHI2 {chi2:.4g} is number {rank + 1} from the worst."

    def flagged(self, y: int, x: int, by: int, flag: Flag | None) -> tuple[int, int, str]:
        """The next flagged pixel after this one, row by row, or for `by` = −1 the one before."""
        faults = [kind for kind in self.flag_counts if kind not in _USUAL]
        kinds = [flag] if flag else faults or list(self.flag_counts)
        if not (places := np.flatnonzero(self._flags & sum(kinds))).size:
            raise InputError(f"No pixel is flagged{f' as {FLAG_NAMES[flag]!r}' if flag else ''}.")
        columns = self.view.maps.shape[1]
        after = np.searchsorted(places, y * columns + x, "right" if by > 0 else "left")
        index = int(after if by > 0 else after - 1) % places.size
        names = ", ".join(FLAG_NAMES[kind] for kind in kinds)
        y, x = divmod(int(places[index]), columns)
        return y, x, f"{index + 1:,} of {places.size:,} flagged: {names}."

    @cached_property
    def flag_counts(self) -> dict[Flag, int]:
        """Of the flags that any pixel has."""
        counts = {flag: int(np.count_nonzero(self._flags & flag.value)) for flag in Flag}
        return {flag: count for flag, count in counts.items() if count}

    @cached_property
    def directions(self) -> Directions:
        view = self.view
        if not all(name in view.shown for name in FIELD):
            raise InputError("These maps have no field to draw; those of a result do.")
        resolved = "AZIMUTH_RESOLVED" in view.shown
        azimuth = view.written("AZIMUTH_RESOLVED" if resolved else "AZIMUTH")
        transverse = view.written("B") * np.sin(np.radians(view.written("INCLINATION")))
        known = np.isfinite(transverse) & (self._flags & _USUAL.value == 0)
        if not known.any():
            raise InputError("No pixel has a known azimuth.")
        least = float(f"{ARROW_SHARE * np.percentile(transverse[known], 99):.2g}")
        return Directions(np.where(known & (transverse > least), azimuth, np.nan), resolved, least)

    @cached_property
    def _flags(self) -> np.ndarray:
        if "FLAGS" not in self.view.maps:
            return np.zeros(self.view.maps.shape, np.int16)
        return np.nan_to_num(self.view.written("FLAGS")).astype(np.int16)

    @cached_property
    def _ranking(self) -> np.ndarray:
        chi2 = self.view.written("CHI2").ravel() if "CHI2" in self.view.maps else np.array([])
        if not (count := min(RANKED, int(np.count_nonzero(~np.isnan(chi2))))):
            raise InputError("These maps have no CHI2; those of a fit do.")
        worst = np.argpartition(-chi2, count - 1)[:count]  # NaN sorts last
        return worst[np.argsort(-chi2[worst])]


def limits_named(text: str, image: MapImage) -> tuple[float, float] | None:
    """From "low, high" or the high one alone, which a scale about zero mirrors. None if empty."""
    numbers = numbers_in(text.removesuffix(image.unit).replace(" to ", " ").removeprefix("±"))
    if not numbers:
        return None
    if len(numbers) == 1:
        low, high = image.limits
        numbers = [-abs(numbers[0]), abs(numbers[0])] if low == -high else [low, numbers[0]]
    if len(numbers) != 2 or numbers[0] >= numbers[1]:
        raise InputError("give the lower limit, and then a higher one")
    return numbers[0], numbers[1]
