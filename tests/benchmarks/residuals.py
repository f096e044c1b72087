"""The residual analysis beside one of scipy's tests: python -m tests.benchmarks.residuals"""

import time

from scipy import stats

from stokestui.residuals import LognormalMixture, fit
from tests.benchmarks.common import announce


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


if __name__ == "__main__":
    announce()
    image = LognormalMixture(2.4, 0.33).rvs((720, 720), seed=0)
    values = image.ravel()
    peer = seconds(
        lambda: stats.goodness_of_fit(stats.laplace, values, statistic="ks", n_mc_samples=199)
    )
    print(f"scipy.stats.goodness_of_fit, one Laplace, 199 resamples: {peer:.2f} s")
    for name, sample in ("series", values), ("map", image):
        ours = seconds(lambda sample=sample: fit(sample))
        print(f"stokestui, everything, as a {name}: {ours:.2f} s, {peer / ours:.0f} times as fast")
