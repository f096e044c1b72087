"""What the training loop needs of a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from torch import Tensor, nn


class Schedule(NamedTuple):
    batch: int
    rate: float  # of Adam
    decays: bool  # or stays constant
    muon_rate: float = 0  # for the hidden matrices; 0 leaves them to Adam
    soap: bool = False  # in place of both


class Learner(nn.Module, ABC):
    schedule: ClassVar[Schedule]

    @abstractmethod
    def loss(self, features: Tensor, targets: Tensor) -> Tensor: ...

    def scores(self, batches: Sequence[tuple[Tensor, ...]]) -> dict[str, float]:
        """What to record of the held-out examples, beside their loss."""
        return {}
