"""Whether a mirrored or a turned azimuth would suit the potential field clearly better.

The thresholds are empirical. tests/ambiguity/test_frames.py holds what must pass and what must not.
"""

import numpy as np

from stokestui.ambiguity.alignment import Alignment, Scales, by_scale
from stokestui.base.errors import InputError
from stokestui.data.azimuths import counts_from_plus_q
from stokestui.data.fits.images import Cards

CLEARLY = 2.2  # times the coherence of the other handedness
SOMEWHAT = 1.5  # the same, for the whole field where its differences are clear
LEAST_ALONE = 0.4  # the coherence with which the whole field decides alone
BROAD = 8  # the breadth of a field with structures of many sizes

# In degrees from the potential field:
MOST_TWIST = 65  # of a smooth spot's fine structure
MOST_TWIST_UNSTATED = 55  # the same, where nobody has said that +Q lies along x
MOST_SHEAR_UNSTATED = 75  # of a field that runs one way, at every scale
MOST_FINE_TWIST = 40  # of structures that are far smaller than the region
SAME_TURN = 18  # between two scales
USUAL_TWIST = 27  # of the fine structure


def check_azimuth(field: np.ndarray, potential: np.ndarray, cards: Cards) -> None:
    """Refuse maps whose azimuth runs the wrong way round, or counts from the wrong direction."""
    given, mirrored = by_scale(field, potential)
    if _is_mirrored(given, mirrored):
        scale = max(range(3), key=lambda n: mirrored[n].coherence - given[n].coherence)
        found = (
            "the azimuth seems to be mirrored: it follows the potential field with a coherence of"
            f" {given[scale].coherence:.2f}, and of {mirrored[scale].coherence:.2f} if it runs the"
            " other way round"
        )
        # A field that runs one way may be sheared, so it says nothing of +Q.
        varied = _beats(mirrored.whole, given.whole) or mirrored.breadth > BROAD
        angle = mirrored.finest.angle if varied else 0
        raise InputError(f"{found}; {_remedy(cards, -1, angle)}")
    if _is_turned(given, mirrored, stated=not counts_from_plus_q(cards)):
        found = (
            f"the azimuth seems to be turned: it lies {given.finest.angle:+.0f}° from the potential"
            " field on average, which is more than twist explains"
        )
        raise InputError(f"{found}; {_remedy(cards, 1, given.finest.angle)}")


def _beats(one: Alignment, other: Alignment, times: float = CLEARLY) -> bool:
    return one.telling and one.coherence > times * other.coherence


def _routs(one: Alignment, other: Alignment) -> bool:
    """Flux outside the frame turns the whole field, so that must do more to decide alone."""
    return _beats(one, other, 2 * CLEARLY) and one.coherence > LEAST_ALONE


def _is_mirrored(given: Scales, mirrored: Scales) -> bool:
    """No twist or shear changes the sense in which the azimuth turns around a spot."""
    if any(_beats(ours, other, 1) for ours, other in zip(given, mirrored, strict=True)):
        return False
    _, slope, curvature = map(_beats, mirrored, given)
    backed = not _beats(given.whole, mirrored.whole, 1 / SOMEWHAT)
    return ((slope or curvature) and backed) or _routs(mirrored.whole, given.whole)


def _is_turned(given: Scales, mirrored: Scales, stated: bool) -> bool:
    whole, slope, curvature = map(_beats, given, mirrored)
    turn = abs(given.finest.angle)
    steady = all(_near(scale.angle, given.finest.angle) for scale in (given.whole, given.slope))
    if slope and curvature and given.breadth > BROAD:
        return turn > (MOST_FINE_TWIST if steady else MOST_TWIST_UNSTATED)
    if (whole and slope) or (steady and _routs(given.whole, mirrored.whole)):
        return turn > (MOST_TWIST if stated else MOST_TWIST_UNSTATED)
    # The field runs one way, as in an arcade or a rope, where shear looks just like a turn.
    turns = [abs(scale.angle) for scale in given if scale.telling]
    return not stated and given.slope.telling and min(turns) > MOST_SHEAR_UNSTATED


def _near(one: float, other: float) -> bool:
    return abs((one - other + 90) % 180 - 90) < SAME_TURN


def _remedy(cards: Cards, sense: int, angle: float) -> str:
    """What to do, if `sense` times the azimuth lies `angle` degrees from the potential field."""
    if "AZIMREF" in cards:
        plus_q = float(cards.get("PLUSQ", 0))
        change = _rounded(sense * plus_q - angle - plus_q)
        mirrored = str(bool(cards.get("MIRRORED")) != (sense < 0)).lower()
        action = (
            f"invert again with `calibrate.mirrored = {mirrored}` and"
            f" `calibrate.plus_q = {round(plus_q + change, 1) % 180:g}`, or the instrument's own"
            " angle near that"
        )
    else:
        action = (
            "it must count from the image's +x axis toward +y, so replace it in the file by about"
            f" {_rounded(-angle) % 180}° {'-' if sense < 0 else '+'} AZIMUTH, or fit the spectra"
            " here, where `calibrate.mirrored` and `calibrate.plus_q` set the frame"
        )
    return f"{action}. If the frame is right, set `trust_frame` (--trust-frame)"


def _rounded(degrees: float) -> int:
    """Conventions differ by 90° or 45°, and the region's own twist blurs the measurement."""
    for step, blur in (90, USUAL_TWIST), (45, SAME_TURN):
        if abs(degrees - (nearest := step * round(degrees / step))) < blur:
            return nearest
    return 5 * round(degrees / 5)
