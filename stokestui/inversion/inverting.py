"""From an observation to maps, by the physics fit or by a network."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stokestui.base.checkpoint import label_of
from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, Paths, stamps_of
from stokestui.base.parallel import Progress, Spread, in_order, silent
from stokestui.data.corrections import check_frame
from stokestui.data.fits.mapfile import Checkpoint, Tile, write_tiles
from stokestui.data.labels import observation_label
from stokestui.data.maps import Maps, collect_tiles
from stokestui.data.observation import Observation, require_observation
from stokestui.data.quantities import FITTED
from stokestui.fitting.forward import fitted_spectra
from stokestui.instruments import read_maps
from stokestui.inversion.diagnosis import checked_tiles
from stokestui.inversion.tiles import CREATOR, Inverter
from stokestui.kernels import devices
from stokestui.settings import InvertSettings

if TYPE_CHECKING:
    from stokestui.ambiguity import Method
    from stokestui.networks.model import Model

GPU_TILES = 4  # times as large, to give each of its thousands of threads a pixel


def invert(
    observation: Observation,
    model: "Model | PathLike | None" = None,
    *,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
    spread: Spread | None = None,
    **settings: Any,
) -> Maps:
    """Fit a Milne-Eddington atmosphere to every pixel, or infer it with a trained `model`.

    The settings are the keys of a result in workspace.toml, such as `bounds` and `refine`. With
    `output`, the maps stream to that FITS file and memory does not grow with the observation.
    With a `checkpoint` folder as well, the same call resumes an interrupted one.
    """
    require_observation(observation)
    checked, threads = InvertSettings.parse(settings), devices.checked_threads(threads)
    stamps = stamps_of(observation.cube.files)
    if output is not None:
        _protect(Path(output))
    # Where workers do the tiles, this machine needs no GPU.
    inverter = Inverter(observation, model, checked, "cpu" if spread else device)
    saved = None
    if checkpoint and output:
        label = label_of(observation_label(observation), checked, _model_label(model))
        saved = Checkpoint(checkpoint, label)
    boxes = list(observation.cube.boxes(GPU_TILES if inverter.on_gpu else 1))
    boxes, cards = saved.lacking(boxes) if saved else boxes, inverter.cards()

    if checked.disambiguate:  # now, and not after the work
        check_frame(cards)

    def tiles() -> Iterator[Tile]:
        made = spread(boxes) if spread else in_order(inverter.tile, boxes, threads)
        with inverter.running():
            for tile in made if checked.quick else checked_tiles(made, observation):
                yield tile
                progress(tile[0][0].stop * tile[0][1].stop, int(np.prod(observation.shape)))
        if stamps_of(observation.cube.files) != stamps:
            raise InputError(f"{observation.cube.name}: changed while it was being inverted")

    if output is None:
        maps = collect_tiles(tiles(), observation.shape, cards)
    else:
        if saved:
            saved.write(tiles(), observation.shape, cards, output)
        else:
            write_tiles(output, tiles(), observation.shape, cards)
        maps = read_maps(output)
    if checked.disambiguate:
        return disambiguate(
            maps, checked.method, trust_frame=checked.trust_frame, output=output, threads=threads
        )
    return maps


def fitted(observation: Observation, maps: Maps | Paths) -> np.ndarray:
    """The spectra that a result matched, as (y, x, 4, wavelength) in units of the continuum.

    They hold its PSF, filling factor and stray light, in the frame of `observation.stokes()`.
    """
    require_observation(observation)
    given = observation.aligned(maps if isinstance(maps, Maps) else read_maps(maps), "the maps")
    spectra = np.empty((*observation.shape, 4, len(observation.wavelength)), np.float32)
    for box in observation.cube.boxes():
        values = {name: given[name][box] for name in FITTED if name in given}
        tile = fitted_spectra(observation, given.cards, values, box)
        spectra[box] = np.moveaxis(tile, -1, 0).reshape(spectra[box].shape)
    return spectra


def disambiguate(
    maps: Maps | Paths,
    method: "Method" = "energy",
    *,
    trust_frame: bool = False,
    output: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Maps:
    """The maps, with the resolved azimuth, its confidence, and BR, BTHETA and BPHI if possible.

    An azimuth that seems mirrored or turned is refused, unless `trust_frame` is set.
    """
    from stokestui.ambiguity import resolve  # scipy's FFT is slow to import

    if output is not None:
        _protect(Path(output))
    given = maps if isinstance(maps, Maps) else read_maps(maps)
    resolved = resolve(given, method, trust_frame=trust_frame, threads=threads, progress=progress)
    resolved.cards["CREATOR"] = CREATOR
    if output is not None:
        resolved.write(output)
    return resolved


def _model_label(model: "Model | PathLike | None") -> str:
    if model is None:
        return ""
    from stokestui.networks.model import Model, load_model

    loaded = model if isinstance(model, Model) else load_model(model)
    return label_of(loaded.description, loaded.network.state_dict())


def _protect(output: Path) -> None:
    """Replace only earlier maps of ours: a slip such as `-o *.fits` must not cost raw data."""
    if output.is_file() and output.stat().st_size:
        with suppress(InputError):
            if str(read_maps(output).cards.get("CREATOR")).startswith("stokestui"):
                return
        raise InputError(f"{output}: exists and is not a result of stokestui, so it is left alone")
