"""The surrogate's dense layers, on 16 points at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stokestui.kernels.compiling import inline, kernel
from stokestui.kernels.lanes import WIDTH, as_lanes, load, room_for, store

Layers = list[tuple[np.ndarray, np.ndarray]]  # weights (out, in) and biases, with 8k outputs


@inline
def activation(x: Any, sqrt: Callable[[Any], Any]) -> Any:
    """Shaped like SiLU, without its exponential."""
    return x * (0.5 + 0.5 * x / sqrt(x * x + 4))


def packed(layers: Layers) -> tuple[np.ndarray, np.ndarray]:
    """The sizes, and the numbers in the order of use: for each 8 outputs, biases then weights."""
    blocks = [
        np.column_stack([bias, weight]).reshape(len(bias) // 8, 8, -1) for weight, bias in layers
    ]
    numbers = np.concatenate([block.swapaxes(1, 2).reshape(-1, 8) for block in blocks])
    sizes = [layers[0][0].shape[1], *(len(bias) for _, bias in layers)]
    return np.array(sizes), numbers.astype(np.float32)


def forward(sizes: np.ndarray, numbers: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The outputs (8, point) of packed layers, for features (feature, point)."""
    outputs = np.empty((sizes[-1], features.shape[1]), np.float32)
    _forward(sizes, numbers, features.astype(np.float32), room_for(2, sizes.max()), outputs)
    return outputs


@inline
def _eight(rows: np.ndarray, given: Any, made: Any) -> None:
    """Eight sums at once keep the multipliers busy."""
    w, x = rows[0], 0 * given[0]
    a, b, c, d, e, f, g, h = (
        x + w[0], x + w[1], x + w[2], x + w[3], x + w[4], x + w[5], x + w[6], x + w[7],
    )  # fmt: skip
    for k in range(len(given)):
        w, x = rows[k + 1], given[k]
        a, b, c, d = a + w[0] * x, b + w[1] * x, c + w[2] * x, d + w[3] * x
        e, f, g, h = e + w[4] * x, f + w[5] * x, g + w[6] * x, h + w[7] * x
    made[0], made[1], made[2], made[3], made[4], made[5], made[6], made[7] = a, b, c, d, e, f, g, h


@kernel
def _forward(
    sizes: np.ndarray,
    numbers: np.ndarray,
    features: np.ndarray,
    room: np.ndarray,
    outputs: np.ndarray,
) -> None:
    values, last = as_lanes(room, (2, sizes.max())), len(sizes) - 1
    for point in range(0, features.shape[1], WIDTH):
        for k in range(sizes[0]):
            values[0, k] = load(features[k], point)
        row = 0
        for layer in range(last):
            given, made = values[layer % 2, : sizes[layer]], values[1 - layer % 2]
            for first in range(0, sizes[layer + 1], 8):
                _eight(numbers[row:], given, made[first:])
                row += len(given) + 1
            for k in range(sizes[layer + 1] if layer + 1 < last else 0):
                made[k] = activation(made[k], math.sqrt)
        for k in range(len(outputs)):
            store(outputs[k], point, values[last % 2, k])
