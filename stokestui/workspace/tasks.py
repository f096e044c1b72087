"""What a step is given to work with."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import stokestui
from stokestui.base.parallel import Progress, Spread
from stokestui.settings import SimulateSettings
from stokestui.settings.files import expanded
from stokestui.workspace import remote
from stokestui.workspace.cluster import connected
from stokestui.workspace.items import Item
from stokestui.workspace.records import Recipe
from stokestui.workspace.resources import Resources

if TYPE_CHECKING:
    from stokestui.workspace.workspace import Workspace


class Task(NamedTuple):
    workspace: "Workspace"
    name: str
    folder: Path  # where its files go
    checkpoint: Path  # where it keeps what a second attempt can resume
    recipe: Recipe
    resources: Resources
    progress: Progress
    calibration: dict[str, Any]  # which the step fills in, for its record

    @property
    def threads(self) -> int | None:
        return self.resources.threads

    @property
    def order(self) -> remote.Order:
        return remote.Order(
            self.workspace.root, self.name, self.recipe.digest, self.resources.device
        )

    def spread(self, function: Callable[[Any], Any], together: int = 0) -> Spread | None:
        """On the run's cluster, if it has one. The function may take several parts `together`."""
        if not (address := self.resources.scheduler):
            return None

        def spread(parts: Sequence[Any]) -> Iterator[Any]:
            self.workspace.fingerprints.save()  # or each worker would hash the inputs again
            with connected(address, lambda: self.progress(0, 0)) as cluster:
                if together:
                    groups = (parts[i : i + together] for i in range(0, len(parts), together))
                    yield from chain.from_iterable(cluster.map(function, groups))
                else:
                    yield from cluster.map(function, parts)

        return spread

    def simulation(self, item: Item, settings: SimulateSettings) -> Any:
        config, root = self.workspace.config, self.workspace.root
        placed = {"instrument": config.instrument_of(item, root), "lines": item.line_names()}
        given: dict[str, Any] = settings.model_dump() | placed
        if isinstance(settings.psf, str):
            given["psf"] = str(root / expanded(settings.psf))
        return stokestui.simulate(**given)

    def options(self) -> dict[str, Any]:
        return {"checkpoint": self.checkpoint, "progress": self.progress}

    def processors(self) -> dict[str, Any]:
        return {"threads": self.threads, "device": self.resources.device}
