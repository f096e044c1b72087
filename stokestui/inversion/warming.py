"""A warm start for a large LTE fit: a network, trained on the fit of a sample of its pixels."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stokestui.base.parallel import Progress, in_order
from stokestui.data.corrections import FrameChange
from stokestui.data.fits.mapfile import Box
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import Images
from stokestui.fitting.stratified.fitter import StratifiedFitter
from stokestui.settings import TrainSettings
from stokestui.settings.atmospheres import LTE
from stokestui.settings.fits import InvertSettings

if TYPE_CHECKING:
    from stokestui.networks.model import Model

# Pixels times internal wavelengths: 400,000 of Hinode's. From there it pays on several cores.
WORTHWHILE = 45_000_000
SAMPLE, TESTED, PART = 6000, 600, 300  # pixels
TRAINING = TrainSettings(samples=100_000, epochs=3)
STRONG, STRONG_WEIGHT = 0.1, 5  # polarised pixels are the most varied, so more of them are taken
SAME_CHI2 = 1.02


def is_worthwhile(observation: Observation, settings: InvertSettings) -> bool:
    work = math.prod(observation.shape) * len(observation.response.wavelength)
    is_usual = settings.is_plain and not (settings.mask or settings.stray_profile)
    return settings.atmosphere == LTE and is_usual and work >= WORTHWHILE


def starter_for(
    fitter: StratifiedFitter, threads: int | None, progress: Progress
) -> "Model | None":
    """None if starting from it does not give the fit's χ² on pixels that it has not learnt."""
    # Imported here because torch takes longer to load than most fits take.
    from stokestui.learning.optimising import threads_restored
    from stokestui.networks.stratified.inference import StratifiedPredictor
    from stokestui.networks.training import Run, learn

    observation = fitter.observation
    counts, spectra = _sample(fitter, threads)
    order = np.random.default_rng(0).permutation(len(spectra.valid))
    if len(order) < 2 * TESTED:
        return None

    def fitted(pixels: np.ndarray) -> Images:
        return fitter.fitted_maps(spectra.take(pixels))

    def running(*_: int) -> None:
        progress(0, math.prod(observation.shape))

    parts = []
    for part in in_order(fitted, np.array_split(order, math.ceil(len(order) / PART)), threads):
        parts.append(part)
        running()
    maps = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    labels = Maps({name: values[TESTED:, None] for name, values in maps.items()}, fitter.cards())
    source = _as_column(observation, counts.take(order[TESTED:], axis=2)), labels
    model = learn([source], TRAINING, Run(threads=threads, progress=running), widely=False)
    with threads_restored():
        again = StratifiedPredictor(model, fitter).maps(spectra.take(order[:TESTED]), refine=True)
    return model if again["CHI2"].mean() <= SAME_CHI2 * maps["CHI2"][:TESTED].mean() else None


def _sample(fitter: StratifiedFitter, threads: int | None) -> tuple[np.ndarray, Spectra]:
    """Pixels from all over the frame: their counts, and their spectra with no change of frame."""
    observation = fitter.observation
    # More are drawn than are needed, as the share of strong ones is not yet known.
    chance = SAMPLE / math.prod(observation.shape)

    def drawn(box: Box) -> tuple[np.ndarray, ...]:
        spectra, counts = fitter.usable(observation.spectra(box)), observation.counts(*box)
        polarised = np.nan_to_num(spectra.brightness_maps()["POLARISATION"] / STRONG).clip(max=1)
        lots = np.random.default_rng([box[0].start, box[1].start]).random(len(polarised))
        lots /= 1 + STRONG_WEIGHT * polarised
        pixels = np.flatnonzero(spectra.valid & (lots < 2 * chance))
        some = spectra.take(pixels)
        missing = np.zeros(some.stokes.shape, bool) if some.missing is None else some.missing
        taken = counts.reshape(*counts.shape[:2], -1).take(pixels, axis=2)
        return lots[pixels], taken, some.stokes, some.continuum, missing, np.asarray(some.place)

    parts = zip(*in_order(drawn, observation.cube.boxes(), threads), strict=True)
    lots, *arrays = (np.concatenate(part, axis=-1) for part in parts)
    chosen = np.sort(lots.argsort()[:SAMPLE])
    counts, stokes, continuum, missing, place = (each.take(chosen, axis=-1) for each in arrays)
    valid = np.ones(len(chosen), bool)
    return counts, Spectra(stokes, continuum, valid, valid.shape, FrameChange(), missing, place)


def _as_column(observation: Observation, counts: np.ndarray) -> Observation:
    """Of these pixels alone, whose maps are in the frame of the spectra."""
    shape = counts.shape[2], 1
    cube = replace(
        observation.cube,
        shape=shape,
        read=lambda rows: counts[:, :, rows, None].copy(),
        axis=0,
        overread=1,
    )
    own = observation.corrections
    corrections = type(own)(own.slope, own.wavelength, own.crosstalk)
    return replace(observation, cube=cube, corrections=corrections)
