import numpy as np
from numba import njit

from stokestui.kernels.functions import exp, gather, log, nearest, sin_cos
from stokestui.kernels.lanes import WIDTH, load, store


@njit
def on_lanes(x, table, out):
    for start in range(0, len(x), WIDTH):
        value = load(x, start)
        results = exp(value), log(exp(value)), *sin_cos(value), gather(table, nearest(abs(value)))
        for i in range(len(results)):
            store(out[i], start, results[i])


def test_they_are_good_to_float32_rounding():
    x, table = (
        np.linspace(-70, 70, 9001, dtype=np.float32),
        np.sqrt(np.arange(71, dtype=np.float32)),
    )
    on_lanes(x, table, out := np.empty((5, len(x)), np.float32))
    exact = x.astype(float)
    np.testing.assert_allclose(out[0], np.exp(exact), rtol=4e-7)
    np.testing.assert_allclose(out[1], exact, rtol=2e-7, atol=4e-7)
    np.testing.assert_allclose(out[2:4], [np.sin(exact), np.cos(exact)], atol=4e-7)
    assert np.array_equal(out[4], table[np.rint(abs(x)).astype(int)])
