"""A trained network, and its folder on disk."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.data.footprint import Footprint
from stokestui.learning.history import WEIGHTS, History, read_history, save_trained
from stokestui.networks.architecture import Cnn, Network
from stokestui.networks.baselines import Svr, mlp, paper_cnn
from stokestui.networks.description import (
    STRATIFIED_SHAPE,
    Architecture,
    Description,
    ModelGrid,
    read_description,
)
from stokestui.networks.learnt import load_learnt, save_learnt
from stokestui.networks.stratified_cnn import StratifiedCnn
from stokestui.settings import Kind
from stokestui.settings.atmospheres import LTE, PARAMETERS
from stokestui.settings.light import Light


@dataclass(frozen=True)
class Model:
    network: Network = field(repr=False)
    description: Description
    history: History = field(default_factory=list, repr=False)
    learnt: tuple[Footprint, ...] = field(default=(), repr=False)  # its training pixels

    def save(self, folder: PathLike) -> None:
        """Write model.safetensors, model.toml, history.csv and pixels.npz."""
        weights = save(self.network.state_dict())
        save_trained(folder, weights, "model.toml", self.description, self.history)
        save_learnt(folder, self.learnt)


def target_count(atmosphere: str, light: Light) -> int:
    return len(PARAMETERS[atmosphere]) + 1 + light.finds_shares  # the azimuth has two


def new_network(
    kind: Kind,
    grid: ModelGrid,
    atmosphere: str,
    light: Light,
    architecture: Architecture | None = None,
) -> Network:
    if atmosphere == LTE:
        return StratifiedCnn(architecture or STRATIFIED_SHAPE, len(grid.wavelength))
    if kind == "cnn":
        targets = target_count(atmosphere, light)
        return Cnn(
            architecture or Architecture(), len(grid.wavelength), targets, light.finds_shares
        )
    baselines: dict[str, Callable[[int], Network]] = {
        "paper-cnn": paper_cnn,
        "mlp": mlp,
        "svr": Svr,
    }
    return baselines[kind](len(grid.wavelength))


def load_model(folder: PathLike) -> Model:
    """The network in a folder that `Model.save` or a workspace wrote."""
    folder = Path(folder).expanduser()
    description, path = read_description(folder), folder / WEIGHTS
    with torch.device("meta"):  # allocates nothing, whatever sizes the description claims
        network = new_network(
            description.kind,
            description.grid,
            description.atmosphere,
            description.light,
            description.architecture,
        )
    try:
        network.load_state_dict(load_file(path), assign=True)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: is missing or damaged, or does not match model.toml") from error
    return Model(network, description, read_history(folder), load_learnt(folder))
