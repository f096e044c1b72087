"""Training examples, drawn from observations and their maps one tile at a time."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.registry import atmosphere_of
from stokestui.base.errors import InputError, require_room
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, Spectra, continuum_of
from stokestui.data.quantities import SHARE, Flag, fitted_names
from stokestui.fitting.fitter import Fitter
from stokestui.fitting.shares import SPOT
from stokestui.networks.description import LEAST_NOISE, ModelGrid
from stokestui.settings import TrainSettings
from stokestui.settings.fits import FitSettings
from stokestui.settings.light import Light
from stokestui.solver.stokes import OWN_ROWS, field_in

Source = tuple[Observation, Maps]

BLOCKS_ACROSS = 12
MIN_PIXELS = 100
BYTES_PER_PIXEL = 70  # of the labels and masks, as tests/benchmarks/memory.py measures it
MAX_VALIDATION = 20_000
MIN_VARIANTS = 20_000  # a few slits are too little to learn from by themselves
STRONGEST_VARIANT = 5500  # G
UNRESOLVED_VARIANTS = 0.15  # of those outside spots


class Choice(NamedTuple):
    """Which pixels of one source serve for what."""

    training: np.ndarray
    validation: np.ndarray
    variants: np.ndarray  # how many are made from each pixel


class Examples(NamedTuple):
    stokes: np.ndarray  # (4, wavelength, pixel)
    rows: np.ndarray  # the atmosphere's, as (row, pixel)

    def take(self, pixels: np.ndarray) -> "Examples":
        return Examples(self.stokes.take(pixels, axis=-1), self.rows.take(pixels, axis=-1))


def grid_of(observation: Observation) -> ModelGrid:
    """The wavelengths of an observation, and the part of them that its lines can reach."""
    wavelength = observation.wavelength
    reach = [
        (line.wavelength, 3000 * abs(line.splitting) + 2e-5 * line.wavelength)
        for line in observation.lines.values()
    ]
    return ModelGrid(
        lines=observation.lines,
        wavelength=wavelength.tolist(),
        core=(
            min(centre - half for centre, half in reach),
            max(centre + half for centre, half in reach),
        ),
        continuum_points=observation.continuum_points.tolist(),
        noise=max(float(observation.noise[1:].mean()), LEAST_NOISE),
        psf_fwhm=observation.response.fwhm,
    )


def light_of(maps: Maps) -> Light:
    """How the maps were fitted. An observatory's filling factor goes with a mean profile."""
    light = Light.of_cards(maps.cards)
    if "FILLING_FACTOR" in maps and not light.is_partly_filled:
        return Light(stray_light=True)
    return FitSettings(**light.part(Light)).light(Light(), atmosphere_of(maps).can_be_partial)


def choose_pixels(
    sources: Sequence[Source],
    settings: TrainSettings,
    random: np.random.Generator,
    without_fold: tuple[int, int] | None = None,
) -> list[Choice]:
    """Hold out whole blocks, since a neighbour of a training pixel is nearly the same pixel."""
    pixels = sum(maps.shape[0] * maps.shape[-1] for _, maps in sources)
    work = f"choosing training pixels from {pixels:,}"
    require_room(BYTES_PER_PIXEL * pixels, work, "train on fewer results, or crop them")
    labelled = [_labelled(*source) for source in sources]
    if (total := sum(map(np.count_nonzero, labelled))) < MIN_PIXELS:
        raise InputError(f"training needs {MIN_PIXELS} pixels with a result, and there are {total}")
    held_out = [_held_out(mask, settings.validation, random) for mask in labelled]
    usable = [mask & ~held for mask, held in zip(labelled, held_out, strict=True)]
    training = _thinned(usable, settings.samples, random)
    validation = _thinned(held_out, MAX_VALIDATION, random)
    if without_fold:
        fold, folds = without_fold
        for mask in training:
            mask[mask] = random.permutation(np.count_nonzero(mask)) % folds != fold

    # Strong fields are the rarest, so they are copied most. Variants need every parameter.
    weights = [
        np.where(mask & _is_whole(maps), abs(maps["B"]) + 100.0, 0)
        for mask, (_, maps) in zip(training, sources, strict=True)
    ]
    wanted = (
        settings.variants * sum(map(np.count_nonzero, training)) if settings.kind == "cnn" else 0
    )
    rate = max(wanted, MIN_VARIANTS) / max(sum(w.sum() for w in weights), 1) if wanted else 0
    variants = [random.poisson(rate * weight).astype(np.int32) for weight in weights]
    return [Choice(*parts) for parts in zip(training, validation, variants, strict=True)]


def require_room_for_examples(count: int, features: int) -> None:
    """Each example has so many float16 features."""
    require_room(2 * count * features, f"training on {count:,} spectra", "lower `samples`")


def _is_whole(maps: Container[str]) -> bool:
    return all(name in maps for name in atmosphere_of(maps).names)


