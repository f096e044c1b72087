"""From maps whose azimuth is known modulo 180° to the whole field vector."""

import math
from typing import Literal, get_args

import numpy as np

from stokestui.ambiguity.alignment import alignment
from stokestui.ambiguity.confidence import confidence
from stokestui.ambiguity.energy import despiked, energy_graph, local_scatter
from stokestui.ambiguity.frames import check_azimuth
from stokestui.ambiguity.geometry import SurfaceGeometry
from stokestui.ambiguity.potential import potential_field
from stokestui.ambiguity.spins import minimise
from stokestui.base.errors import InputError, require_room, suggestion
from stokestui.base.parallel import Progress, in_order, silent
from stokestui.data.corrections import check_frame
from stokestui.data.maps import Maps, Strip, collect_tiles
from stokestui.data.pointing import Pointing
from stokestui.data.quantities import COMPONENTS, HELIOGRAPHIC, stem_of, unit_of
from stokestui.data.strips import strips_of

Method = Literal["potential", "energy"]

LEAST_SIDE = 4  # pixels
STRIP_PIXELS = 50_000  # at a time, since each pixel needs many terms
_STAGES = 4
# Peaks in bytes, as tests/benchmarks/memory.py measures them.
KERNELS = 90e6  # the compiler, and the code that it loads
PER_PIXEL = 90  # of the potential field's transforms
PER_PIXEL_IN_SEARCH, PER_NODE = 30, 100  # of the energy, which has a node for each pixel with data


def resolve(
    maps: Maps,
    method: Method = "energy",
    *,
    trust_frame: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Maps:
    """The maps, with the resolved azimuth and components and the confidence in them.

    "potential" takes the direction nearer to the potential field. "energy" goes on to minimise the
    divergence and the vertical current. Where the pointing is known, BR, BTHETA and BPHI are added.
    An azimuth that seems mirrored or turned is refused, unless `trust_frame` is set.
    """
    if method not in get_args(Method):
        raise InputError(f"there is no method {method!r}; {suggestion(method, get_args(Method))}")
    check_frame(maps.cards)
    require_room_to_resolve(maps.shape, method, with_data=0)  # even to count those takes memory
    geometry = SurfaceGeometry.of(maps.cards)
    valid = _usable(maps, geometry.pointing)
    require_room_to_resolve(maps.shape, method, int(valid.sum()))
    field, los = despiked(*_flux_density(maps, valid))
    progress(1, _STAGES)

    potential = potential_field(los, geometry, threads)
    del los
    aligned = alignment(field, potential)
    if not trust_frame:
        check_azimuth(field, potential, maps.cards)
    progress(2, _STAGES)

    scatter, margin = local_scatter(field), None
    signs = np.where((field * potential.conj()).real < 0, np.float32(-1), np.float32(1))
    signs[~valid] = np.nan
    if method == "energy":
        graph = energy_graph(field, potential, scatter, geometry.gradients(geometry.plane(valid)))
        margin = np.zeros_like(scatter)
        signs[valid], margin[valid] = minimise(graph, signs[valid].astype(np.int8), threads)
        del graph  # the largest thing in memory
    progress(3, _STAGES)

    def resolved(span: slice) -> dict[str, np.ndarray]:
        strip, sign, margins = (
            Strip(maps, span),
            signs[span],
            None if margin is None else margin[span],
        )
        sure = confidence(strip, sign * field[span], potential[span], scatter[span], margins)
        return _added(strip, sign, sure, geometry.pointing)

    spans = list(strips_of(range(len(signs)), signs.shape[1], STRIP_PIXELS))
    tiles = zip(
        ((span, slice(None)) for span in spans), in_order(resolved, spans, threads), strict=True
    )
    added = collect_tiles(tiles, maps.shape, {}).sources()
    progress(_STAGES, _STAGES)
    cards = {
        "AMBIG": method,
        "AMBPOINT": geometry.pointing is not None,
        "AMBANGLE": round(aligned.angle, 1),
        "AMBALIGN": round(aligned.coherence, 2),
    }
    kept = {n: source for n, source in maps.sources().items() if stem_of(n) not in HELIOGRAPHIC}
    return Maps(kept | added, maps.cards | cards)


def require_room_to_resolve(shape: tuple[int, ...], method: str, with_data: int) -> None:
    """The whole frame is held in memory. `with_data` pixels are known to have data."""
    pixels = math.prod(shape)
    search = PER_PIXEL_IN_SEARCH * pixels + PER_NODE * with_data if method == "energy" else 0
    require_room(
        KERNELS + max(PER_PIXEL * pixels, search),
        f"resolving the azimuth of {' × '.join(map(str, shape))} pixels",
        "crop or bin the frame, or allow more",
    )


def _usable(maps: Maps, pointing: Pointing | None) -> np.ndarray:
    """The pixels that have data and lie on the disc."""
    if lacking := [name for name in ("AZIMUTH", *COMPONENTS) if name not in maps]:
        raise InputError(f"resolving the azimuth needs the maps {', '.join(lacking)}")
    spans = maps.strips() if len(maps.shape) == 2 else [slice(None)]
    valid = np.concatenate(
        [np.isfinite([maps.rows(name, span) for name in COMPONENTS]).all(axis=0) for span in spans]
    )
    rows, columns = (int(np.atleast_2d(valid).any(axis).sum()) for axis in (1, 0))
    if valid.ndim != 2 or min(rows, columns) < LEAST_SIDE:
        raise InputError(
            f"resolving the azimuth needs an image with data in at least {LEAST_SIDE} rows and"
            f" {LEAST_SIDE} columns, and this one has {rows} and {columns}"
        )
    if pointing:
        ys, xs = np.indices(maps.shape, sparse=True)
        for span in strips_of(range(len(valid)), maps.shape[1], STRIP_PIXELS):
            valid[span] &= np.isfinite(pointing.normal(ys[span], xs)[2])
        if not valid.any():
            raise InputError("by the header's pointing, every pixel with data is off the limb")
    return valid


def _flux_density(maps: Maps, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """BX + i·BY and BZ, averaged over the pixel: it is the flux that has no divergence."""
    whole = Strip(maps, slice(None))  # so that what is read is not kept
    share = np.nan_to_num(whole["FILLING_FACTOR"], nan=1) if "FILLING_FACTOR" in maps else 1
    x, y, z = (
        (np.where(valid, whole[name], np.nan) * share).astype(np.float32) for name in COMPONENTS
    )
    return x + 1j * y, z


def _added(
    strip: Strip, signs: np.ndarray, sure: np.ndarray, pointing: Pointing | None
) -> dict[str, np.ndarray]:
    added = {
        "AZIMUTH_RESOLVED": (strip["AZIMUTH"] + 90 * (1 - signs)).astype(np.float32) % 360,
        "BX_RESOLVED": signs * strip["BX"],
        "BY_RESOLVED": signs * strip["BY"],
        "AZIMUTH_CONFIDENCE": sure,
    }
    if pointing:
        rows, columns = np.indices(strip.maps.shape, sparse=True)
        vector = np.array([added["BX_RESOLVED"], added["BY_RESOLVED"], strip["BZ"]])
        rotated = pointing.heliographic(vector, rows[strip.span], columns).astype(np.float32)
        added |= dict(zip(HELIOGRAPHIC, rotated, strict=True))
    if "FILLING_FACTOR" in strip:
        share, strengths = strip["FILLING_FACTOR"], [name for name in added if unit_of(name) == "G"]
        added |= {f"FLUX_{name}": share * added[name] for name in strengths}
    return added
