"""Whether the azimuth counts from the image's x axis, judged by the potential field."""

from typing import NamedTuple

import numpy as np

from stokestui.errors import InputError

MOST_TURN = 55  # degrees; strongly twisted bipoles come close to it
LEAST_COHERENCE = 0.15
FINE = 1 / 64  # of the frame's side
MOST_LAG = 16  # pixels


class Alignment(NamedTuple):
    angle: float  # degrees counter-clockwise from the potential field, within ±90
    coherence: float  # 1 if that angle is the same everywhere, and 0 if it is random
    chance: float  # the coherence that random angles would have

    @property
    def telling(self) -> bool:
        return self.coherence > max(LEAST_COHERENCE, 4 * self.chance)


def alignment(field: np.ndarray, potential: np.ndarray) -> Alignment:
    """The mean angle between the two modulo 180°, weighted by both strengths."""
    product = field * potential.conj()
    product = product[np.isfinite(product)]
    weight = abs(product) + np.float32(1e-6)
    total = max(weight.sum(), 1e-6)
    mean = np.sum(product * (product / weight)) / total
    chance = np.sqrt(np.square(weight / total).sum())
    return Alignment(float(np.degrees(np.angle(mean)) / 2), float(abs(mean)), float(chance))


def check_plus_q(field: np.ndarray, potential: np.ndarray, whole: Alignment) -> None:
    """A wrong +Q turns all scales alike, while twist turns the fine structure least."""
    fine = _fine_alignment(field, potential)
    judge = fine if fine.telling else whole
    if judge.telling and abs(judge.angle) > MOST_TURN:
        raise InputError(
            f"the transverse field lies {judge.angle:+.0f}° from the potential field on average, so"
            " +Q does not seem to be along the image's x axis; give its direction as"
            " `calibrate.plus_q` (0 if the field really is so sheared) and invert again"
        )


def _fine_alignment(field: np.ndarray, potential: np.ndarray) -> Alignment:
    lag = min(max(2, round(FINE * field.size**0.5)), MOST_LAG)
    changes, expected = [], []
    for here, there in (np.s_[lag:], np.s_[:-lag]), (np.s_[:, lag:], np.s_[:, :-lag]):
        opposed = (field[here] * field[there].conj()).real < 0
        changes.append((field[here] - np.where(opposed, -field[there], field[there])).ravel())
        expected.append((potential[here] - potential[there]).ravel())
    return alignment(np.concatenate(changes), np.concatenate(expected))
