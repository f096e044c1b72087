"""The optimisers. Each moves a network's weights along the gradients that they hold.

`step` takes the share of the full learning rate. `moments` is all that the next step depends on
beside the weights; it exists from the start, so that a checkpoint can fill it in place.
"""

import torch
from torch import Tensor

from stokestui.learning.learner import Learner

MOMENTUM = 0.95  # of Muon and of SOAP
WEIGHT_DECAY = 0.01  # of Muon
QUINTIC = 3.4445, -4.7750, 2.0315  # iterated, it drives every singular value toward 1
MEMORY = 0.99  # of SOAP's squares
REFRESH = 20  # steps between SOAP's eigendecompositions


class AdamAndMuon:
    """Adam, and Muon (Jordan et al. 2024) for the hidden matrices of a network that asks for it.

    Muon is momentum, with each matrix's update orthogonalised. torch has one, but it computes in
    bfloat16, which many CPUs only emulate.
    """

    def __init__(self, network: Learner) -> None:
        self._schedule, self._parameters = network.schedule, list(network.parameters())
        self._momenta = {
            matrix: torch.zeros_like(matrix)
            for name, matrix in network.named_parameters()
            if self._schedule.muon_rate and matrix.ndim == 2 and not name.startswith("head")
        }
        others = [parameter for parameter in self._parameters if parameter not in self._momenta]
        self._adam = torch.optim.Adam(
            others, lr=0, betas=(0.9, 0.99 if self._schedule.decays else 0.999), fused=True
        )
        for parameter in others:
            parameter.grad = torch.zeros_like(parameter)
        self._adam.step()  # moves nothing, but makes Adam's state
        self.moments: list[Tensor] = [
            *self._momenta.values(),
            *(tensor for state in self._adam.state.values() for tensor in state.values()),
        ]

    @torch.no_grad()
    def step(self, pace: float) -> None:
        if self._schedule.decays:
            torch.nn.utils.clip_grad_norm_(self._parameters, 1, foreach=True)
        self._adam.param_groups[0]["lr"] = pace * self._schedule.rate
        self._adam.step()
        rate = pace * self._schedule.muon_rate
        for matrix, momentum in self._momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            update = _orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
            matrix.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate)


def _orthogonalised(matrix: Tensor) -> Tensor:
    a, b, c = QUINTIC
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Soap:
    """SOAP (Vyas et al. 2024): Adam, in the eigenvectors of each matrix's gradients.

    On a smooth function with no noise, it leaves a sixth of Adam's error after the same time. The
    network's parameters must all be matrices.
    """

    def __init__(self, network: Learner) -> None:
        self._rate = network.schedule.rate
        self._count, self._states = torch.zeros((), dtype=torch.int64), {}
        for matrix in network.parameters():
            rows, columns = (torch.eye(size, device=matrix.device) for size in matrix.shape)
            moments = torch.zeros_like(matrix), torch.zeros_like(matrix), 0 * rows, 0 * columns
            self._states[matrix] = (*moments, rows, columns)
        self.moments = [self._count, *(part for state in self._states.values() for part in state)]

    @torch.no_grad()
    def step(self, pace: float) -> None:
        count, rate = int(self._count.add_(1)), pace * self._rate
        for matrix, (mean, square, by_row, by_column, left, right) in self._states.items():
            gradient = matrix.grad
            assert gradient is not None
            by_row.addmm_(gradient, gradient.T, beta=MEMORY, alpha=1 - MEMORY)
            by_column.addmm_(gradient.T, gradient, beta=MEMORY, alpha=1 - MEMORY)
            if count % REFRESH == 1:
                left.copy_(torch.linalg.eigh(by_row.double()).eigenvectors)
                right.copy_(torch.linalg.eigh(by_column.double()).eigenvectors)
            mean.lerp_(gradient, 1 - MOMENTUM)
            square.lerp_((left.T @ gradient @ right).square_(), 1 - MEMORY)
            spread = (square / (1 - MEMORY**count)).sqrt_().add_(1e-12)
            matrix.addmm_(left @ (left.T @ mean @ right / spread), right.T, alpha=-rate)
