"""The cnn beyond its training: python -m tests.benchmarks.reach"""

import numpy as np

import stokestui
from stokestui import Flag
from tests import reference, samples
from tests.benchmarks.common import announce


def region(seed, change):
    """A simulated active region whose atmosphere has been changed, and its fit."""
    truth = dict(stokestui.simulate(size=(300, 300), seed=seed).truth)
    truth |= change(truth)
    stokes = stokestui.synthesize(truth, samples.INFRARED_GRID, "FeI-15648")
    stokes += 1e-3 * np.random.default_rng(seed).standard_normal(stokes.shape, np.float32)
    observation = stokestui.from_array(stokes, samples.INFRARED_GRID, "FeI-15648")
    return observation, stokestui.invert(observation)


def scaled_to(peak):
    return lambda truth: {"B": truth["B"] * peak / truth["B"].max()}


def stronger_fields():
    source, alike, stronger = (
        region(1, scaled_to(1490)),
        region(2, scaled_to(1490)),
        region(2, scaled_to(3000)),
    )
    for variants in 0, 0.15:
        model = stokestui.train(source, variants=variants, epochs=15)
        flagged = [stokestui.invert(observation, model) for observation, _ in (alike, stronger)]
        wrong = abs(flagged[1]["B"] - stronger[1]["B"]) > 200
        usual, beyond = (maps["FLAGS"] & Flag.NOT_TRUSTED > 0 for maps in flagged)
        print(
            f"Trained under 1,500 G with variants = {variants}: flags {usual.mean():.2%} of alike;"
        )
        print(f"  at 3,000 G, {wrong.sum()} are 200 G off; {beyond[wrong].sum()} flagged")


def other_polarity():
    def facing(sign):
        return lambda truth: {"INCLINATION": 90 - sign * abs(truth["INCLINATION"] - 90)}

    model = stokestui.train(region(1, facing(1)), epochs=15)
    for name, sign in ("same", 1), ("other", -1):
        observation, fitted = region(2, facing(sign))
        metrics = stokestui.compare(stokestui.invert(observation, model), fitted)
        print(
            f"On the {name} polarity, MAE:",
            *(f"{q} {row['mae']:.3f}" for q, row in metrics.items()),
        )


def no_observations():
    folder, lines = samples.SHARED / "hinode", samples.HINODE_REFERENCE["lines"]
    model = stokestui.train(stokestui.simulate("hinode-sp", lines, scene="random", size=(600, 600)))
    observation = stokestui.read(folder / "SP3D*.fits", **samples.HINODE_REFERENCE)
    inferred = stokestui.invert(observation, model)
    metrics = stokestui.compare(inferred, stokestui.invert(observation))
    print("Trained with no observations, on the observed Hinode slits:")
    for name, row in metrics.items():
        print(f"  {name:12} MAE {row['mae']:6.2f}   PPMCC {row['ppmcc']:.4f}")
    print(f"  flagged: {np.mean(inferred['FLAGS'][:, ::2] & Flag.NOT_TRUSTED > 0):.1%}")
    refined = {
        name: image[:, ::2]
        for name, image in stokestui.invert(observation, model, refine=True).items()
    }
    stokes = observation.stokes()[..., ::2].transpose(2, 3, 0, 1)
    chi2 = reference.chi2(stokes, refined, observation.wavelength, lines, observation.noise)
    best = stokestui.read_maps(folder / "reference_20120704.fits")["CHI2"][:, ::2]
    print(f"  refined: {np.mean(chi2 <= 1.02 * best):.1%} within 2% of the best known χ²")


if __name__ == "__main__":
    announce()
    stronger_fields()
    other_polarity()
    no_observations()
