"""The training loop."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stokestui.networks.architecture import Cnn
from stokestui.networks.checkpoint import restore_state, save_state
from stokestui.networks.description import History
from stokestui.networks.muon import Muon
from stokestui.parallel import Progress

BATCH = 1024
ADAM_RATE, MUON_RATE, WARM_UP = 3e-3, 1e-2, 0.03
# The error that counts as 1 in the loss: in B (G), γ (rad), and cos and sin 2φ. For the other
# targets it is this many of their own spreads.
FIELD_UNITS, OTHER_UNITS = (100, 0.2, 1, 1), 20


class Table(NamedTuple):
    features: Tensor
    targets: Tensor


class Optimiser:
    """Muon for the hidden matrices and AdamW for the rest."""

    def __init__(self, network: Cnn) -> None:
        self._network, parameters = network, list(network.parameters())
        self._muon = Muon(p for p in parameters if p.ndim == 2 and p is not network.head.weight)
        others = [p for p in parameters if p not in self._muon.momenta]
        self._adam = torch.optim.AdamW(others, lr=0, betas=(0.9, 0.99), fused=True)
        for parameter in others:
            parameter.grad = torch.zeros_like(parameter)
        self._adam.step()  # moves nothing, but makes the state that a checkpoint fills

    def step(self, loss: Tensor, pace: float) -> None:
        self._network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1, foreach=True)
        self._adam.param_groups[0]["lr"] = pace * ADAM_RATE
        self._adam.step()
        self._muon.step(pace * MUON_RATE)

    def tensors(self) -> dict[str, Tensor]:
        """All that the next step depends on."""
        adam = [tensor for state in self._adam.state.values() for tensor in state.values()]
        moments = enumerate([*self._muon.momenta.values(), *adam])
        return self._network.state_dict() | {f"moment{i}": tensor for i, tensor in moments}


def optimise(
    network: Cnn,
    training: Table,
    validation: Table,
    epochs: int,
    seed: int,
    checkpoint: Path | None,
    progress: Progress,
) -> History:
    """Train in place. Progress counts the pixels shown."""
    units = torch.cat([torch.tensor(FIELD_UNITS), OTHER_UNITS * network.target_spread[4:]])
    optimiser, count = Optimiser(network), len(training.targets)
    history = restore_state(checkpoint, optimiser.tensors()) if checkpoint else []
    batches = math.ceil(count / BATCH)
    for epoch in range(len(history), epochs):
        order, total = (
            torch.from_numpy(np.random.default_rng([seed, epoch]).permutation(count)),
            0.0,
        )
        for step, batch in enumerate(order.tensor_split(batches), epoch * batches):
            predicted = network(training.features.index_select(0, batch))
            loss = ((predicted - training.targets[batch]).abs().mean(0) / units).sum()
            share = (step + 0.5) / (epochs * batches)
            optimiser.step(loss, min(share / WARM_UP, 1 - share))
            total += loss.item()
            progress((step + 1) * count // batches, epochs * count)
        history.append(
            {"epoch": epoch + 1, "loss": total / batches, **_validate(network, validation, units)}
        )
        if checkpoint:
            save_state(checkpoint, optimiser.tensors(), history)
    return history


@torch.no_grad()
def _validate(network: Cnn, validation: Table, units: Tensor) -> dict[str, float]:
    predicted, true = network(validation.features), validation.targets
    error = (predicted - true).abs().mean(0)
    turn = torch.complex(predicted[:, 2], predicted[:, 3]) * torch.complex(true[:, 2], -true[:, 3])
    return {
        "validation_loss": (error / units).sum().item(),
        "mae_b": error[0].item(),
        "mae_inclination": math.degrees(error[1]),
        "mae_azimuth": math.degrees(turn.angle().abs().mean() / 2),
    }
