"""From an observation to maps, by the physics fit or by a network."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stokestui import __version__
from stokestui.errors import InputError
from stokestui.files import PathLike, Paths
from stokestui.instruments import read_maps
from stokestui.mapfile import Box, Checkpoint, Tile, write_tiles
from stokestui.maps import Maps, collect_tiles
from stokestui.milne.fitting import Fitter
from stokestui.observation import Observation
from stokestui.parallel import Progress, in_order, silent
from stokestui.settings import InvertSettings
from stokestui.settings.light import Light

if TYPE_CHECKING:
    from stokestui.ambiguity import Method
    from stokestui.networks.inference import Predictor
    from stokestui.networks.model import Model

CREATOR = f"stokestui {__version__}"


def invert(
    observation: Observation,
    model: "Model | PathLike | None" = None,
    *,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Maps:
    """Fit a Milne-Eddington atmosphere to every pixel, or infer it with a trained `model`.

    The settings are the keys of a result in workspace.toml, such as `bounds` and `refine`. With
    `output`, the maps stream to that FITS file and memory does not grow with the observation.
    With a `checkpoint` folder as well, the same call resumes an interrupted one.
    """
    checked = InvertSettings.parse(settings)
    checked.check_model(model)
    if output is not None:
        _protect(Path(output))
    predictor = None if model is None else _predictor(model, observation, checked)
    fitter = predictor.fitter if predictor else Fitter(observation, checked)

    def invert_tile(box: Box) -> Tile:
        spectra = observation.spectra(box)
        if predictor:
            maps = predictor.maps(spectra, checked.refine)
        elif checked.quick:
            maps = fitter.maps(spectra, fitter.evaluate(spectra, fitter.guess(spectra)))
        else:
            maps = fitter.fitted_maps(spectra, fitter.guess(spectra))
        return box, {name: values.reshape(spectra.shape) for name, values in maps.items()}

    saved = Checkpoint(checkpoint) if checkpoint and output else None
    boxes = saved.lacking(observation.cube.boxes()) if saved else observation.cube.boxes()

    def tiles() -> Iterator[Tile]:
        for (rows, columns), maps in in_order(invert_tile, boxes, threads):
            yield (rows, columns), maps
            progress(rows.stop * columns.stop, int(np.prod(observation.shape)))

    method = "network" if predictor and checked.refine is not True else "Milne-Eddington"
    cards = _cards(observation, fitter, "first guess" if checked.quick else method)
    if output is None:
        maps = collect_tiles(tiles(), observation.shape, cards)
    else:
        if saved:
            saved.write(tiles(), observation.shape, cards, output)
        else:
            write_tiles(output, tiles(), observation.shape, cards)
        maps = read_maps(output)
    if checked.disambiguate:
        return disambiguate(maps, checked.method, output=output, threads=threads)
    return maps


def disambiguate(
    maps: Maps | Paths,
    method: "Method" = "energy",
    *,
    output: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Maps:
    """The maps, with the resolved azimuth, its confidence, and BR, BTHETA and BPHI if possible."""
    from stokestui.ambiguity import resolve  # scipy's FFT is slow to import

    if output is not None:
        _protect(Path(output))
    given = maps if isinstance(maps, Maps) else read_maps(maps)
    resolved = resolve(given, method, threads=threads, progress=progress)
    resolved.cards["CREATOR"] = CREATOR
    if output is not None:
        resolved.write(output)
    return resolved


def _protect(output: Path) -> None:
    """Replace only earlier maps of ours: a slip such as `-o *.fits` must not cost raw data."""
    if output.is_file() and output.stat().st_size:
        with suppress(InputError):
            if str(read_maps(output).cards.get("CREATOR")).startswith("stokestui"):
                return
        raise InputError(f"{output}: exists and is not a result of stokestui, so it is left alone")


def _predictor(
    model: "Model | PathLike", observation: Observation, settings: InvertSettings
) -> "Predictor":
    # Imported here because torch takes longer to load than most fits take.
    from stokestui.networks.inference import Predictor
    from stokestui.networks.model import Model, load_model

    loaded = model if isinstance(model, Model) else load_model(model)
    learnt = loaded.description.light
    if (light := settings.over(learnt)).cards() != learnt.cards() and settings.refine is not True:
        raise InputError(
            "the model learnt from fits with another `stray_light` or `filling_factor`; leave"
            " these out, or `refine` its answer"
        )
    fitter = Fitter(observation, settings.model_copy(update=light.part(Light)))
    return Predictor(loaded, observation, fitter)


def _cards(observation: Observation, fitter: Fitter, method: str) -> dict[str, Any]:
    return {
        **observation.cube.cards,
        "CREATOR": CREATOR,
        "METHOD": method,
        **observation.corrections.cards(),
        **fitter.light.cards(),
        "PSFFWHM": observation.response.fwhm,
        "LINES": " ".join(observation.lines),
        "CONTLEV": observation.continuum,
        **{f"NOISE_{s}": float(noise) for s, noise in zip("IQUV", fitter.noise, strict=True)},
    }
