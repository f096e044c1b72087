"""[results]: maps, by a fit, by a network or from a file."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from stokestui.base.finding import find_files
from stokestui.kernels import devices
from stokestui.settings.atmospheres import LTE
from stokestui.settings.fits import FILE_KEYS, InvertSettings
from stokestui.workspace.sections.base import (
    Item,
    Made,
    Need,
    Offer,
    OfferBasis,
    Outputs,
    Task,
    TypedKeys,
    Worker,
    named_after_sections,
)

if TYPE_CHECKING:
    from stokestui.data.maps import Maps


class ResultItem(InvertSettings, Item):
    section = "results"
    algorithm = 4
    live = True
    typed = TypedKeys(text=("observation", "model"), files=(*FILE_KEYS, "fixed"))

    observation: str | None = None
    model: str | None = None
    path: str | None = None
    series: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        imported = self.path is not None or self.series is not None
        if not imported and self.observation is None:
            raise ValueError("give an `observation` to invert, or the `path` of existing maps")
        if self.series and (self.path or self.observation):
            raise ValueError("a `series` of existing maps takes no `path` or `observation`")
        own = {"path", "series", "observation", "disambiguate", "trust_frame"}
        if imported and (unused := self.model_fields_set - own):
            defaults = InvertSettings().part(InvertSettings)
            if any(getattr(self, key) != defaults.get(key) for key in unused):
                raise ValueError(f"maps from a `path` take no {' or '.join(sorted(unused))}")
        self.check_model(self.model)
        return self

    @classmethod
    def offer(cls, basis: OfferBasis) -> Offer:
        observation = basis.latest("observations")
        model = basis.selected if basis.selected == basis.latest("models") else None
        selected = basis.items.get(basis.selected or "")
        return Offer(
            "A result: maps, by a fit or a network",
            f"{observation}_{model or 'me'}" if observation else "maps",
            {"observation": observation, "model": model},
            then="comparisons" if isinstance(selected, cls) and selected.model else "models",
        )

    @property
    def parts_a_message(self) -> int:
        """Tiles for at least a tenth of a second, beside which a message costs little."""
        return 4 if self.is_plain and self.atmosphere != LTE else 1

    def needs(self) -> list[Need]:
        return named_after_sections(observation=self.observation, model=self.model)

    def cannot_meet(self, need: Need) -> str | None:
        fault = "needs an `observation`, to pair its maps with spectra"
        return fault if need.spectra and not self.observation else None

    def paths(self) -> tuple[str, ...]:
        return (self.path,) if self.path else self.files()

    def processor(self, device: str) -> devices.Device | None:
        if self.path or self.series:
            return None
        return devices.foreseen(device, for_network=bool(self.model))

    def make(self, task: Task) -> Made:
        return self._invert(task) if self.path is None else self._import(task, self.path)

    def worker(self, workspace: Outputs, device: str) -> Worker:
        from stokestui.inversion.choosing import method_for
        from stokestui.inversion.tiles import tile_of

        # A worker fits one small tile at a time, which cannot fill a GPU.
        device = "cpu" if device == "auto" else device
        observation = workspace.observation(str(self.observation))
        method = method_for(
            observation, self._model_folder(workspace), self.anchored(workspace.root), device
        )
        return partial(tile_of, method)

    def _model_folder(self, workspace: Outputs) -> Path | None:
        return workspace.output(self.model) if self.model else None

    def _invert(self, task: Task) -> Made:
        from stokestui.inversion.inverting import invert

        observation = task.workspace.observation(str(self.observation))
        maps = invert(
            observation,
            self._model_folder(task.workspace),
            output=task.folder / "maps.fits",
            checkpoint=task.checkpoint,
            threads=task.threads,
            device=task.device,
            progress=task.progress,
            spread=task.spread,
            **self.anchored(task.workspace.root).part(InvertSettings),
        )
        _keep_flux(task, maps)
        return Made(maps.simulated, observation.calibration())

    def _import(self, task: Task, path: str) -> Made:
        from stokestui.instruments import read_maps
        from stokestui.inversion.inverting import disambiguate

        maps = read_maps(find_files(path, task.workspace.root))
        if self.observation:
            maps = task.workspace.observation(self.observation).aligned(maps, path)
        if self.disambiguate:
            maps = disambiguate(
                maps, self.method, trust_frame=self.trust_frame, threads=task.threads
            )
        maps.write(task.folder / "maps.fits")
        _keep_flux(task, maps)
        return Made(maps.simulated)


def _keep_flux(task: Task, maps: "Maps") -> None:
    """Of a scan, for the series to show against time."""
    from stokestui.evaluation.flux import unsigned_flux

    if "/" in task.name:
        task.write_json("flux.json", unsigned_flux(maps))
