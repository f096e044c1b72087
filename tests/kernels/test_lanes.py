"""The SIMD type against NumPy."""

import math
import operator

import numpy as np
import pytest
from numba import njit

from stokestui.kernels import lanes
from stokestui.kernels.lanes import WIDTH, any_lane, lane, load, refilled, store, where

ODD = [0, 1, -1, np.inf, -np.inf, np.nan, 1e-38, 3e38]


def on_lanes(function, a, b):
    compiled = njit(function)

    @njit
    def apply(a, b, out):
        for start in range(0, len(a), WIDTH):
            store(out, start, compiled(load(a, start), load(b, start)))

    out = np.full(len(a) + 1, 7, np.float32)
    apply(a, b, out[:-1])
    assert out[-1] == 7  # a last, partial vector writes nothing past the end
    return out[:-1]


@pytest.fixture(scope="module")
def numbers():
    return np.random.default_rng(0).normal(0, 10, (2, 37)).astype(np.float32)


@pytest.fixture(scope="module")
def odd_pairs():
    return np.reshape(np.meshgrid(ODD, ODD), (2, -1)).astype(np.float32)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: a + b,
        lambda a, b: a - b,
        lambda a, b: a * b,
        lambda a, b: a / b,
        lambda a, b: -a + abs(b),
        lambda a, b: 2 - a / 3 + 0.5 * b,
    ],
)
def test_arithmetic(numbers, function):
    np.testing.assert_allclose(on_lanes(function, *numbers), function(*numbers), 1e-6, 1e-6)


def test_roots_and_extremes(numbers):
    a, b = numbers
    np.testing.assert_array_equal(on_lanes(lambda a, b: math.sqrt(abs(a)), a, b), np.sqrt(abs(a)))
    np.testing.assert_array_equal(
        on_lanes(lambda a, b: min(max(a, -3), b), a, b), np.minimum(np.maximum(a, -3), b)
    )


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_comparisons_see_nan_and_infinity(odd_pairs, name):
    compare = getattr(operator, name)
    found = on_lanes(lambda a, b: where(compare(a, b), 1, 0), *odd_pairs)
    np.testing.assert_array_equal(found, compare(*odd_pairs))


def test_sums_keep_nan_and_extremes_give_their_second_argument_for_it(odd_pairs):
    a, b = odd_pairs
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(on_lanes(lambda a, b: a + b, a, b), a + b)
    np.testing.assert_array_equal(on_lanes(lambda a, b: max(a, b), a, b), np.where(a > b, a, b))


def test_masks_combine(numbers):
    a, b = numbers
    found = on_lanes(lambda a, b: where(((a > 0) & ~(b > 0)) | (a < -10), a, b), a, b)
    np.testing.assert_array_equal(found, np.where(((a > 0) & ~(b > 0)) | (a < -10), a, b))


def test_chosen_lanes_are_refilled_in_order():
    @njit
    def deal(old, new, out):
        values = load(old, 0)
        store(out, 0, refilled(values, values < 0, new, 2))
        return any_lane(values < 0), any_lane(values > 99), lane(values, 5)

    old, out = np.float32([1, -1, -1, 4] * 4), np.empty(WIDTH, np.float32)
    assert deal(old, np.arange(10, 30, dtype=np.float32), out) == (True, False, -1)
    assert out[old < 0].tolist() == list(range(12, 20))
    np.testing.assert_array_equal(out[old > 0], old[old > 0])


def test_arrays_of_lanes_are_aligned_and_seen_as_scalars():
    @njit
    def fill(room, row):
        array = lanes.as_lanes(room, (2, 3))
        array[1, 2] = load(row, 0) + lanes.zeros((4,))[3]
        return lanes.scalars(array)[1, 2].copy(), lanes.scalars(array).ctypes.data % (4 * WIDTH)

    row = np.arange(WIDTH, dtype=np.float32)
    values, misalignment = fill(lanes.room_for(2, 3), row)
    assert (values.tolist(), misalignment) == (row.tolist(), 0)
