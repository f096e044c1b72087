"""Training a network on the results of inversions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import ATMOSPHERES, atmosphere_of
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike
from stokestui.base.parallel import Progress, silent, usable_cores
from stokestui.data.fits.mapfile import PSF_CARD
from stokestui.data.footprint import footprint_of
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, require_observation
from stokestui.data.quantities import FIELD, SECOND, SHARE
from stokestui.data.strata import is_stratified
from stokestui.fitting.forward import STRAY
from stokestui.kernels import devices
from stokestui.learning.optimising import Dataset, optimise, seeded
from stokestui.networks.calibration import calibrated
from stokestui.networks.description import (
    STRATIFIED_SHAPE,
    Architecture,
    Description,
    ModelGrid,
    Training,
)
from stokestui.networks.examples import (
    Choice,
    Examples,
    Source,
    choose_pixels,
    draw,
    grid_of,
    light_of,
    require_room_for_examples,
)
from stokestui.networks.features import Encoder, to_targets
from stokestui.networks.model import Model, new_network, target_count
from stokestui.networks.placing import training_device
from stokestui.networks.stratified import training as stratified
from stokestui.settings import Kind, TrainSettings
from stokestui.settings.atmospheres import LTE
from stokestui.settings.light import Light

DEFAULT_PASSES = 5_000_000  # pixels shown in all, where no number of epochs is given
MAX_DEFAULT_EPOCHS, MAX_STRATIFIED_EPOCHS, PAPER_EPOCHS = 60, 8, 50
STRATIFIED_NOISE = 1e-3  # above which its features are compressed, at least, whatever the exposure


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
    devices.foreseen(device, for_network=True)  # refuses now, and not after the examples are made
    threads = devices.checked_threads(threads)
    several = isinstance(sources, Sequence) and not any(isinstance(s, Observation) for s in sources)
    pairs: Any = sources if several else [sources]
    if not all(isinstance(pair, Sequence) and len(pair) == 2 for pair in pairs):
        raise InputError("training takes pairs of an observation and its maps")
    for observation, _ in pairs:
        require_observation(observation)
    pairs = [(o, o.aligned(m, "the maps") if m.shape == o.shape else m) for o, m in pairs]
    pairs = [(o, _learnable(m, checked.kind)) for o, m in pairs]
    return learn(pairs, checked, Run(checkpoint, threads, device, progress), without_fold)


class Run(NamedTuple):
    """How a training is run, which does not change what it learns."""

    checkpoint: PathLike | None = None
    threads: int | None = None
    device: str = "cpu"
    progress: Progress = silent


def learn(
    pairs: Sequence[Source],
    settings: TrainSettings,
    run: Run,
    without_fold: tuple[int, int] | None = None,
    widely: bool = True,
) -> Model:
    """Unless it is to serve `widely`, a stratified network learns only its scan's conditions."""
    own, random = settings.kind == "cnn", np.random.default_rng(settings.seed)
    choices = choose_pixels(pairs, settings, random, without_fold)
    grid, fits = grid_of(pairs[0][0]), {_fit_of(maps) for _, maps in pairs}
    if len(fits) > 1:
        raise InputError(
            "the results to train on differ in `atmosphere`, `stray_light`, `filling_factor` or"
            " `macroturbulence`"
        )
    name, light, macroturbulence = fits.pop()
    if name == LTE:
        grid = grid.model_copy(update={"noise": max(grid.noise, STRATIFIED_NOISE)})
        given = settings.samples, settings.seed, run.threads, run.progress, widely
        training, batches = stratified.datasets(pairs, choices, grid, *given)
        unseen = _joined([batch.encoded() for batch in batches], len(training.targets))
        calibrate = partial(stratified.calibrated, held_out=batches)
    else:
        training, unseen, held_out = _datasets(
            pairs, choices, grid, settings.kind, ATMOSPHERES[name], light, random, run.progress
        )
        calibrate = partial(calibrated, held_out=held_out)
    most = MAX_STRATIFIED_EPOCHS if name == LTE else MAX_DEFAULT_EPOCHS
    enough = min(math.ceil(DEFAULT_PASSES / len(training.targets)), most)
    epochs = settings.epochs or (enough if own else PAPER_EPOCHS)
    shape = (STRATIFIED_SHAPE if name == LTE else Architecture()) if own else None

    # A second thread gains a fifth on a network as small as the cnn, loses far more when the
    # cores are shared, and would make its weights depend on the thread count.
    threads, shown = 1 if own else run.threads or usable_cores(), epochs * len(training.targets)
    device = training_device(settings.kind, shown, threads, run.device).kind
    with seeded(settings.seed, threads, device):
        network = new_network(settings.kind, grid, name, light, shape)
        sample = torch.randperm(len(training.targets))[:20_000]
        network.adapt(training.features[sample].float(), training.targets[sample])
        history = optimise(
            network.to(device),
            training.to(device),
            unseen.to(device),
            epochs,
            settings.seed,
            run.checkpoint,
            run.progress,
        )
        pixels = sum(int(choice.training.sum()) for choice in choices)
        summary = Training(
            pixels=pixels,
            variants=max(len(training.targets) - pixels, 0),
            validation_pixels=len(unseen.targets),
            epochs=epochs,
            seed=settings.seed,
            simulated=any(observation.simulated for observation, _ in pairs),
            ranges={
                each: _label_range(each, pairs, choices)
                for each in ATMOSPHERES[name].names
                if all(each in maps for _, maps in pairs)
            },
            validation_mae={each: history[-1][f"mae_{each.lower()}"] for each in FIELD},
        )
        description = Description(
            kind=settings.kind,
            architecture=shape,
            atmosphere=name,
            light=light,
            macroturbulence=macroturbulence,
            grid=grid,
            training=summary,
        )
        model = calibrate(Model(network.cpu().eval(), description, history))
    learnt = (footprint_of(o, c.training) for (o, _), c in zip(pairs, choices, strict=True))
    return replace(model, learnt=tuple(learnt)) if widely else model


