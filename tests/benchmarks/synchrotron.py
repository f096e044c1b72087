"""Exact coefficients and their surrogates: python -m tests.benchmarks.synchrotron [DISTRIBUTION]"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or the baseline's idle threads would count against it

import sys
import time

import numpy as np

from stokestui import synchrotron
from stokestui.settings.synchrotron import PARAMETERS, TableSettings
from tests.benchmarks.common import announce, cpu_seconds
from tests.synchrotron.reference import NAMES, at

RANGES = {"s": (5, 5e7), "theta": (0.05, 1.55)}


def drawn(ranges, count, seed):
    random, given = np.random.default_rng(seed), {}
    for name, (low, high) in ranges.items():
        share, log = random.random(count), PARAMETERS[name].scale == "log"
        given[name] = low * (high / low) ** share if log else low + (high - low) * share
    nu, theta, s = 10 ** random.uniform(6, 15, count), given["theta"], given.pop("s")
    return given | {
        "nu": nu,
        "B": at(s, 0)["B"] * nu,
        "n_e": 10 ** random.uniform(-3, 9, count),
        "theta": np.where(random.random(count) < 0.5, theta, np.pi - theta),
    }


def nine_networks(count):
    """Points per CPU second of neurosynchro's architecture, in float32 and cache-sized batches."""
    random = np.random.default_rng(0)
    shapes = (3, 300), (300,), (300, 1), (1,)
    networks = [[random.standard_normal(shape, np.float32) for shape in shapes] for _ in range(9)]
    batches = np.array_split(random.random((count, 3), np.float32), count // 500)

    def run():
        return [np.maximum(x @ w + b, 0) @ v + c for x in batches for w, b, v, c in networks]

    return count / cpu_seconds(run, 7)[1]


def timed(function):
    start = time.monotonic()
    return function(), time.monotonic() - start


def main(distribution="power-law"):
    announce()
    ranges = TableSettings(distribution=distribution, ranges=RANGES).all_ranges()
    fresh = drawn(ranges, 10_000, 1)
    synchrotron.exact(distribution, **drawn(ranges, 1, 0))
    true, seconds = cpu_seconds(lambda: synchrotron.exact(distribution, threads=1, **fresh))
    print(f"exact, unshared: {seconds / len(true) * 1e3:.2f} ms of CPU a row")
    table, seconds = timed(lambda: synchrotron.make_table(distribution, ranges=RANGES))
    print(f"a table of {len(table):,} rows: {seconds:.1f} s")
    surrogate, seconds = timed(lambda: synchrotron.train(table))
    print(f"training: {seconds:.0f} s. Errors (%) at {len(true):,} fresh points: median, 95%, 99%")
    with np.errstate(all="ignore"):
        errors = np.where(true != 0, 100 * abs(surrogate.coefficients(**fresh) / true - 1), np.nan)
    for name, own in zip(NAMES, np.nanquantile(errors, [0.5, 0.95, 0.99], axis=0).T, strict=True):
        print(f"  {name:8}", *(f"{error:8.4f}" for error in own))

    many = drawn(ranges, 1_000_000, 2)
    speed = 1e6 / cpu_seconds(lambda: surrogate.coefficients(threads=1, **many), 7)[1]
    baseline = nine_networks(200_000)
    print(f"points per CPU s: {speed:,.0f}, {speed / baseline:.1f} times nine 3-300-1 networks")
    unphysical = 0
    for seed in range(10):
        found = surrogate.coefficients(**drawn(ranges, 1_000_000, 3 + seed))
        sound = (found[:, :2] > 0) & (np.hypot(found[:, 2:4], found[:, 4:6]) <= found[:, :2])
        unphysical += np.count_nonzero(~(sound.all(axis=1) & np.isfinite(found).all(axis=1)))
    print(f"unphysical in ten million calls: {unphysical}")
    rays = [
        max(map(abs, synchrotron.ray_test(surrogate, seed=seed)["error"].values()))
        for seed in range(50)
    ]
    print(f"50 rays, error over I: median {np.median(rays):.4%}, worst {max(rays):.4%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
