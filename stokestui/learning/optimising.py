"""The training loop."""

import json
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from stokestui.base.checkpoint import Checkpoint, label_of
from stokestui.base.files import PathLike
from stokestui.base.parallel import Progress
from stokestui.learning.history import History, write_history
from stokestui.learning.learner import Learner
from stokestui.learning.optimisers import AdamAndMuon, Soap

STATE = "state"  # in a checkpoint: the history as a line of JSON, then the tensors
WARM_UP = 0.03  # of all steps
_RANDOM_STATE = threading.RLock()  # there is one for all threads


class Dataset(NamedTuple):
    """What a network is given and what it should answer, with a row for each example."""

    features: Tensor
    targets: Tensor

    def to(self, device: str) -> "Dataset":
        return Dataset(self.features.to(device), self.targets.to(device))


@contextmanager
def threads_restored() -> Iterator[None]:
    """Put torch's thread count back after the block, since the whole process shares it."""
    before = torch.get_num_threads()
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, threads: int, device: str = "cpu") -> Iterator[None]:
    """Set torch's random state and thread count within the block, and put both back after it."""
    with (
        _RANDOM_STATE,
        torch.random.fork_rng(devices=[0] if device == "cuda" else []),
        threads_restored(),
    ):
        torch.set_num_threads(threads)
        torch.manual_seed(seed)
        yield


def optimise(
    network: Learner,
    training: Dataset,
    validation: Dataset,
    epochs: int,
    seed: int,
    checkpoint: PathLike | None,
    progress: Progress,
) -> History:
    """Train the network in place. Progress counts the examples shown.

    A `checkpoint` folder holds the state after each epoch, from which the same call resumes.
    """
    schedule, count = network.schedule, len(training.targets)
    optimiser = Soap(network) if schedule.soap else AdamAndMuon(network)
    weights = network.state_dict()
    state = weights | {f"moment{i}": tensor for i, tensor in enumerate(optimiser.moments)}
    saved = None
    if checkpoint:
        given = [label_of(tensor.cpu()) for tensor in (*training, *validation, *weights.values())]
        saved = Checkpoint(checkpoint, label_of(epochs, seed, given))
    history = _resume(saved, state) if saved else []
    batches = math.ceil(count / schedule.batch)
    for epoch in range(len(history), epochs):
        # Seeded by epoch, so that a resumed run draws the same order and dropout.
        torch.manual_seed(np.random.default_rng([seed, epoch]).integers(2**63))
        order, total = torch.randperm(count).to(training.targets.device), 0.0
        network.train()
        for step, batch in enumerate(order.tensor_split(batches), epoch * batches):
            loss = network.loss(training.features.index_select(0, batch), training.targets[batch])
            network.zero_grad()
            loss.backward()
            share = (step + 0.5) / (epochs * batches)
            optimiser.step(min(share / WARM_UP, 1 - share) if schedule.decays else 1)
            total += loss.item()
            progress((step + 1) * count // batches, epochs * count)
        history.append(
            {"epoch": epoch + 1, "loss": total / batches, **_validate(network.eval(), validation)}
        )
        if saved:
            saved.save(STATE, json.dumps(history).encode() + b"\n" + safetensors.torch.save(state))
            write_history(saved.folder, history)  # for the views that watch
    return history


def _resume(saved: Checkpoint, state: dict[str, Tensor]) -> History:
    """Fill the tensors in place with those that were saved, and return the losses until then."""
    if not (content := saved.load(STATE)):
        return []
    history, tensors = content.split(b"\n", 1)
    for name, tensor in safetensors.torch.load(tensors).items():
        state[name].copy_(tensor)
    return json.loads(history)


@torch.no_grad()
def _validate(network: Learner, validation: Dataset) -> dict[str, float]:
    parts = list(zip(*(tensor.split(2048) for tensor in validation), strict=True))
    loss = sum(network.loss(*part).item() * len(part[0]) for part in parts) / len(
        validation.targets
    )
    return {"validation_loss": loss, **network.scores(parts)}
