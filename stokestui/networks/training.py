"""Training a network on the results of inversions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import atmosphere_of
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike
from stokestui.base.parallel import Progress, silent, usable_cores
from stokestui.data.footprint import footprint_of
from stokestui.data.observation import Observation, require_observation
from stokestui.data.quantities import FIELD
from stokestui.kernels import devices
from stokestui.learning.optimising import Dataset, optimise, seeded
from stokestui.networks.calibration import calibrated
from stokestui.networks.description import Architecture, Description, ModelGrid, Training
from stokestui.networks.examples import (
    Choice,
    Examples,
    Source,
    choose_pixels,
    draw,
    grid_of,
    light_of,
)
from stokestui.networks.features import Encoder, to_targets
from stokestui.networks.model import Model, new_network, target_count
from stokestui.settings import Kind, TrainSettings

DEFAULT_PASSES = 5_000_000  # pixels shown in all, where no number of epochs is given
MAX_DEFAULT_EPOCHS, PAPER_EPOCHS = 60, 50


@checked_keywords
def train(
    sources: Source | Sequence[Source],
    *,
    kind: Kind = "cnn",
    samples: int = 1_000_000,
    epochs: int | None = None,
    seed: int = 0,
    variants: float = 0.15,
    validation: float = 0.1,
    without_fold: tuple[int, int] | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Model:
    """Train a network on pairs of an observation and its maps.

    The model takes the lines and the wavelengths of the first observation. It learns from at most
    `samples` pixels, with `variants` synthetic pixels for each of them, and holds out the share
    `validation` of the maps' blocks. `epochs` is by default chosen from the kind and the number
    of pixels. `without_fold` is (i, k), to leave out the i-th of k disjoint parts of the training
    pixels. With a `checkpoint` folder, the same call resumes from its last epoch.
    """
    checked = TrainSettings.from_arguments(locals())
    device, threads = devices.for_networks(device).kind, devices.checked_threads(threads)
    several = isinstance(sources, Sequence) and not any(isinstance(s, Observation) for s in sources)
    pairs: Any = sources if several else [sources]
    if not all(isinstance(pair, Sequence) and len(pair) == 2 for pair in pairs):
        raise InputError("training takes pairs of an observation and its maps")
    for observation, _ in pairs:
        require_observation(observation)
    pairs = [(o, o.aligned(m, "the maps") if m.shape == o.shape else m) for o, m in pairs]
    own, random = checked.kind == "cnn", np.random.default_rng(checked.seed)
    choices = choose_pixels(pairs, checked, random, without_fold)
    grid, lights = grid_of(pairs[0][0]), {light_of(maps) for _, maps in pairs}
    atmosphere, *others = {atmosphere_of(maps) for _, maps in pairs}
    if others or len(lights) > 1:
        raise InputError(
            "the results to train on differ in `atmosphere`, `stray_light` or `filling_factor`"
        )
    training, unseen, held_out = _datasets(
        pairs, choices, grid, checked.kind, atmosphere, random, progress
    )
    enough = min(math.ceil(DEFAULT_PASSES / len(training.targets)), MAX_DEFAULT_EPOCHS)
    epochs = checked.epochs or (enough if own else PAPER_EPOCHS)

    # A second thread gains a fifth on a network as small as the cnn, loses far more when the
    # cores are shared, and would make its weights depend on the thread count.
    with seeded(checked.seed, 1 if own else threads or usable_cores(), device):
        network, sample = (
            new_network(checked.kind, grid, atmosphere.name),
            torch.randperm(len(training.targets))[:20_000],
        )
        network.adapt(training.features[sample].float(), training.targets[sample])
        history = optimise(
            network.to(device),
            training.to(device),
            unseen.to(device),
            epochs,
            checked.seed,
            checkpoint,
            progress,
        )
        summary = Training(
            pixels=sum(int(choice.training.sum()) for choice in choices),
            variants=sum(int(choice.variants.sum()) for choice in choices),
            validation_pixels=len(unseen.targets),
            epochs=epochs,
            seed=checked.seed,
            simulated=any(observation.simulated for observation, _ in pairs),
            ranges={
                name: _label_range(name, pairs, choices)
                for name in atmosphere.names
                if all(name in maps for _, maps in pairs)
            },
            validation_mae={name: history[-1][f"mae_{name.lower()}"] for name in FIELD},
        )
        description = Description(
            kind=checked.kind,
            architecture=Architecture() if own else None,
            atmosphere=atmosphere.name,
            light=lights.pop(),
            grid=grid,
            training=summary,
        )
        learnt = (footprint_of(o, c.training) for (o, _), c in zip(pairs, choices, strict=True))
        model = Model(network.cpu().eval(), description, history, tuple(learnt))
        return calibrated(model, held_out)


def _datasets(
    sources: Sequence[Source],
    choices: Sequence[Choice],
    grid: ModelGrid,
    kind: Kind,
    atmosphere: Atmosphere,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Dataset, Dataset, list[tuple[Observation, Examples]]]:
    encoders = [Encoder(grid, observation, kind) for observation, _ in sources]
    size = sum(int(choice.training.sum() + choice.variants.sum()) for choice in choices)
    # float16 halves the memory, and rounds to less than the noise.
    features = torch.empty((size, len(grid.wavelength), encoders[0].channels), dtype=torch.float16)
    targets = torch.empty((size, target_count(atmosphere.name)))
    filled, validation, held_out = 0, [], []
    for source, choice, encoder in zip(sources, choices, encoders, strict=True):
        for *learnt, held in draw(source, choice, random):
            for examples in learnt:
                end = filled + examples.rows.shape[1]
                features[filled:end], targets[filled:end] = _encoded(examples, encoder, atmosphere)
                filled = end
            validation.append(_encoded(held, encoder, atmosphere))
            if held.rows.size:
                held_out.append((source[0], held))
            progress(0, 0)  # nothing is learnt yet, but a caller may want to stop
    if not filled or not any(len(part.targets) for part in validation):
        raise InputError("too few pixels have both spectra and a result to train and validate on")
    joined = Dataset(*(torch.cat(parts) for parts in zip(*validation, strict=True)))
    return Dataset(features[:filled], targets[:filled]), joined, held_out


def _encoded(examples: Examples, encoder: Encoder, atmosphere: Atmosphere) -> Dataset:
    features, frame = encoder.encode(examples.stokes)
    targets = to_targets(atmosphere, examples.rows, frame)
    return Dataset(torch.from_numpy(features), torch.from_numpy(targets))


def _label_range(
    name: str, sources: Sequence[Source], choices: Sequence[Choice]
) -> tuple[float, float]:
    labels = [maps[name][c.training] for (_, maps), c in zip(sources, choices, strict=True)]
    return np.percentile(np.concatenate(labels), [0.1, 99.9]).tolist()
