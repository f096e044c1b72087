"""The training loop."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stokestui.base.checkpoint import label_of
from stokestui.base.parallel import Progress
from stokestui.learning.checkpoint import restore_state, save_state
from stokestui.learning.history import History
from stokestui.learning.learner import Learner
from stokestui.learning.muon import Muon
from stokestui.learning.soap import Soap

WARM_UP = 0.03  # of all steps
_RANDOM_STATE = threading.RLock()  # there is one for all threads


class Table(NamedTuple):
    features: Tensor
    targets: Tensor


class Optimiser:
    """Adam, and Muon for the hidden matrices of a network that asks for it."""

    def __init__(self, network: Learner) -> None:
        self._network, self._schedule = network, network.schedule
        named = dict(network.named_parameters())
        hidden = [p for name, p in named.items() if p.ndim == 2 and not name.startswith("head")]
        self._muon = Muon(hidden if self._schedule.muon_rate else [])
        others = [p for p in named.values() if p not in self._muon.momenta]
        self._adam = torch.optim.Adam(
            others, lr=0, betas=(0.9, 0.99 if self._schedule.decays else 0.999), fused=True
        )
        for parameter in others:
            parameter.grad = torch.zeros_like(parameter)
        self._adam.step()  # moves nothing, but makes the state that a checkpoint fills

    def step(self, loss: Tensor, share: float) -> None:
        """`share` is how much of the training is over."""
        self._network.zero_grad()
        loss.backward()
        pace = 1.0
        if self._schedule.decays:
            pace = min(share / WARM_UP, 1 - share)
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1, foreach=True)
        self._adam.param_groups[0]["lr"] = pace * self._schedule.rate
        self._adam.step()
        self._muon.step(pace * self._schedule.muon_rate)

    def tensors(self) -> dict[str, Tensor]:
        """All that the next step depends on."""
        adam = [tensor for state in self._adam.state.values() for tensor in state.values()]
        moments = enumerate([*self._muon.momenta.values(), *adam])
        return self._network.state_dict() | {f"moment{i}": tensor for i, tensor in moments}


class SoapOptimiser:
    def __init__(self, network: Learner) -> None:
        self._network, self._soap = network, Soap(network)

    def step(self, loss: Tensor, share: float) -> None:
        self._network.zero_grad()
        loss.backward()
        self._soap.step(min(share / WARM_UP, 1 - share) * self._network.schedule.rate)

    def tensors(self) -> dict[str, Tensor]:
        moments = enumerate(self._soap.tensors())
        return self._network.state_dict() | {f"moment{i}": tensor for i, tensor in moments}


@contextmanager
def seeded(seed: int, threads: int, device: str = "cpu") -> Iterator[None]:
    """Leave torch's random state and thread count as they were."""
    with _RANDOM_STATE, torch.random.fork_rng(devices=[0] * (device == "cuda")):
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def optimise(
    network: Learner,
    training: Table,
    validation: Table,
    epochs: int,
    seed: int,
    checkpoint: Path | None,
    progress: Progress,
) -> History:
    """Train in place. Progress counts the pixels shown."""
    optimiser = (SoapOptimiser if network.schedule.soap else Optimiser)(network)
    count = len(training.targets)
    history: History = []
    if checkpoint:
        given = *training, *validation, *network.state_dict().values()
        label = label_of(epochs, seed, [label_of(tensor.cpu()) for tensor in given])
        history = restore_state(checkpoint, optimiser.tensors(), label)
    batches = math.ceil(count / network.schedule.batch)
    for epoch in range(len(history), epochs):
        # Seeded by epoch, so that a resumed run draws the same order and dropout.
        torch.manual_seed(np.random.default_rng([seed, epoch]).integers(2**63))
        order, total = torch.randperm(count).to(training.targets.device), 0.0
        network.train()
        for step, batch in enumerate(order.tensor_split(batches), epoch * batches):
            loss = network.loss(training.features.index_select(0, batch), training.targets[batch])
            optimiser.step(loss, (step + 0.5) / (epochs * batches))
            total += loss.item()
            progress((step + 1) * count // batches, epochs * count)
        history.append(
            {"epoch": epoch + 1, "loss": total / batches, **_validate(network.eval(), validation)}
        )
        if checkpoint:
            save_state(checkpoint, optimiser.tensors(), history, label)
    return history


@torch.no_grad()
def _validate(network: Learner, validation: Table) -> dict[str, float]:
    parts = list(zip(*(tensor.split(2048) for tensor in validation), strict=True))
    loss = sum(network.loss(*part).item() * len(part[0]) for part in parts) / len(
        validation.targets
    )
    return {"validation_loss": loss, **network.scores(parts)}
