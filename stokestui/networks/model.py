"""A trained network, and its folder on disk."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, replacing, write_toml
from stokestui.learning.history import History, read_history, write_history
from stokestui.networks.architecture import Cnn, Network
from stokestui.networks.baselines import Mlp, PaperCnn, Svr
from stokestui.networks.description import Architecture, Description, Grid, read_description
from stokestui.settings import Kind
from stokestui.settings.atmospheres import PARAMETERS


@dataclass(frozen=True)
class Model:
    network: Network = field(repr=False)
    description: Description
    history: History = field(default_factory=list, repr=False)

    def save(self, folder: PathLike) -> None:
        """Write model.safetensors, model.toml and history.csv."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / "model.safetensors") as partial:
            partial.write_bytes(save(self.network.state_dict()))
        write_toml(folder / "model.toml", self.description)
        if self.history:
            write_history(folder, self.history)


def target_count(atmosphere: str) -> int:
    return len(PARAMETERS[atmosphere]) + 1  # the azimuth has two


def new_network(
    kind: Kind, grid: Grid, atmosphere: str, architecture: Architecture | None = None
) -> Network:
    if kind == "cnn":
        return Cnn(architecture or Architecture(), len(grid.wavelength), target_count(atmosphere))
    baselines: dict[str, Callable[[int], Network]] = {"paper-cnn": PaperCnn, "mlp": Mlp, "svr": Svr}
    return baselines[kind](len(grid.wavelength))


def load_model(folder: PathLike) -> Model:
    """The network in a folder that `Model.save` or a workspace wrote."""
    folder = Path(folder).expanduser()
    description, path = read_description(folder), folder / "model.safetensors"
    with torch.device("meta"):  # allocates nothing, whatever sizes the description claims
        network = new_network(
            description.kind, description.grid, description.atmosphere, description.architecture
        )
    try:
        network.load_state_dict(load_file(path), assign=True)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: is missing or damaged, or does not match model.toml") from error
    return Model(network, description, read_history(folder))
