"""From an observation to maps, by the physics fit or by a network."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, Paths
from stokestui.base.parallel import Progress, Spread, silent
from stokestui.base.version import PROGRAM
from stokestui.data.corrections import check_frame
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, require_observation
from stokestui.data.quantities import defining_names
from stokestui.fitting.forward import fitted_spectra
from stokestui.instruments import read_maps
from stokestui.inversion.choosing import method_for
from stokestui.inversion.tiles import run_method
from stokestui.inversion.warming import is_worthwhile
from stokestui.kernels import devices
from stokestui.settings import InvertSettings
from stokestui.settings.atmospheres import MILNE_EDDINGTON

if TYPE_CHECKING:
    from stokestui.networks.model import Model

SAME_PSF = 0.02  # of its width


@checked_keywords
def invert(
    observation: Observation,
    model: "Model | PathLike | None" = None,
    *,
    atmosphere: str = MILNE_EDDINGTON,
    bounds: Mapping[str, Sequence[float]] | None = None,
    fixed: Mapping[str, float] | None = None,
    nodes: Mapping[str, int] | None = None,
    mu: float | None = None,
    macroturbulence: bool | float | None = None,
    start: PathLike | None = None,
    stray_light: bool | float | None = None,
    filling_factor: bool | float | None = None,
    quick: bool = False,
    refine: Literal[False, True, "flagged"] = False,
    warm_start: bool | None = None,
    disambiguate: Literal[False, True, "potential"] = False,
    trust_frame: bool = False,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
    spread: Spread | None = None,
) -> Maps:
    """Fit an atmosphere to every pixel, or infer it with a trained `model`.

    `bounds` and `fixed` name parameters, in the units of their maps. For `stray_light` and
    `filling_factor`, True fits a share of each pixel, a number fixes it, and None is the model's or
    the instrument's. `quick` stops at the first guess, and `refine` starts the fit from a model's
    answer. `disambiguate` also resolves the 180° ambiguity.

    The atmosphere "lte" takes its `nodes`, such as {"temperature": 5}, the cosine `mu` of the
    heliocentric angle, a `macroturbulence` in km/s or True to fit one, and a model file to `start`
    from. By default the nodes suit the spectra, and μ is each pixel's own. With
    `warm_start` it learns a sample of its pixels and starts the others from that, as by default a
    large one does.

    With `output`, the maps stream to that FITS file and memory does not grow with the observation.
    With a `checkpoint` folder as well, the same call resumes an interrupted one.
    """
    start = None if start is None else str(start)
    settings = InvertSettings.from_arguments(locals())
    require_observation(observation)
    threads, checkpoint = devices.checked_threads(threads), checkpoint if output else None
    _protect(output)
    if settings.warm_start is None and not (model or spread):
        wanted = is_worthwhile(observation, settings) and devices.for_fits(device).kind == "cpu"
        settings = settings.model_copy(update={"warm_start": wanted or None})
    # Where workers do the tiles, this machine needs no GPU.
    method = method_for(
        observation, model, settings, "cpu" if spread else device, threads, progress
    )
    if not settings.disambiguate:
        return run_method(method, output, checkpoint, threads, progress, spread)
    check_frame(method.cards())  # now, and not after the work
    # The fit waits in the checkpoint, so that a stop during the ambiguity does not cost it.
    maps = run_method(method, None if checkpoint else output, checkpoint, threads, progress, spread)
    size = method.passes * observation.shape[0] * observation.shape[1]
    return resolve_azimuth(
        maps,
        settings.method,
        trust_frame=settings.trust_frame,
        output=output,
        threads=threads,
        progress=lambda *_: progress(size, size),
    )


@checked_keywords
def fitted(observation: Observation, maps: Mapping[str, np.ndarray] | Paths) -> np.ndarray:
    """The spectra that a result matched, as (y, x, 4, wavelength) in units of the continuum.

    They hold its PSF, filling factor and stray light, and can be set against
    `observation.stokes().transpose(2, 3, 0, 1)`.
    """
    require_observation(observation)
    given = observation.aligned(_as_maps(maps), "the maps")
    psf = given.cards.get("PSFFWHM", observation.response.fwhm)
    if not math.isclose(psf, observation.response.fwhm, rel_tol=SAME_PSF):
        raise InputError(
            f"the maps were fitted with a PSF of {psf:.3g} Å, and this observation has"
            f" {observation.response.fwhm:.3g} Å; read it with the `psf` that it had then"
        )
    spectra = np.empty((*observation.shape, 4, len(observation.wavelength)), np.float32)
    for box in observation.cube.boxes():
        values = {name: given[name][box] for name in defining_names(given) if name in given}
        tile = fitted_spectra(observation, given.cards, values, box)
        spectra[box] = np.moveaxis(tile, -1, 0).reshape(spectra[box].shape)
    return spectra


def _as_maps(maps: Mapping[str, np.ndarray] | Paths) -> Maps:
    if isinstance(maps, Maps):
        return maps
    return Maps(maps) if isinstance(maps, Mapping) else read_maps(maps)


@checked_keywords
def disambiguate(
    maps: Maps | Paths,
    method: Literal["energy", "potential"] = "energy",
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

    _protect(output)
    resolved = resolve(
        _as_maps(maps), method, trust_frame=trust_frame, threads=threads, progress=progress
    )
    resolved.cards["CREATOR"] = PROGRAM
    if output is not None:
        resolved.write(output)
    return resolved


resolve_azimuth = disambiguate  # for `invert`, whose keyword hides that name


def _protect(output: PathLike | None) -> None:
    """Replace only earlier maps of ours: a slip such as `-o *.fits` must not cost raw data."""
    if output and Path(output).is_file() and Path(output).stat().st_size:
        with suppress(InputError):
            if str(read_maps(output).cards.get("CREATOR")).startswith("stokestui"):
                return
        raise InputError(f"{output}: exists and is not a result of stokestui, so it is left alone")
