"""How often the KS tests reject a true law: python -m tests.benchmarks.calibration [TRIALS]"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from stokestui.residuals.fitting import fit_and_test
from stokestui.residuals.verdict import LAW_NAMES, outcome
from stokestui.settings import MixtureSettings
from tests.residuals import cases

CASES = [("independent", "lognormal_mixture", s) for s in (0, 0.5, 1, 1.5)]
CASES += [(correlation, "lognormal_mixture", 0.5) for correlation in cases.CORRELATIONS[1:]]
CASES += [
    (correlation, law, 0)
    for law in ("gaussian", "laplace", "finite_mixture")
    for correlation in cases.CORRELATIONS[::2]
]


def row(index, trials):
    correlation, law, s = CASES[index]
    rejections = []
    for trial in range(trials):
        random = np.random.default_rng([index, trial])
        special = {"laplace": cases.laplace, "finite_mixture": cases.two_gaussians}.get(law)
        values = special(correlation, random) if special else cases.mixture(correlation, s, random)
        tests = fit_and_test(values, MixtureSettings()).tests
        calibrated, gaussian = (outcome(tests[name]) == "rejected" for name in (law, "gaussian"))
        rejections.append([calibrated, tests[law]["p_naive"] <= 0.05, gaussian])
    name = LAW_NAMES[law] + f", s = {s}" * (law == "lognormal_mixture")
    rates = " | ".join(f"{100 * rate:.1f}" for rate in np.mean(rejections, 0))
    return f"| {name} | {correlation} | {rates} |"


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers, which each have a core
    print("| True law | Correlation | Rejected (%) | By the textbook p | Gaussian rejected |")
    print("|---|---|---|---|---|")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        trials = int(sys.argv[1]) if sys.argv[1:] else 1000
        for line in pool.map(row, range(len(CASES)), [trials] * len(CASES)):
            print(line, flush=True)
