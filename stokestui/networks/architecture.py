"""The default network: a light convolutional stem on a residual dense body."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from stokestui.learning.learner import Learner, Schedule
from stokestui.networks.description import Architecture

FIELD_SCALE = 60  # G; the field's outputs are linear below it and logarithmic above
# The error that counts as 1 in the loss: in B (G), γ (rad), and cos and sin 2φ. For the other
# targets it is this many of their own spreads.
FIELD_UNITS, OTHER_UNITS = (100, 0.2, 1, 1), 20
SHARE_UNIT = 0.5  # in its logarithm


class Network(Learner):
    """From features (pixel, wavelength, channel) to the first few targets; see `features`."""

    def adapt(self, features: Tensor, targets: Tensor) -> None:
        """Take what is not learnt by descent from a sample of the training pixels."""

    def scores(self, batches: Sequence[tuple[Tensor, ...]]) -> dict[str, float]:
        found = torch.cat([self(features)[:, :4] for features, _ in batches])
        true = torch.cat([targets[:, :4] for _, targets in batches])
        error = (found - true).abs().mean(0)
        turn = torch.complex(found[:, 2], found[:, 3]) * torch.complex(true[:, 2], -true[:, 3])
        return {
            "mae_b": error[0].item(),
            "mae_inclination": math.degrees(error[1]),
            "mae_azimuth": math.degrees(turn.angle().abs().mean() / 2),
        }


class Cnn(Network):
    schedule = Schedule(batch=1024, rate=3e-3, decays=True, muon_rate=1e-2)

    def __init__(
        self, shape: Architecture, wavelengths: int, targets: int, with_share: bool = False
    ) -> None:
        """`with_share`, that is the last target."""
        super().__init__()
        self._with_share = with_share
        self.kernel, self.stride = min(shape.kernel, wavelengths), shape.stride
        self.padding = (self.kernel - wavelengths) % self.stride
        positions = (wavelengths + self.padding - self.kernel) // self.stride + 1
        self.stem = nn.Linear(4 * self.kernel, shape.channels)
        self.entry = nn.Linear(positions * shape.channels, shape.width)
        self.blocks = nn.ModuleList(_block(shape.width) for _ in range(shape.blocks))
        self.head = nn.Linear(shape.width, targets)
        self.head.weight.data *= 0.1
        self.feature_centre = nn.Buffer(torch.zeros(wavelengths, 4))
        self.feature_spread = nn.Buffer(torch.ones(4))
        self.target_centre = nn.Buffer(torch.zeros(targets))
        self.target_spread = nn.Buffer(torch.ones(targets))

    def adapt(self, features: Tensor, targets: Tensor) -> None:
        self.feature_centre[:] = features.mean(0)
        self.feature_spread[:] = (features - self.feature_centre).std((0, 1)) + 1e-6
        self.target_centre[:] = targets.median(0).values
        self.target_spread[:] = (targets - self.target_centre).abs().mean(0) + 1e-3
        self.target_spread[2:4] = 1  # the azimuth's cosine and sine

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        units = torch.cat([targets.new_tensor(FIELD_UNITS), OTHER_UNITS * self.target_spread[4:]])
        if self._with_share:
            units[-1] = SHARE_UNIT
        return ((self(features) - targets).abs().mean(0) / units).sum()

    def forward(self, features: Tensor) -> Tensor:
        x = ((features - self.feature_centre) / self.feature_spread).flatten(1)
        if self.padding:
            x = nn.functional.pad(x, (0, 4 * self.padding))
        # A strided convolution as one matrix product: Conv1d is slow with four channels.
        x = self.entry(silu(self.stem(x.unfold(1, 4 * self.kernel, 4 * self.stride))).flatten(1))
        for block in self.blocks:
            x = x + block(x)
        y = self.head(x)
        bz, bt = torch.sinh(y[:, 0].clamp(-6, 6)), torch.sinh((y[:, 1] + 1.5).clamp(-6, 6)).abs()
        field = torch.stack([FIELD_SCALE * torch.hypot(bz, bt), torch.atan2(bt, bz)], dim=1)
        return torch.cat([field, self.target_centre[2:] + self.target_spread[2:] * y[:, 2:]], dim=1)


def _block(width: int) -> nn.Module:
    return nn.Sequential(nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