def _learnable(maps: Maps, kind: Kind) -> Maps:
    """Only the cnn learns depth. One depth of an LTE result teaches its field and flow."""
    if SECOND in maps or PSF_CARD in maps.cards or STRAY in maps.cards:
        raise InputError(
            "a network learns one component from one pixel's spectra, so it takes no result with"
            " two `components`, a `spatial_psf` or a `stray_profile`"
        )
    if atmosphere_of(maps).name != LTE or (kind == "cnn" and is_stratified(maps)):
        return maps
    kept = *FIELD, "VLOS", "FILLING_FACTOR", SHARE, "FLAGS"
    return Maps({name: maps[name] for name in kept if name in maps}, maps.cards)


def _fit_of(maps: Maps) -> tuple[str, Light, bool | float]:
    """The atmosphere, light and macroturbulence."""
    name = atmosphere_of(maps).name
    return name, light_of(maps), name == LTE and maps.cards.get("MACROTUR", False)


def _joined(validation: Sequence[Dataset], training_size: int) -> Dataset:
    if not training_size or not any(len(part.targets) for part in validation):
        raise InputError("too few pixels have both spectra and a result to train and validate on")
    return Dataset(*(torch.cat(parts) for parts in zip(*validation, strict=True)))


def _datasets(
    sources: Sequence[Source],
    choices: Sequence[Choice],
    grid: ModelGrid,
    kind: Kind,
    atmosphere: Atmosphere,
    light: Light,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Dataset, Dataset, list[tuple[Observation, Examples]]]:
    encoders = [Encoder(grid, observation, kind) for observation, _ in sources]
    size = sum(int(choice.training.sum() + choice.variants.sum()) for choice in choices)
    require_room_for_examples(size, len(grid.wavelength) * encoders[0].channels)
    # float16 halves the memory, and rounds to less than the noise.
    features = torch.empty((size, len(grid.wavelength), encoders[0].channels), dtype=torch.float16)
    targets = torch.empty((size, target_count(atmosphere.name, light)))
    filled, validation, held_out = 0, [], []
    for source, choice, encoder in zip(sources, choices, encoders, strict=True):
        for *learnt, held in draw(source, choice, random):
            for examples in learnt:
                end = filled + examples.rows.shape[1]
                features[filled:end], targets[filled:end] = _encoded(
                    examples, encoder, atmosphere, light
                )
                filled = end
            validation.append(_encoded(held, encoder, atmosphere, light))
            if held.rows.size:
                held_out.append((source[0], held))
            progress(0, 0)  # nothing is learnt yet, but a caller may want to stop
    return Dataset(features[:filled], targets[:filled]), _joined(validation, filled), held_out


def _encoded(examples: Examples, encoder: Encoder, atmosphere: Atmosphere, light: Light) -> Dataset:
    features, frame = encoder.encode(examples.stokes)
    targets = to_targets(atmosphere, examples.rows, frame, light.finds_shares)
    return Dataset(torch.from_numpy(features), torch.from_numpy(targets))


def _label_range(
    name: str, sources: Sequence[Source], choices: Sequence[Choice]
) -> tuple[float, float]:
    labels = [maps[name][c.training] for (_, maps), c in zip(sources, choices, strict=True)]
    return np.percentile(np.concatenate(labels), [0.1, 99.9]).tolist()
