"""The examples that a stratified network learns from, and how far it can then be believed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from stokestui.base.parallel import Progress, in_order
from stokestui.data.fits.mapfile import Box
from stokestui.data.observation import continuum_of
from stokestui.learning.optimising import Dataset
from stokestui.networks.calibration import ONE_SIGMA
from stokestui.networks.description import ModelGrid
from stokestui.networks.examples import Choice, Source, require_room_for_examples
from stokestui.networks.features import Encoder
from stokestui.networks.model import Model
from stokestui.networks.stratified.coding import features_of, maps_of, targets_of
from stokestui.networks.stratified.examples import Examples, Labelled
from stokestui.networks.stratified.trust import mean_squares, signal_of, usual_limits
from stokestui.networks.stratified_cnn import ERROR_NAMES, TARGETS, StratifiedCnn
from stokestui.settings.depths import DEPTHS

EXAMPLES_A_PIXEL, HELD_OUT = 100, 8000  # at most
BATCH = 2000  # examples that are made at a time
DARKEST = 0.01  # of the continuum; noise can drown a variant of an umbra at the limb


class Batch(NamedTuple):
    source: Labelled
    encoder: Encoder
    examples: Examples

    def encoded(self) -> Dataset:
        stokes, maps, noise = self.examples
        features, orientation = features_of(
            self.encoder, stokes, self.source.unit, maps["MU"], noise
        )
        return Dataset(torch.from_numpy(features), torch.from_numpy(targets_of(maps, orientation)))


def datasets(
    sources: Sequence[Source],
    choices: Sequence[Choice],
    grid: ModelGrid,
    samples: int,
    seed: int,
    threads: int | None,
    progress: Progress,
    widely: bool = True,
) -> tuple[Dataset, list[Batch]]:
    """To train on, and held out. Each batch has its own seed, so threads change nothing."""
    labelled = [(Labelled(*s, widely), Encoder(grid, s[0], "cnn")) for s in sources]

    def parts(masks: list[np.ndarray], most: int) -> list[tuple[int, Box, np.ndarray]]:
        """The source, a strip of it, and the pixel in that of each example."""
        copies, found = min(most / sum(map(np.count_nonzero, masks)), EXAMPLES_A_PIXEL), []
        for index, ((observation, _), mask) in enumerate(zip(sources, masks, strict=True)):
            for box in observation.cube.boxes():
                pixels = np.flatnonzero(mask[box])
                chosen = pixels[
                    np.arange(0, len(pixels), 1 / copies).astype(int).clip(max=len(pixels) - 1)
                ]
                found += [(index, box, chosen[k : k + BATCH]) for k in range(0, len(chosen), BATCH)]
        return found

    def made(numbered: tuple[int, tuple[int, Box, np.ndarray]]) -> Batch:
        number, (index, box, pixels) = numbered
        source, encoder = labelled[index]
        stokes, maps, noise = source.drawn(box, pixels, np.random.default_rng([seed, number]))
        lit = continuum_of(stokes, source.observation.continuum_points) > DARKEST
        kept = {name: values[lit] for name, values in maps.items()}
        return Batch(source, encoder, Examples(stokes.compress(lit, axis=2), kept, noise[:, lit]))

    training = parts([choice.training for choice in choices], samples)
    unseen = parts([choice.validation for choice in choices], HELD_OUT)
    size, filled = sum(len(part[2]) for part in training), 0
    # float16 halves the memory, and rounds to less than the noise.
    require_room_for_examples(size, 4 * (len(grid.wavelength) + 1))
    features = torch.empty((size, len(grid.wavelength) + 1, 4), dtype=torch.float16)
    targets = torch.empty((size, TARGETS))
    for batch in in_order(lambda part: made(part).encoded(), enumerate(training), threads):
        end = filled + len(batch.targets)
        (features[filled:end], targets[filled:end]), filled = batch, end
        progress(0, 0)  # nothing is learnt yet, but a caller may want to stop
    held_out = list(in_order(made, enumerate(unseen, len(training)), threads))
    return Dataset(features[:filled], targets[:filled]), held_out


@torch.no_grad()
def calibrated(model: Model, held_out: Sequence[Batch]) -> Model:
    """With the factors that make its errors hold 68%, and the misfits that are usual."""
    network, ratios, signals, misfits = model.network, [], [], []
    assert isinstance(network, StratifiedCnn)
    for source, encoder, (stokes, true, noise) in held_out:
        features, orientation = features_of(encoder, stokes, source.unit, true["MU"], noise)
        answer = network(torch.from_numpy(features))
        misses = network.misses(answer, torch.from_numpy(targets_of(true, orientation)))
        ratios += [(misses / network.errors(answer)).numpy()]
        found = maps_of(answer.numpy().T, orientation, source.finds_shares)
        spectra = source.spectra({name: found.get(name, true[name]) for name in true})
        scale = source.observation.weights[..., None] / noise[[0, 1, 1, 1], None]
        signals += [signal_of(stokes, orientation.continuum, scale)]
        misfits += [mean_squares(stokes - spectra, scale)]
    ends = np.cumsum([len(DEPTHS)] * (len(ERROR_NAMES) - 2) + [1])
    factors = (float(np.quantile(each, ONE_SIGMA)) for each in np.split(np.vstack(ratios), ends, 1))
    measured = {
        "error_factors": dict(zip(ERROR_NAMES, factors, strict=True)),
        "trusted_misfits": tuple(
            map(usual_limits, np.hstack(signals), np.nan_to_num(np.hstack(misfits)))
        ),
    }
    return replace(model, description=model.description.model_copy(update=measured))
