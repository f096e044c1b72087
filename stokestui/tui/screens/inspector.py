"""The map screen, with the keys that find a pixel and change how the map is drawn."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual.binding import Binding, BindingType

from stokestui.data.quantities import FLAG_NAMES, Flag
from stokestui.tui.screens.base import Failure
from stokestui.tui.screens.maps import MapScreen
from stokestui.views.text import plain
from stokestui.views.view import View

if TYPE_CHECKING:  # NumPy is behind these, and the screen appears before it is loaded
    from stokestui.plots.image import Directions, MapImage
    from stokestui.views.inspection import Inspection
    from stokestui.views.maps import MapView

Found = tuple[int, int, str]  # y, x and a caption
_KEYS = [
    Binding("g", "go", show=False, tooltip="Go to a pixel, or to a place in arcseconds"),
    Binding("c", "worst(1)", show=False, tooltip="Jump to the worst CHI2, and then the next"),
    Binding("C", "worst(-1)", show=False, tooltip="Jump back to a worse CHI2"),
    Binding("f", "flagged(1)", show=False, tooltip="Jump to the next flagged pixel"),
    Binding("F", "flagged(-1)", show=False, tooltip="Jump to the previous flagged pixel"),
    Binding("exclamation_mark", "choose_flag", show=False, tooltip="Choose the flag to jump to"),
    Binding("v", "limits", show=False, tooltip="Set the colour limits of this map"),
    Binding("a", "arrows", show=False, tooltip="Show or hide the transverse field's arrows"),
    Binding("d", "residuals", show=False, tooltip="Switch between the spectra and their residuals"),
]
_REMINDER = "g go  c worst  f flag  v limits  a arrows  d diff"


class InspectorScreen(MapScreen):
    BINDINGS: ClassVar[list[BindingType]] = [*_KEYS]

    def __init__(self, name: str, ready: View | None = None) -> None:
        super().__init__(name, ready)
        self._limits: dict[str, tuple[float, float] | None] = {}  # by map
        self._arrows = False
        self._directions: Directions | None = None
        self._flag: Flag | None = None
        self._rank = 0  # by χ², of the pixel that was jumped to
        self._rank_at: object = None  # the `_place` that it left
        self._inspected: Inspection | None = None

    @property
    def _inspection(self) -> "Inspection":
        from stokestui.views.inspection import Inspection

        if not self._inspected or self._inspected.view is not self.view:
            self._inspected = Inspection(cast("MapView", self.view))
        return self._inspected

    @property
    def _place(self) -> object:
        return self.shown, self.viewport and self.viewport.cursor.tolist()

    def introduction(self) -> Text:
        return super().introduction() + plain(f"  {_REMINDER}")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if any(action == key.action.partition("(")[0] for key in _KEYS):
            return bool(self.image)
        return super().check_action(action, parameters)

    def styled(self, image: "MapImage") -> "MapImage":
        arrows = self._directions
        if not (arrows and arrows.azimuth.shape == image.values.shape):  # as of another scan
            arrows = None
        limits = self._limits.get(self.choice) or image.limits
        return replace(super().styled(image), limits=limits, directions=arrows)

    def draw(self) -> None:
        super().draw()
        if self._arrows and self.image:  # the depth or the scan may be another
            self._load_arrows()

    def action_go(self) -> None:
        from stokestui.views.places import pixel_named

        if self.viewport:
            maps, (y, x) = cast("MapView", self.view).maps, self.viewport.cursor.tolist()
            self.app.ask(
                "Go to a pixel",
                'x, y from 0. Or arcseconds west and north, such as: -120.5", 45"',
                f"{x}, {y}",
                lambda text: self.go_to(*pixel_named(text, maps.cards, maps.shape)),
            )

    def action_worst(self, by: int) -> None:
        """The steps go on from where the last one ended, and from elsewhere they start again."""
        inspection, goes_on = self._inspection, self._rank_at == self._place
        self._rank = rank = max(self._rank + by, 0) if goes_on else 0
        self._rank_at = self._place

        def arrived() -> None:
            self._rank_at = self._place

        self._jump(lambda: inspection.worst(rank), "c: the next, C: back", arrived)

    def action_flagged(self, by: int) -> None:
        if self.viewport:
            inspection, flag, (y, x) = self._inspection, self._flag, self.viewport.cursor.tolist()
            self._jump(lambda: inspection.flagged(y, x, by, flag), "! chooses")

    def _jump(
        self, find: Callable[[], Found], keys: str, then: Callable[[], None] = lambda: None
    ) -> None:
        def arrive(found: Found | Failure) -> None:
            if isinstance(found, Failure):
                self.say(found[0][0])
            else:
                self.go_to(*found[:2])
                self.say(plain(f"{found[2]}   {keys}"))
                then()

        self.load("jump", find, arrive)

    def action_choose_flag(self) -> None:
        def offer(counts: dict[Flag, int]) -> None:
            flags = [None, *counts]
            labels = ["Any fault", *(f"{FLAG_NAMES[f]} ({n:,})" for f, n in counts.items())]

            def chosen(index: int) -> None:
                self._flag = flags[index]
                self.action_flagged(1)

            first = flags.index(self._flag) if self._flag in flags else 0
            self.app.choose("Flag", labels, first, chosen)

        inspection = self._inspection
        self.app.attempt(lambda: inspection.flag_counts, offer)

    def action_limits(self) -> None:
        from stokestui.views.inspection import limits_named

        if not (image := self.image):
            return
        choice, (low, high) = self.choice, self.styled(image).limits

        def accept(text: str) -> None:
            self._limits[choice] = limits_named(text, image)
            self.show_map()

        title = f"Colour limits of {choice} {f'({image.unit})' if image.unit else ''}".rstrip()
        about = "The lower and the upper, or the upper alone. Empty: from the map"
        self.app.ask(title, about, f"{low:.4g}, {high:.4g}", accept)

    def action_arrows(self) -> None:
        self._arrows, self._directions = not self._arrows, None
        if self._arrows:
            self._load_arrows()
        else:
            self.say(self.introduction())
            self.show_map()

    def _load_arrows(self) -> None:
        def show(found: "Directions | Failure") -> None:
            if isinstance(found, Failure):
                self._arrows, self._directions = False, None
                self.say(found[0][0])
            elif self._arrows and found is not self._directions:
                self._directions = found
                heads = "" if found.resolved else "; no heads, as it is not resolved"
                self.say(plain(f"Arrows: the transverse field over {found.least:g} G{heads}."))
            self.show_map()

        inspection = self._inspection
        self.load("arrows", lambda: inspection.directions, show)

    def action_residuals(self) -> None:
        self.residuals = not self.residuals
        self.show_map()
