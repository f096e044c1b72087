"""Training a network on the results of inversions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from stokestui.errors import InputError
from stokestui.files import PathLike
from stokestui.milne.fitting import Fitter
from stokestui.milne.solver import CHI2
from stokestui.networks.architecture import Cnn
from stokestui.networks.description import Architecture, Description, Grid, Training
from stokestui.networks.examples import Choice, Examples, Source, choose_pixels, draw, grid_of
from stokestui.networks.features import TARGETS, Encoder, to_targets
from stokestui.networks.inference import Predictor
from stokestui.networks.model import Model
from stokestui.networks.optimising import Table, optimise
from stokestui.observation import Observation, Spectra
from stokestui.parallel import Progress, silent
from stokestui.quantities import FIELD, PARAMETERS
from stokestui.settings import Bounds, TrainSettings

DEFAULT_PASSES = 5_000_000  # pixels shown in all, where no number of epochs is given
MAX_DEFAULT_EPOCHS = 60


def train(
    sources: Source | Sequence[Source],
    *,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Model:
    """Train a network on pairs of an observation and its maps.

    The settings are the keys of a model in workspace.toml. The model takes the lines and the
    wavelengths of the first observation. With a `checkpoint` folder, the same call resumes an
    interrupted one from its last epoch.
    """
    checked = TrainSettings.parse(settings)
    pairs: Any = [sources] if sources and isinstance(sources[0], Observation) else sources
    random = np.random.default_rng(checked.seed)
    choices = choose_pixels(pairs, checked, random)
    grid = grid_of(pairs[0][0])
    training, validation, held_out = _tables(pairs, choices, grid, random, progress)
    epochs = checked.epochs or min(
        math.ceil(DEFAULT_PASSES / len(training.targets)), MAX_DEFAULT_EPOCHS
    )

    threads_before = torch.get_num_threads()
    try:
        # A second thread gains a fifth on a network this small, loses far more when the cores are
        # shared, and would make the weights depend on the thread count.
        torch.set_num_threads(1)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(checked.seed)
            network = _network_for(training, grid)
        folder = Path(checkpoint) if checkpoint else None
        history = optimise(network, training, validation, epochs, checked.seed, folder, progress)
        summary = Training(
            pixels=sum(int(choice.training.sum()) for choice in choices),
            variants=sum(int(choice.variants.sum()) for choice in choices),
            validation_pixels=len(validation.targets),
            epochs=epochs,
            seed=checked.seed,
            simulated=any(observation.simulated for observation, _ in pairs),
            ranges=_label_ranges(pairs, choices),
            validation_mae={name: history[-1][f"mae_{name.lower()}"] for name in FIELD},
        )
        description = Description(architecture=Architecture(), grid=grid, training=summary)
        return _with_trust_limit(Model(network, description, history), held_out)
    finally:
        torch.set_num_threads(threads_before)


def _tables(
    sources: Sequence[Source],
    choices: Sequence[Choice],
    grid: Grid,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Table, Table, list[tuple[Observation, Examples]]]:
    encoders = [Encoder(grid, observation) for observation, _ in sources]
    size = sum(int(choice.training.sum() + choice.variants.sum()) for choice in choices)
    # float16 halves the memory, and rounds to less than the noise.
    features = torch.empty((size, len(grid.wavelength), 4), dtype=torch.float16)
    targets, filled, validation, held_out = torch.empty((size, TARGETS)), 0, [], []
    for source, choice, encoder in zip(sources, choices, encoders, strict=True):
        for *learnt, held in draw(source, choice, random):
            for examples in learnt:
                end = filled + examples.rows.shape[1]
                features[filled:end], targets[filled:end] = _encoded(examples, encoder)
                filled = end
            validation.append(_encoded(held, encoder))
            held_out.append((source[0], held))
            progress(0, 0)  # nothing is learnt yet, but a caller may want to stop
    if not filled or not any(len(part.targets) for part in validation):
        raise InputError("too few pixels have both spectra and a result to train and validate on")
    joined = Table(*(torch.cat(parts) for parts in zip(*validation, strict=True)))
    return Table(features[:filled], targets[:filled]), joined, held_out


def _encoded(examples: Examples, encoder: Encoder) -> Table:
    features, frame = encoder.encode(examples.stokes)
    return Table(torch.from_numpy(features), torch.from_numpy(to_targets(examples.rows, frame)))


def _network_for(training: Table, grid: Grid) -> Cnn:
    network = Cnn(Architecture(), len(grid.wavelength))
    sample = torch.randperm(len(training.targets))[:20_000]
    features, targets = training.features[sample].float(), training.targets[sample]
    network.feature_centre[:] = features.mean(0)
    network.feature_spread[:] = (features - network.feature_centre).std((0, 1)) + 1e-6
    network.target_centre[:] = targets.median(0).values
    network.target_spread[:] = (targets - network.target_centre).abs().mean(0) + 1e-3
    network.target_spread[2:4] = 1  # the azimuth's cosine and sine
    return network


def _label_ranges(sources: Sequence[Source], choices: Sequence[Choice]) -> dict[str, Any]:
    ranges = {}
    for name in PARAMETERS:
        if all(name in maps for _, maps in sources):
            labels = [maps[name][c.training] for (_, maps), c in zip(sources, choices, strict=True)]
            ranges[name] = np.percentile(np.concatenate(labels), [0.1, 99.9]).tolist()
    return ranges


def _with_trust_limit(model: Model, held_out: Sequence[tuple[Observation, Examples]]) -> Model:
    """Trust the network where it explains the spectra about as well as on held-out pixels."""
    chi2 = []
    for observation, (stokes, _) in held_out:
        spectra = Spectra(stokes, stokes[0, 0], np.ones(stokes.shape[2], bool), stokes.shape[2:])
        answer = Predictor(model, observation).predict(spectra)
        chi2.append(Fitter(observation, Bounds()).evaluate(spectra, answer)[CHI2])
    limit = 2 * float(np.quantile(np.concatenate(chi2), 0.99))
    return replace(model, description=model.description.model_copy(update={"trusted_chi2": limit}))
