"""From maps whose azimuth is known modulo 180° to the whole field vector."""

from typing import Literal, get_args

import numpy as np

from stokestui.ambiguity.alignment import alignment
from stokestui.ambiguity.confidence import confidence
from stokestui.ambiguity.energy import despiked, energy_graph, local_scatter
from stokestui.ambiguity.frames import check_azimuth
from stokestui.ambiguity.geometry import SurfaceGeometry
from stokestui.ambiguity.potential import potential_field
from stokestui.ambiguity.spins import minimise
from stokestui.base.errors import InputError, suggestion
from stokestui.base.parallel import Progress, in_order, silent
from stokestui.data.corrections import check_frame
from stokestui.data.maps import Maps
from stokestui.data.pointing import Pointing
from stokestui.data.quantities import COMPONENTS, HELIOGRAPHIC, stem_of, unit_of

Method = Literal["potential", "energy"]

LEAST_SIDE = 4  # pixels
STRIP = 32  # rows
_STAGES = 4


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
    geometry = SurfaceGeometry.of(maps.cards)
    valid = _usable(maps, geometry.pointing)
    field, los = despiked(*_flux_density(maps, valid))
    progress(1, _STAGES)

    potential = potential_field(los, geometry, threads)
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

    added = {
        "AZIMUTH_RESOLVED": (maps["AZIMUTH"] + 90 * (1 - signs)).astype(np.float32) % 360,
        "BX_RESOLVED": signs * maps["BX"],
        "BY_RESOLVED": signs * maps["BY"],
        "AZIMUTH_CONFIDENCE": confidence(maps, signs * field, potential, scatter, margin),
    }
    if geometry.pointing:
        vector = added["BX_RESOLVED"], added["BY_RESOLVED"], maps["BZ"]
        added |= _heliographic(vector, geometry.pointing, threads)
    if "FILLING_FACTOR" in maps:
        strengths = [name for name in added if unit_of(name) == "G"]
        added |= {f"FLUX_{name}": maps["FILLING_FACTOR"] * added[name] for name in strengths}
    progress(_STAGES, _STAGES)
    cards = {
        "AMBIG": method,
        "AMBPOINT": geometry.pointing is not None,
        "AMBANGLE": round(aligned.angle, 1),
        "AMBALIGN": round(aligned.coherence, 2),
    }
    kept = {n: source for n, source in maps.sources().items() if stem_of(n) not in HELIOGRAPHIC}
    return Maps(kept | added, maps.cards | cards)


def _strips(shape: tuple[int, ...]) -> list[tuple[slice, np.ndarray, np.ndarray]]:
    """A few rows at a time with their row and column numbers, since each pixel needs many terms."""
    rows, columns = np.indices(shape, sparse=True)
    spans = (slice(first, first + STRIP) for first in range(0, shape[0], STRIP))
    return [(span, rows[span], columns) for span in spans]


def _usable(maps: Maps, pointing: Pointing | None) -> np.ndarray:
    """The pixels that have data and lie on the disc."""
    if lacking := [name for name in ("AZIMUTH", *COMPONENTS) if name not in maps]:
        raise InputError(f"resolving the azimuth needs the maps {', '.join(lacking)}")
    valid = np.logical_and.reduce([np.isfinite(maps[name]) for name in COMPONENTS])
    rows, columns = (int(np.atleast_2d(valid).any(axis).sum()) for axis in (1, 0))
    if valid.ndim != 2 or min(rows, columns) < LEAST_SIDE:
        raise InputError(
            f"resolving the azimuth needs an image with data in at least {LEAST_SIDE} rows and"
            f" {LEAST_SIDE} columns, and this one has {rows} and {columns}"
        )
    if pointing:
        for span, *pixels in _strips(valid.shape):
            valid[span] &= np.isfinite(pointing.normal(*pixels)[2])
        if not valid.any():
            raise InputError("by the header's pointing, every pixel with data is off the limb")
    return valid


def _flux_density(maps: Maps, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """BX + i·BY and BZ, averaged over the pixel: it is the flux that has no divergence."""
    share = np.nan_to_num(maps["FILLING_FACTOR"], nan=1) if "FILLING_FACTOR" in maps else 1
    x, y, z = (
        (np.where(valid, maps[name], np.nan) * share).astype(np.float32) for name in COMPONENTS
    )
    return x + 1j * y, z


def _heliographic(
    vector: tuple[np.ndarray, ...], pointing: Pointing, threads: int | None
) -> dict[str, np.ndarray]:
    def rotate(strip: tuple[slice, np.ndarray, np.ndarray]) -> np.ndarray:
        span, rows, columns = strip
        field = np.array([image[span] for image in vector])
        return pointing.heliographic(field, rows, columns).astype(np.float32)

    rotated = np.concatenate(list(in_order(rotate, _strips(vector[0].shape), threads)), axis=1)
    return dict(zip(HELIOGRAPHIC, rotated, strict=True))
