"""A map with a cursor, and the spectra and parameters of the pixel under it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from stokestui.tui.screens.detail import DetailScreen
from stokestui.tui.session import command
from stokestui.tui.widgets.picture import Picture
from stokestui.views.page import Page
from stokestui.views.text import plain
from stokestui.views.view import View

if TYPE_CHECKING:
    from stokestui.plots.image import MapImage, Viewport
    from stokestui.views.maps import MapView

_STRATIFICATION = "Stratification"  # the page that has it beside the map, in place of spectra
_WAYS = {"up": (1, 0), "down": (-1, 0), "left": (0, -1), "right": (0, 1)}
_MOST_VALUE_LINES = 8


def _each_way(action: str, keys: Iterable[str], shown: str, tooltip: str) -> list[Binding]:
    return [
        Binding(key, f"{action}{way}", "", False, shown, priority=True, tooltip=tooltip)
        for key, way in zip(keys, _WAYS.values(), strict=True)
    ]


class MapScreen(DetailScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(key, f"move{way}", show=False, priority=True, tooltip="Move the cursor")
            for key, way in (_WAYS | {"k": (1, 0), "j": (-1, 0)}).items()
        ),
        *_each_way("nudge", "KJHL", "H J K L", "Move by one pixel"),
        *_each_way("nudge", [f"ctrl+{key}" for key in _WAYS], "ctrl+arrows", "Move by one pixel"),
        *_each_way("pan", [f"shift+{key}" for key in _WAYS], "shift+arrows", "Pan"),
        Binding("S", "for_sir", show=False, tooltip="Save this pixel of an LTE fit as SIR's files"),
        Binding("plus,equals_sign", "zoom(2)", "Zoom", tooltip="Zoom in"),
        Binding("minus", "zoom(0.5)", show=False, tooltip="Zoom out"),
        Binding("0", "zoom(0)", show=False, tooltip="Show the whole map"),
        Binding("z", "depth(-1)", "Depth", tooltip="Show the next depth upward"),
        Binding("Z", "depth(1)", show=False, tooltip="Show the next depth downward"),
        # The footer has no room for it in 80 columns.
        Binding("r", "app.run", show=False, tooltip="Run this item, and what it needs"),
    ]

    def __init__(self, name: str, ready: View | None = None) -> None:
        super().__init__(name, ready)
        self.viewport: Viewport | None = None
        self._depth: float | None = None
        self.residuals = False  # in place of the spectra
        self._values: Page = ()

    def body(self) -> ComposeResult:
        yield Static(id="tabs")
        with Horizontal(id="body"):
            with Vertical(id="left"):
                yield Picture([[plain("Loading...")]], id="page")
                yield Picture(id="values")
            yield Picture(id="pixel")
        yield Static(id="place")

    @property
    def image(self) -> "MapImage | None":
        has_map = self.title_of_page in ("Map", _STRATIFICATION)
        return cast("MapImage", self.pages["Map"][0][0]) if has_map else None

    @property
    def _stratified(self) -> "MapView | None":
        """The view, if its maps have several depths."""
        view = cast("MapView | None", self.view)
        return view if view and view.maps.depths else None

    def styled(self, image: "MapImage") -> "MapImage":
        """The map, as the screen's keys have set it."""
        return replace(image, viewport=self.viewport)

    def adjusted(self, view: View) -> View:
        stratified = cast("MapView", view).maps.depths
        return view.at_depth(self._depth) if stratified and self._depth is not None else view

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("move", "nudge", "pan", "zoom"):
            return bool(self.image)
        if action == "depth":
            return bool(self._stratified)
        return super().check_action(action, parameters)

    def draw(self) -> None:
        if self._stratified and "Map" in self.pages:
            self.pages = dict.fromkeys(("Map", _STRATIFICATION), self.pages["Map"]) | self.pages
        self.query("#pixel, #values, #place").set(display=bool(image := self.image))
        self.refresh_bindings()
        if not image:
            super().draw()
            return
        from stokestui.plots.image import Viewport

        if not self.viewport or tuple(self.viewport.shape) != image.values.shape:
            self.viewport = Viewport(image.values.shape)
            self.viewport.cursor[:] = image.nearest_data(*self.viewport.cursor)
        self.show_tabs()
        self.show_map()

    def show_map(self) -> None:
        if (image := self.image) and self.viewport:
            view, (y, x) = cast("MapView", self.view), self.viewport.cursor.tolist()
            self.query_one("#page", Picture).show([[self.styled(image)]])
            spectra = partial(view.spectra, residuals=self.residuals)
            plot = spectra if self.title_of_page == "Map" else view.stratification
            # Apart, since the first spectra of a fit can take a while.
            self.load("values", partial(view.values, y, x, self.choice), self._show_values)
            self.load("pixel", partial(plot, y, x), self.query_one("#pixel", Picture).show)

    def _show_values(self, page: Page) -> None:
        self._values, picture = page, self.query_one("#values", Picture)
        self.query_one("#place", Static).update(page[0][0], layout=False)
        picture.show(page[1:])
        # It only grows, so that the map does not jump from one pixel to the next.
        lines = sum(1 for line in picture.lines if line.text)
        if picture.size.height < (needed := min(lines, _MOST_VALUE_LINES)):
            picture.styles.height = needed

    def exported(self) -> tuple[Page, str, tuple[object, ...]]:
        page, title, words = super().exported()
        if (view := self._stratified) and view.depth is not None:
            title, words = f"{title} at {view.depth:g}", (*words, "--depth", f"{view.depth:g}")
        if not ((image := self.image) and self.viewport):
            return page, title, words
        from stokestui.views.drawings import box_around, map_drawing, pixel_drawing

        shown, (y, x) = cast("MapView", self.view), self.viewport.cursor.tolist()
        styled = self.styled(image)
        limits = None if styled.limits == image.limits else styled.limits
        box = box_around(shown, self.viewport.corners()) if self.viewport.zoom > 1 else None
        arrows = True if styled.directions else None
        if limits:
            words = *words, "--limits", f"{limits[0]:g}:{limits[1]:g}"
        spectra = self.query_one("#pixel", Picture).page if self.title_of_page == "Map" else []
        page = [
            [map_drawing(shown, self.choice, limits, box, arrows)],
            *self._values,
            *pixel_drawing(shown, y, x, spectra),
            *(view.stratification(y, x, tabled=True) if view else []),
        ]
        framing = ["--box", ",".join(f"{low:g}:{high:g}" for low, high in box)] if box else []
        framing += ["--arrows", "true"] if arrows else []
        if framing:  # which only `plot` takes
            return page, f"{title} {x} {y}", ("plot", *words[1:], *framing, "-o", "map.png")
        return page, f"{title} {x} {y}", (*words, "--pixel", f"{x},{y}")

    def action_depth(self, by: int) -> None:
        if view := self._stratified:
            depths = view.maps.depths
            self._depth = depths[(depths.index(view.log_tau) + by) % len(depths)]
            self.view = view.at_depth(self._depth)
            self.select(view.choices.index(self.choice))
            self.say(command("show", ".", self.shown, "--depth", f"{self._depth:g}"))

    def action_move(self, down_up: int, left_right: int) -> None:
        if self.viewport:
            self.viewport.move(down_up, left_right)
            self.show_map()

    def action_nudge(self, down_up: int, left_right: int) -> None:
        if self.viewport:
            y, x = self.viewport.cursor.tolist()
            self.go_to(y + down_up, x + left_right)

    def go_to(self, y: int, x: int) -> None:
        if self.viewport:
            self.viewport.go_to(y, x)
            self.show_map()

    def action_pan(self, down_up: int, left_right: int) -> None:
        if self.viewport:
            self.viewport.pan(down_up, left_right)
            self.show_map()

    def action_for_sir(self) -> None:
        if not (self.image and self.viewport):
            return
        view, (y, x) = cast("MapView", self.view), self.viewport.cursor.tolist()
        words = "export", ".", self.shown, "--pixel", f"{x},{y}", "--format", "sir"

        def save() -> Text:
            from stokestui.views.export import export_for_sir

            folder = export_for_sir(view, y, x, self.app.root / "exports")[0].parent
            return plain(f"Saved exports/{folder.name}\n") + command(*words)

        self.say(plain("Saving..."))
        self.app.attempt(save, self.say)

    def action_zoom(self, factor: float) -> None:
        if self.viewport:
            self.viewport.magnify(factor)
            self.show_map()
