"""A network that gives a stratified atmosphere, and how far off it expects each value to be."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from stokestui.learning.learner import Schedule
from stokestui.networks.architecture import FIELD_SCALE, Network
from stokestui.networks.description import Architecture
from stokestui.settings.depths import DEPTHS, REFERENCE_DEPTH, STRATIFIED

# The targets, each at every depth. The last two follow from the first two, and then come the
# macroturbulence and the filling factor. Angles are in radians, and T and VMIC are logarithms.
B, GAMMA, PHI, VLOS, LN_T, LN_VMIC, BZ, BT = range(8)
ERROR_NAMES = *STRATIFIED, "BZ", "BT", "VMAC", "FILLING_FACTOR"
PLANES = (LN_VMIC + 1) * len(DEPTHS)
TARGETS, ERRORS = PLANES + 2, (BT + 1) * len(DEPTHS) + 2
# A usual error of each, and how much it counts. The spectra say little of the top and the bottom.
UNITS = 50, 0.05, 0.1, 0.2, 0.01, 0.2, 30, 50
WEIGHTS, END_WEIGHT = (1, 1, 0.5, 1, 1, 0.3, 0.3, 0.3), 0.2


class StratifiedCnn(Network):
    """The last row of its features is not a wavelength, but what else is known of the pixel.

    Biases are the last columns of the matrices, which is how the optimiser wants them.
    """

    schedule = Schedule(batch=512, rate=6e-3, decays=True, soap=True)

    def __init__(self, shape: Architecture, wavelengths: int) -> None:
        super().__init__()
        self.kernel, self.stride = min(shape.kernel, wavelengths), shape.stride
        self.padding = (self.kernel - wavelengths) % self.stride
        positions = (wavelengths + self.padding - self.kernel) // self.stride + 1
        self.stem = _matrix(4 * self.kernel, shape.channels)
        self.entry = _matrix(positions * shape.channels + 4, shape.width)
        hidden = (_matrix(shape.width, shape.width) for _ in range(2 * shape.blocks))
        self.hidden, self.head = nn.ParameterList(hidden), _matrix(shape.width, TARGETS + ERRORS)
        self.head.data *= 0.1
        self.feature_centre = nn.Buffer(torch.zeros(wavelengths + 1, 4))
        self.feature_spread = nn.Buffer(torch.ones(wavelengths + 1, 4))
        self.target_centre = nn.Buffer(torch.zeros(TARGETS))
        self.target_spread = nn.Buffer(torch.ones(TARGETS))
        by_depth = torch.ones(len(DEPTHS)).index_fill(0, torch.tensor([0, -1]), END_WEIGHT)
        weights = torch.cat([torch.outer(torch.tensor(WEIGHTS), by_depth).ravel(), torch.ones(2)])
        self.weights = nn.Buffer(weights / weights.sum())
        units = torch.tensor(UNITS).repeat_interleave(len(DEPTHS))
        self.units = nn.Buffer(torch.cat([units, torch.tensor([0.2, 0.05])]))

    def adapt(self, features: Tensor, targets: Tensor) -> None:
        self.feature_centre[:] = features.mean(0)
        self.feature_spread[:-1] = (features - self.feature_centre)[:, :-1].std((0, 1)) + 1e-6
        self.feature_spread[-1] = features[:, -1].std(0) + 0.01
        self.target_centre[:] = targets.median(0).values
        self.target_spread[:] = (targets - self.target_centre).abs().mean(0)

    def forward(self, features: Tensor) -> Tensor:
        """The targets, and then the logarithms of the errors in `units`."""
        x = (features - self.feature_centre) / self.feature_spread
        spectra = pad(x[:, :-1].flatten(1), (0, 4 * self.padding))
        windows = spectra.unfold(1, 4 * self.kernel, 4 * self.stride)
        found = _applied(self.stem, windows.flatten(0, 1)).view(len(x), -1)
        x = _applied(self.entry, torch.cat([found, x[:, -1]], dim=1))
        for first in range(0, len(self.hidden), 2):
            x = x + _applied(self.hidden[first + 1], silu(_applied(self.hidden[first], silu(x))))
        y, depths = _applied(self.head, x), len(DEPTHS)
        bz, bt = torch.sinh(y[:, : 2 * depths].clamp(-5.5, 5.5) + 1).split(depths, dim=1)
        rest = slice(2 * depths, TARGETS)
        others = self.target_centre[rest] + self.target_spread[rest] * y[:, rest]
        field = FIELD_SCALE * torch.hypot(bz, bt), torch.atan2(bt.abs(), bz)
        return torch.cat([*field, others, y[:, TARGETS:].clamp(-6, 6)], dim=1)

    def errors(self, answer: Tensor) -> Tensor:
        """(pixel, error): how far off it expects the answer to be."""
        return self.units * torch.exp(answer[:, TARGETS:])

    def misses(self, answer: Tensor, targets: Tensor) -> Tensor:
        """(pixel, error): how far off the answer is."""
        gap, azimuths = _with_components(answer) - _with_components(targets), _span(PHI)
        turn = torch.remainder(gap[:, azimuths] + math.pi / 2, math.pi) - math.pi / 2
        return gap.slice_scatter(turn, 1, azimuths.start, azimuths.stop).abs()

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        """The geometric mean of the errors in `units`, with the gradient of its logarithm.

        That is Laplace's likelihood, so each value counts as much as it can be known.
        """
        answer = self(features)
        scaled = self.misses(answer, targets) / self.errors(answer)
        surprise = (scaled + answer[:, TARGETS:]).mean(0) @ self.weights
        return surprise - surprise.detach() + torch.exp(surprise.detach().clamp(max=5) - 1)

    def scores(self, batches: Sequence[tuple[Tensor, ...]]) -> dict[str, float]:
        misses = torch.cat([self.misses(self(features), true) for features, true in batches])
        b, gamma, phi = misses.mean(0)[DEPTHS.index(REFERENCE_DEPTH) :: len(DEPTHS)][:3].tolist()
        return {
            "mae_b": b,
            "mae_inclination": math.degrees(gamma),
            "mae_azimuth": math.degrees(phi),
        }


def _matrix(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(nn.Linear(inputs + 1, outputs).weight)


def _applied(matrix: Tensor, x: Tensor) -> Tensor:
    return torch.addmm(matrix[:, -1], x, matrix[:, :-1].T)


def _span(quantity: int) -> slice:
    return slice(quantity * len(DEPTHS), (quantity + 1) * len(DEPTHS))


def _with_components(values: Tensor) -> Tensor:
    b, gamma = values[:, _span(B)], values[:, _span(GAMMA)]
    parts = (
        values[:, :PLANES],
        b * torch.cos(gamma),
        b * torch.sin(gamma),
        values[:, PLANES:TARGETS],
    )
    return torch.cat(parts, dim=1)
