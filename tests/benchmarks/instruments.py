"""The instrument model on simulated and observed spectra: python -m tests.benchmarks.instruments"""

import numpy as np

import stokestui
from stokestui.settings.lines import CATALOGUE
from tests import reference, samples
from tests.benchmarks.common import announce, cpu_seconds, true_scene

PIXELS = 20_000


def drawn(chosen):
    truth = true_scene()
    pixels = np.random.default_rng(0).choice(np.flatnonzero(chosen(truth)), PIXELS)
    return {name: truth[name].ravel()[pixels].astype(float) for name in reference.PARAMETERS}


def report(name, observation, truth, **settings):
    stokestui.invert(observation, **settings)
    maps, seconds = cpu_seconds(lambda: stokestui.invert(observation, threads=1, **settings))
    b = "B_INTRINSIC" if "B_INTRINSIC" in maps else "B"
    error = abs(maps[b][0] / truth["B"] - 1)[truth["B"] > 500]
    inside = np.mean(abs(maps[b][0] - truth["B"]) < maps.get(f"{b}_ERR", np.nan))
    filling = f", filling {np.median(maps['FILLING_FACTOR']):.3f}" if "FLUX_B" in maps else ""
    print(
        f"  {name:32} B off by {np.median(error):6.2%} (median), {np.quantile(error, 0.95):7.2%}"
        f" (95%); {inside:4.0%} within B_ERR{filling}; {PIXELS / seconds:9,.0f} pixels per CPU s"
    )


def six_filters():
    print("HMI's six filters on the scene's field (simulated), above 500 G")
    truth, lines = drawn(lambda truth: truth["B"] > 0), [CATALOGUE["FeI-6173"]]
    truth["DOPPLER_WIDTH"] *= 6173 / 15648
    # The scene's line is broad and weak; the real one is narrower and deeper.
    deep = truth | {"DOPPLER_WIDTH": truth["DOPPLER_WIDTH"] / 2, "ETA0": 4 * truth["ETA0"]}
    for line, atmosphere in ("the scene's line", truth), ("a deep line", deep):
        stokes = reference.smeared(
            atmosphere, samples.HMI_GRID, lines, reference.hmi_filter, 0.008, 3
        )
        for psf in True, False:
            observation = stokestui.from_array(
                samples.with_noise(stokes), samples.HMI_GRID, lines, instrument="hmi", psf=psf
            )
            report(f"{line}, psf = {psf}", observation, truth)


def unresolved():
    print("1,500 G in 0.3 of the pixel, in Fe I 15648 with a PSF of 0.1 Å (simulated)")
    truth = drawn(lambda truth: truth["B"] > 0) | {"B": np.full(PIXELS, 1500.0)}
    grid, lines = samples.INFRARED_GRID, samples.INFRARED

    def seen(atmosphere):
        return reference.smeared(atmosphere, grid, lines, reference.gaussian(0.1), 0.025, 0.3)

    stokes = samples.with_noise(reference.partly_filled(seen, truth, 0.3))
    observation = stokestui.from_array(stokes, grid, lines, psf=0.1)
    for keys in {}, {"filling_factor": True}, {"stray_light": True}, {"filling_factor": False}:
        report(str(keys or "the default"), observation, truth, **keys)


def first_guess():
    print("The scene (simulated), above 500 G")
    truth = drawn(lambda truth: truth["B"] > 0)
    observation = stokestui.from_array(samples.noisy(truth), samples.INFRARED_GRID, "FeI-15648")
    report("quick", observation, truth, quick=True)
    report("the fit", observation, truth)


def on_hinode():
    print("Hinode SP slits (observed)")
    files, plain = samples.SHARED / "hinode" / "SP3D*.fits", None
    for psf, settings in (False, {}), (True, {}), (True, {"filling_factor": True}):
        observation = stokestui.read(files, **samples.HINODE_REFERENCE | {"psf": psf})

        def fit(observation=observation, settings=settings):
            return stokestui.invert(observation, threads=1, **settings)

        maps, seconds = fit(), cpu_seconds(fit, 21)[1]
        plain = plain or seconds
        print(
            f"  psf = {psf!s:5} {', '.join(settings):15} {768 / seconds:7,.0f} pixels per CPU s,"
            f" {seconds / plain:.2f} times the time, median χ² {np.nanmedian(maps['CHI2']):.2f}"
        )


if __name__ == "__main__":
    announce()
    six_filters()
    unresolved()
    first_guess()
    on_hinode()
