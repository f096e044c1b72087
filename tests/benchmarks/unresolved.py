"""Shares by default, and two components: python -m tests.benchmarks.unresolved"""

import numpy as np

import stokestui
from tests import reference, samples
from tests.benchmarks.common import announce, cpu_seconds

HINODE = samples.HINODE_GRID, samples.PEER_LINES["6301-6302"], 0.025
HMI = samples.HMI_GRID, samples.PEER_LINES["6173"], 0.075


def observed(truth, share, sampling, noise):
    """From the independent synthesis, through a Gaussian PSF."""
    grid, lines, fwhm = sampling

    def seen(atmosphere):
        return reference.smeared(atmosphere, grid, lines, reference.gaussian(fwhm), 0.007, 2 * fwhm)

    calm = seen(truth | {"B": 0 * truth["B"]})
    stokes = samples.with_noise(calm + share[:, None, None] * (seen(truth) - calm), noise)
    return stokestui.from_array(stokes, grid, lines, psf=fwhm, continuum=1, noise=noise)


def plage(name, sampling, noise, count=2000):
    random = np.random.default_rng(21)
    truth = samples.atmospheres(count, 21, (1000, 1800), (0.026, 0.036), (6, 25))
    truth["INCLINATION"], share = random.uniform(5, 50, count), random.uniform(0.2, 0.5, count)
    flux = share * truth["B"] * np.cos(np.radians(truth["INCLINATION"]))
    print(f"{name} plage (simulated), shares of 0.2 to 0.5, noise {noise:g}")
    observation = observed(truth, share, sampling, noise)
    for label, keys in ("default", {}), ("no shares", {"filling_factor": False}):
        maps = stokestui.invert(observation, **keys)
        bz, turn = abs(maps["BZ"] / flux - 1), abs(maps["INCLINATION"] - truth["INCLINATION"])
        print(
            f"  {label:10} Bz off by {np.median(bz):.1%} ({np.quantile(bz, 0.99):.1%} at the 99th"
            f" percentile), inclination by {np.median(turn):.1f}° ({np.quantile(turn, 0.99):.1f}°),"
            f" within 2σ in {np.mean(turn < 2 * maps['INCLINATION_ERR']):.0%}"
        )
    filled = samples.atmospheres(10 * count, 22, (10, 2500), (0.026, 0.036), (6, 25))
    filled["B"][::2] /= 8
    maps = stokestui.invert(observed(filled, np.ones(10 * count), sampling, noise))
    print(f"  of filled pixels, {np.mean(maps['FILLED_SHARE'] < 1):.3%} get a share")


def on_the_slits():
    observation = stokestui.read(samples.SHARED / "hinode" / "SP3D*.fits")
    first = stokestui.invert(observation)
    penumbra = (abs(first["CONTINUUM"] - 0.69) < 0.19) & (first["POLARISATION"] > 0.08)
    print(f"Hinode slits (observed); χ² is of {penumbra.sum()} penumbral pixels")
    for atmosphere in "milne-eddington", "lte":
        for keys in {"filling_factor": False}, {}, {"components": 2}:

            def fit(atmosphere=atmosphere, keys=keys):
                return stokestui.invert(observation, atmosphere=atmosphere, threads=1, **keys)

            fit()  # loads or compiles the kernels
            maps, seconds = cpu_seconds(fit, 3 if atmosphere == "lte" else 11)
            chi2, shared = maps["CHI2"][penumbra], np.sum(maps.get("FILLED_SHARE", 1) < 1)
            print(
                f"  {atmosphere:15} {keys!s:26} median χ² {np.median(chi2):.2f},"
                f" {1e6 * seconds / 768:,.0f} µs a pixel, {shared} shares"
            )


if __name__ == "__main__":
    announce()
    plage("Hinode", HINODE, 1e-3)
    plage("HMI", HMI, 1e-3)
    plage("HMI", HMI, 3e-3)
    on_the_slits()