def _labelled(observation: Observation, maps: Maps) -> np.ndarray:
    if maps.shape != observation.shape:
        raise InputError(
            f"maps of shape {maps.shape} cannot label {observation.cube.name}, of shape"
            f" {observation.shape}"
        )
    labelled = np.isfinite(sum(maps[name] for name in atmosphere_of(maps).names if name in maps))
    if "FLAGS" in maps:
        labelled &= maps["FLAGS"] & (Flag.NO_DATA | Flag.NOT_CONVERGED | Flag.NOT_TRUSTED) == 0
    return labelled


def _held_out(labelled: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    side = max(1, round(np.sqrt(labelled.size) / BLOCKS_ACROSS))
    rows, columns = np.ogrid[: labelled.shape[0], : labelled.shape[1]]
    block = rows // side * labelled.shape[1] + columns // side
    blocks = random.permutation(np.unique(block[labelled]))
    return labelled & np.isin(block, blocks[: int(np.ceil(share * len(blocks)))])


def _thinned(masks: list[np.ndarray], count: int, random: np.random.Generator) -> list[np.ndarray]:
    """Keep `count` pixels of all the masks together, if they have more."""
    sizes = [int(mask.sum()) for mask in masks]
    kept = random.multivariate_hypergeometric(sizes, min(count, sum(sizes)))
    thinned = [np.zeros(mask.shape, bool) for mask in masks]
    for mask, result, size in zip(masks, thinned, kept, strict=True):
        result.flat[random.choice(np.flatnonzero(mask), size, replace=False)] = True
    return thinned


def draw(
    source: Source, choice: Choice, random: np.random.Generator
) -> Iterator[tuple[Examples, Examples, Examples]]:
    """The training pixels, their variants and the validation pixels of each tile."""
    observation, maps = source
    settings = FitSettings(atmosphere=atmosphere_of(maps).name, **light_of(maps).part(Light))
    fitter = Fitter(observation, settings)
    # A fit shows how much plage its scan has. A simulator's maps or another code's show none.
    adds_plage = fitter.light.finds_shares and SHARE not in maps
    for box in observation.cube.boxes():
        training, validation, copies = (part[box].ravel() for part in choice)
        if not (training.any() or validation.any()):
            continue
        spectra = observation.spectra(box)
        spectra = spectra._replace(valid=spectra.valid & (training | validation))
        given = {name: maps[name][box].ravel() for name in fitted_names(maps) if name in maps}
        tile = Examples(spectra.stokes, _completed(given, fitter, spectra))
        copied = tile.take(np.repeat(np.arange(len(copies)), copies * spectra.valid))
        yield (
            tile.take(np.flatnonzero(training & spectra.valid)),
            _varied(copied, fitter, adds_plage, random),
            tile.take(np.flatnonzero(validation & spectra.valid)),
        )


def _completed(given: dict[str, np.ndarray], fitter: Fitter, spectra: Spectra) -> np.ndarray:
    """An observatory's product may hold only the field; our own fit supplies the rest."""
    if not _is_whole(given):
        given = fitter.maps(spectra, fitter.fit(spectra)) | given
    return fitter.atmosphere.to_rows(spectra.frame.to_spectra(given))


def _varied(
    examples: Examples, fitter: Fitter, adds_plage: bool, random: np.random.Generator
) -> Examples:
    """Move pixels to other, mostly stronger, atmospheres. Each keeps its own noise and misfit.

    A network cannot extrapolate, and the next sunspot may be stronger than any that it has seen.
    """
    at, count = field_in(examples.rows), examples.rows.shape[1]
    spread = random.standard_normal((2, count))
    own = fitter.atmosphere.varied(examples.rows[OWN_ROWS:-1], random)
    field = at._replace(
        b=np.minimum(at.b * np.exp(random.uniform(-0.3, 0.7, count)), STRONGEST_VARIANT),
        cos_gamma=np.cos(np.arccos(at.cos_gamma) + 0.25 * spread[0]),
        vlos=at.vlos + spread[1],
    )
    rows = np.array([*field, *own, examples.rows[-1]], np.float32)
    if adds_plage:
        is_chosen = continuum_of(examples.stokes, fitter.observation.continuum_points) > SPOT
        rows[[0, -1]] = unresolved(rows[0], rows[-1], is_chosen, random)
    before, after = map(fitter.forward.spectra, (examples.rows, rows))
    return Examples(examples.stokes - before + after, rows)


def unresolved(
    b: np.ndarray, share: np.ndarray, among: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The strengths and the shares, with some pixels turned into plage."""
    drawn = random.uniform(800, 1900, len(b)), random.uniform(0.25, 0.9, len(b)) ** 2
    return np.where(
        among & (random.random(len(b)) < UNRESOLVED_VARIANTS), drawn, (b, share)
    ).astype(np.float32)
