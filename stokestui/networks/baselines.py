"""The three methods of Liu et al. (2020). They take Q, U and V, and give only the field."""

import math

import torch
from torch import Tensor, nn

from stokestui.learning.learner import Schedule
from stokestui.networks.architecture import Network

SCALES = (5000, math.pi, math.pi)  # of B, the inclination and the azimuth
HIDDEN = 1024


class Baseline(Network):
    schedule = Schedule(batch=512, rate=1e-3, decays=False)

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, features: Tensor) -> Tensor:
        b, gamma, phi = (
            self.layers(features.float()) * features.new_tensor(SCALES, dtype=torch.float32)
        ).T
        return torch.stack(
            [b.clamp(min=0), gamma.clamp(0, math.pi), (2 * phi).cos(), (2 * phi).sin()], 1
        )

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        return self._errors(features, targets).mean()

    def _errors(self, features: Tensor, targets: Tensor) -> Tensor:
        phi = torch.atan2(targets[:, 3], targets[:, 2]) / 2 % math.pi
        wanted = torch.stack([targets[:, 0], targets[:, 1], phi], 1) / targets.new_tensor(SCALES)
        return (self.layers(features.float()) - wanted).abs()


class ChannelsFirst(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.transpose(1, 2)


def paper_cnn(wavelengths: int) -> Network:
    """The convolutional network of Liu et al. (2020)."""

    def pair(before: int, channels: int) -> list[nn.Module]:
        first, second = (nn.Conv1d(n, channels, 3, padding="same") for n in (before, channels))
        return [first, nn.ReLU(), second, nn.ReLU()]

    return Baseline(nn.Sequential(
        ChannelsFirst(),
        *pair(3, 64), nn.MaxPool1d(2), *pair(64, 128), nn.MaxPool1d(2), *pair(128, 256),
        *_dense(256 * (wavelengths // 4), dropout=0.25),
    ))  # fmt: skip


def mlp(wavelengths: int) -> Network:
    return Baseline(nn.Sequential(*_dense(3 * wavelengths, dropout=0)))


def _dense(inputs: int, dropout: float) -> list[nn.Module]:
    return [
        nn.Flatten(),
        nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Dropout(dropout),
        nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Dropout(dropout),
        nn.Linear(HIDDEN, len(SCALES)), nn.Tanh(),
    ]  # fmt: skip


class Nystrom(nn.Module):
    """A linear map on an RBF kernel's features, approximated through some training pixels."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.weights, self.bias = nn.Parameter(torch.zeros(HIDDEN, 3)), nn.Parameter(torch.zeros(3))
        self.landmarks = nn.Buffer(torch.zeros(HIDDEN, inputs))
        self.whitening = nn.Buffer(torch.zeros(HIDDEN, HIDDEN))
        self.sharpness = nn.Buffer(torch.ones(()))

    def kernel(self, x: Tensor) -> Tensor:
        # The floor keeps denormal numbers, which are slow, out of the products.
        return (-self.sharpness * torch.cdist(x, self.landmarks).square()).clamp(min=-30).exp()

    def forward(self, features: Tensor) -> Tensor:
        return self.kernel(features.flatten(1)) @ (self.whitening @ self.weights) + self.bias


class Svr(Baseline):
    """Support vector regression, solved in the primal: the exact dual grows as the square."""

    schedule = Schedule(batch=512, rate=3e-2, decays=True)
    layers: Nystrom
    MARGIN, PENALTY = 1e-3, 1e-6

    def __init__(self, wavelengths: int) -> None:
        super().__init__(Nystrom(3 * wavelengths))

    def adapt(self, features: Tensor, targets: Tensor) -> None:
        x, kernel = features.flatten(1), self.layers
        kernel.landmarks[:] = x[torch.arange(HIDDEN) % len(x)]
        kernel.sharpness.fill_(1 / (x.shape[1] * x.var()))
        values, vectors = torch.linalg.eigh(kernel.kernel(kernel.landmarks).double())
        kernel.whitening[:] = vectors / values.clamp(min=1e-4).sqrt()

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        outside = (self._errors(features, targets) - self.MARGIN).clamp(min=0)
        return outside.mean() + self.PENALTY * self.layers.weights.square().sum()
