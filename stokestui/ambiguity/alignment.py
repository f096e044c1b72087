"""The angle from the potential field to the transverse field, from large scales to small.

Transverse fields are complex images, BX + i·BY, with NaN where there are no data.
"""

import math
from typing import NamedTuple

import numpy as np

LEAST_COHERENCE = 0.15
FINE = 1 / 128  # of the frame's side
MOST_LAG = 16  # pixels
SAMPLED_SIDE = 200  # a larger frame is sampled at about this many rows and columns


class Alignment(NamedTuple):
    angle: float  # degrees counter-clockwise from the potential field, within ±90
    coherence: float  # 1 if that angle is the same everywhere, and 0 if it is random
    chance: float  # the coherence that random angles would have
    power: float  # G²: the mean product of the two strengths, times the coherence

    @property
    def telling(self) -> bool:
        return self.coherence > max(LEAST_COHERENCE, 5 * self.chance)


class Scales(NamedTuple):
    """The alignment of the field itself, and of its first and second differences."""

    whole: Alignment
    slope: Alignment
    curvature: Alignment

    @property
    def finest(self) -> Alignment:
        """A wrong +Q turns all scales alike, while twist turns the fine structure least."""
        return next((scale for scale in reversed(self) if scale.telling), self.whole)

    @property
    def breadth(self) -> float:
        """1 for a single wave, 3 for a smooth spot, and more where small structures join in."""
        return self.whole.power * self.curvature.power / max(self.slope.power**2, 1e-12)


def alignment(field: np.ndarray, potential: np.ndarray) -> Alignment:
    """The mean angle between the two modulo 180°, weighted by both strengths."""
    product = field * potential.conj()
    product = product[np.isfinite(product)]
    weight = abs(product) + np.float32(1e-6)
    total = max(weight.sum(), 1e-6)
    mean = np.sum(product * (product / weight)) / total
    return Alignment(
        angle=float(np.degrees(np.angle(mean)) / 2),
        coherence=float(abs(mean)),
        chance=float(np.sqrt(np.square(weight / total).sum())),
        power=float(abs(mean) * total / max(product.size, 1)),
    )


def by_scale(field: np.ndarray, potential: np.ndarray) -> tuple[Scales, Scales]:
    """The alignments of the field as it is given, and with its azimuth mirrored."""
    seen, expected = _triples(field), _triples(potential)
    seen = np.where((seen * seen[1].conj()).real < 0, -seen, seen)
    pairs = [(np.diff(seen, n, axis=0), np.diff(expected, n, axis=0)) for n in (1, 2)]
    pairs = [(seen[1], expected[1]), *((ours[0], theirs[0]) for ours, theirs in pairs)]
    given = Scales(*(alignment(ours, theirs) for ours, theirs in pairs))
    return given, Scales(*(alignment(ours.conj(), theirs) for ours, theirs in pairs))


def _triples(image: np.ndarray) -> np.ndarray:
    """(3, sample): pixels between two neighbours, some along columns and some along rows."""
    side = math.sqrt(image.size)
    lag, step = min(max(2, round(FINE * side)), MOST_LAG), math.ceil(side / SAMPLED_SIDE)
    spans = np.s_[: -2 * lag : step], np.s_[lag:-lag:step], np.s_[2 * lag :: step]
    return np.hstack([[each[span, ::step].ravel() for span in spans] for each in (image, image.T)])
