"""Whether the azimuth counts from the image's x axis, judged by the potential field."""

from typing import NamedTuple

import numpy as np

from stokestui.errors import InputError

MOST_TURN = 45  # degrees; beyond it the field lies more across the potential field than along it
MOST_TWIST = 60  # degrees, the same for a field that shows the mark of twist
TWIST_MARK = 8  # degrees
LEAST_COHERENCE = 0.15
LAG = 2  # pixels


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
    beyond = ((whole.angle - judge.angle) * np.sign(judge.angle) + 90) % 180 - 90
    if judge.telling and abs(judge.angle) > (MOST_TWIST if beyond > TWIST_MARK else MOST_TURN):
        raise InputError(
            f"the transverse field lies {judge.angle:+.0f}° from the potential field on average, so"
            " +Q does not seem to be along the image's x axis; give its direction as"
            " `calibrate.plus_q` (0 if the field really is so sheared) and invert again"
        )


def _fine_alignment(field: np.ndarray, potential: np.ndarray) -> Alignment:
    changes, expected = [], []
    for here, there in (np.s_[LAG:], np.s_[:-LAG]), (np.s_[:, LAG:], np.s_[:, :-LAG]):
        opposed = (field[here] * field[there].conj()).real < 0
        changes.append((field[here] - np.where(opposed, -field[there], field[there])).ravel())
        expected.append((potential[here] - potential[there]).ravel())
    return alignment(np.concatenate(changes), np.concatenate(expected))
