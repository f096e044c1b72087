"""From an observation to maps, by the physics fit or by a network."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import checked_keywords
from stokestui.base.files import PathLike, Paths
from stokestui.base.parallel import Progress, Spread, silent
from stokestui.base.version import PROGRAM
from stokestui.data.corrections import check_frame
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, require_observation
from stokestui.instruments.products import maps_from, protect
from stokestui.inversion.choosing import method_for
from stokestui.inversion.placing import device_for
from stokestui.inversion.tiles import run_method
from stokestui.inversion.warming import is_worthwhile
from stokestui.kernels import devices
from stokestui.settings.atmospheres import MILNE_EDDINGTON
from stokestui.settings.files import as_source
from stokestui.settings.fits import FILE_KEYS, InvertSettings

if TYPE_CHECKING:
    from stokestui.networks.model import Model

Picture = PathLike | np.ndarray  # a FITS file, or its values


@checked_keywords
def invert(
    observation: Observation,
    model: "Model | PathLike | None" = None,
    *,
    atmosphere: str = MILNE_EDDINGTON,
    bounds: Mapping[str, Sequence[float]] | None = None,
    fixed: Mapping[str, float | Picture] | None = None,
    nodes: Mapping[str, int] | None = None,
    mu: float | None = None,
    macroturbulence: bool | float | None = None,
    start: PathLike | Mapping[str, ArrayLike] | None = None,
    mask: Picture | None = None,
    stray_light: bool | float | None = None,
    stray_profile: Picture | None = None,
    filling_factor: bool | float | Literal["auto"] | None = None,
    components: Literal[1, 2] = 1,
    regularise: bool | float | None = None,
    spatial_psf: bool | Picture = False,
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

    `bounds` and `fixed` name parameters, in the units of their maps; a fixed value may be an image.
    The fit takes maps to `start` from, and a `mask` that is not 0 in the pixels to fit. For
    `stray_light` and `filling_factor`, True fits a share of each pixel, a number fixes it, and None
    is the model's or the instrument's. Otherwise a filling factor is "auto": fitted where the
    spectra call for one. A `stray_profile` takes the place of the quiet Sun's.

    Two `components` have a field and a velocity each. `regularise` lets neighbours support each
    pixel, and a number scales its strength. `spatial_psf` also undoes the telescope's blur, which
    is True for the instrument's, or an image. `quick` stops at the first guess, and `refine` starts
    the fit from a model's answer. `disambiguate` also resolves the 180° ambiguity.

    The atmosphere "lte" takes its `nodes`, such as {"temperature": 5}, the cosine `mu` of the
    heliocentric angle, a `macroturbulence` in km/s or True to fit one, and a model of SIR's to
    `start` from. By default the nodes suit the spectra, and μ is each pixel's own. With
    `warm_start` it learns a sample of its pixels and starts the others from that, as by default a
    large one does.

    With `output`, the maps stream to that FITS file and memory does not grow with the observation.
    With a `checkpoint` folder as well, the same call resumes an interrupted one.
    """
    named = {key: as_source(value) for key, value in locals().items() if key in FILE_KEYS}
    if isinstance(fixed, Mapping):
        fixed = {key: as_source(value) for key, value in fixed.items()}
    settings = InvertSettings.from_arguments(locals() | named)
    require_observation(observation)
    threads, checkpoint = devices.checked_threads(threads), checkpoint if output else None
    protect(output)
    if settings.warm_start is None and not (model or spread):
        on_cpu = device_for(observation, settings, device).kind == "cpu"
        wanted = on_cpu and is_worthwhile(observation, settings)
        settings = settings.model_copy(update={"warm_start": wanted or None})
    # Where workers do the tiles, this machine needs no GPU.
    method = method_for(
        observation, model, settings, "cpu" if spread else device, threads, progress
    )
    if not settings.disambiguate:
        return run_method(method, output, checkpoint, threads, progress, spread)
    from stokestui.ambiguity.resolving import require_room_to_resolve  # scipy is slow to import

    check_frame(method.cards())  # now, and not after the work
    require_room_to_resolve(observation.shape, settings.method, with_data=0)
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

    protect(output)
    resolved = resolve(
        maps_from(maps), method, trust_frame=trust_frame, threads=threads, progress=progress
    )
    resolved.cards["CREATOR"] = PROGRAM
    if output is not None:
        resolved.write(output)
    return resolved


resolve_azimuth = disambiguate  # for `invert`, whose keyword hides that name
