"""What a Dask worker is asked to do. It is sent names, and opens the workspace itself."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import stokestui
from stokestui.base.errors import InputError
from stokestui.evaluation.studies import Experiment, Run, run_experiment
from stokestui.workspace.items import ResultItem, StudyItem

if TYPE_CHECKING:
    from stokestui.data.fits.mapfile import Tile
    from stokestui.inversion.method import Method
    from stokestui.inversion.tiles import Part
    from stokestui.workspace.workspace import Workspace


class Order(NamedTuple):
    root: Path
    name: str
    recipe: str  # its digest, so that no worker goes by another version of the step
    device: str

    def open(self) -> "Workspace":
        workspace = stokestui.Workspace(self.root).quiet()
        if workspace.survey().recipe(self.name).digest != self.recipe:
            raise InputError(f"a worker sees other settings or inputs for {self.name}")
        return workspace


@lru_cache(maxsize=2)
def _inverter(order: Order) -> "Method":
    from stokestui.inversion.methods import method_for

    workspace = order.open()
    item = workspace.item(order.name)
    assert isinstance(item, ResultItem)
    model = workspace.output(item.model) if item.model else None
    return method_for(workspace.observation(order.name), model, item, order.device)


def invert_tiles(order: Order, parts: Sequence["Part"]) -> list["Tile"]:
    from stokestui.inversion.tiles import tile_of

    return [tile_of(_inverter(order), part) for part in parts]


def study_runs(order: Order, experiment: Experiment) -> list[Run]:
    workspace = order.open()
    item = workspace.item(order.name)
    assert isinstance(item, StudyItem)
    return run_experiment(
        experiment, *workspace.study_sets(item), item, threads=1, device=order.device
    )
