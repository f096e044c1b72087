"""Values that are not measurements: NaN, dead, saturated or absurd samples, and padding.

Spectra here are (4, wavelength, pixel), in any unit.
"""

from typing import NamedTuple

import numpy as np

DARKEST = 0.03  # of the pixel's own light; no photospheric line is so deep
BRIGHTEST = np.reshape([10, 1.5, 1.5, 1.5], (4, 1, 1))  # times that light, for I, Q, U and V
LEAST_SHARE = 0.6  # of I and of V, for a pixel to be fitted
SURE_LINE = 10  # times the noise, between the least and the most of I


class Detector(NamedTuple):
    """What tells a measurement from none."""

    noise: float = 0  # of the noisiest parameter
    ceiling: float = np.inf  # at which I saturates
    noiseless: bool = False  # a synthesis, where no polarisation at all means no field

    def shows_line(self, stokes: np.ndarray) -> np.ndarray:
        """By pixel. The sky, a light leak or padding varies only by its noise."""
        room = self.noise**2 * (2 + 8 / np.sqrt(stokes.shape[1]))
        return (stokes.var(axis=1, dtype=float) > room).any(axis=0) & (
            np.ptp(stokes[0], axis=0) > 0
        )


def mend(
    stokes: np.ndarray, detector: Detector, unlit: float = 0
) -> tuple[np.ndarray, np.ndarray | None]:
    """Fill the gaps in place, so that sums and first guesses can use the spectra.

    Returns which pixels can be fitted, and which values those lack: a mask shaped as the spectra,
    or None if they lack nothing. A pixel whose I stays under `unlit` is not looked into.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        low, high = stokes[0].min(axis=0), stokes[0].max(axis=0)
        power = np.einsum("swp,swp->sp", stokes[1:], stokes[1:])
        # Even in an umbra, the squares of Q, U or V add up to less than this.
        possible = (power > 0) & (power < max(stokes.shape[1] / 30, 2) * high * high)
        valid = (low > DARKEST * high) & (high < detector.ceiling) & possible.all(axis=0)
        valid &= high - low > SURE_LINE * detector.noise
    if valid.all():
        return valid, None
    doubtful = np.flatnonzero(~valid & (np.fmax.reduce(stokes[0]) > unlit))
    if not doubtful.size:
        return valid, None
    some = stokes.take(doubtful, axis=2)
    lost = _impossible(some) | (some[0] >= detector.ceiling)
    stokes[..., doubtful] = some = bridged(some, lost)
    enough = (lost[[0, 3]].mean(axis=1) <= 1 - LEAST_SHARE).all(axis=0)
    valid[doubtful] = usable = enough & detector.shows_line(some)
    # Zeros are how data without Q and U are handed over. Noise never leaves them.
    zeros = np.count_nonzero(some, axis=1, keepdims=True) == 0
    lost |= zeros & ~(detector.noiseless & zeros[1:].all(axis=0))
    if not (lost := lost & usable).any():
        return valid, None
    missing = np.zeros(stokes.shape, bool)
    missing[..., doubtful] = lost
    return valid, missing


def _impossible(stokes: np.ndarray) -> np.ndarray:
    light = np.sort(np.where(np.isfinite(stokes[0]), stokes[0], 0), axis=0)[stokes.shape[1] // 2]
    with np.errstate(over="ignore"):
        return ~(abs(stokes) < BRIGHTEST * light) | (stokes[0] <= DARKEST * light)


def bridged(stokes: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """With the lost values interpolated along the wavelength, and zeros where all are lost."""
    filled, points = np.where(lost, np.float32(0), stokes), stokes.shape[1]
    parameter, pixel = np.nonzero(lost.any(axis=1) & ~lost.all(axis=1))
    values, gap, index = filled[parameter, :, pixel], lost[parameter, :, pixel], np.arange(points)
    before = np.maximum.accumulate(np.where(gap, -1, index), axis=1)
    after = np.minimum.accumulate(np.where(gap, points, index)[:, ::-1], axis=1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == points, before, after)
    left, right = (np.take_along_axis(values, side, axis=1) for side in (before, after))
    along = (index - before) / np.maximum(after - before, 1)
    filled[parameter, :, pixel] = left + along * (right - left)
    return filled
