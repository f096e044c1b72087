"""[regions]: a resolved result on an equal-area grid, and its SHARP indices."""

from collections.abc import Callable
from typing import Self

from stokestui.base.errors import InputError, suggestion
from stokestui.base.validation import Keys
from stokestui.settings.files import expanded
from stokestui.settings.regions import RegionSettings
from stokestui.workspace.sections.base import Item, Made, Need, Offer, OfferBasis, Task, TypedKeys


class RegionItem(RegionSettings, Item):
    section = "regions"
    summarised = True
    typed = TypedKeys(text=("result", "anchor"), files=("mask",))

    result: str
    follow: bool = True
    anchor: str | None = None  # the scan of a series in which the region is chosen

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        settings = {"result": basis.latest("results")}
        return Offer("A region: its currents, shear and SHARP indices", "ar", settings, "regions")

    def needs(self) -> list[Need]:
        anchors = [Need("anchor", self._anchor, ("results",))] if self._anchor else []
        return [Need("result", self.result, ("results",)), *anchors]

    def on_scan(self, needs: Keys, scans: Callable[[], list[str]]) -> Self:
        known = scans()
        if self.anchor and self.anchor not in known:
            raise InputError(
                f"anchor: there is no scan {self.anchor!r}; {suggestion(self.anchor, known)}"
            )
        anchor = (self.anchor or known[0]) if self.follow else None
        return self.model_copy(update=needs | {"anchor": anchor})

    @property
    def _anchor(self) -> str | None:
        """The result's scan in which the region is chosen, if that is another than this one."""
        series, _, scan = self.result.partition("/")
        return f"{series}/{self.anchor}" if scan and self.anchor not in (None, scan) else None

    def paths(self) -> tuple[str, ...]:
        return (self.mask,) if self.mask else ()

    def make(self, task: Task) -> Made:
        from stokestui.regions.measuring import to_cea
        from stokestui.regions.summary import summary_of

        workspace, keys = task.workspace, self.part(RegionSettings)
        if self.mask:
            keys["mask"] = workspace.root / expanded(self.mask)
        cea = to_cea(
            workspace.maps(self.result),
            **keys,
            anchor=workspace.maps(self._anchor) if self._anchor else None,
            output=task.folder / "cea.fits",
            threads=task.threads,
            progress=task.progress,
        )
        task.write_json("indices.json", summary_of(cea))
        return Made(cea.simulated)
