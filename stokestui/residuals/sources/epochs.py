"""CDF's three kinds of time as seconds since 1970, with NaN for their fill and pad values.

cdflib's own conversion goes through calendar dates. It drops a fraction of a millisecond, which
can cost a day at midnight, and gives a leap second the time of the next one.
"""

import erfa
import numpy as np

from stokestui.base.parsing import DAY, with_leap_seconds

_YEAR_0, _YEAR_9999 = -719_528 * DAY, 2_932_532 * DAY
_J2000 = 10_957 * DAY + DAY // 2
_TT_MINUS_TAI = 32_184_000_000  # ns
_TT2000_PAD = -(2**63) + 1  # and the fill is one less


def _from_epoch(milliseconds: np.ndarray) -> np.ndarray:
    return _without_fills((milliseconds + 1000 * _YEAR_0) / 1000)


def _from_epoch16(pairs: np.ndarray) -> np.ndarray:
    """The real part is seconds, and the imaginary part picoseconds."""
    # cdflib 1.3 writes the two parts as two records, which then lie centuries apart.
    even, odd = pairs.real[::2], pairs.real[1::2]
    if len(even) == len(odd) and not pairs.imag.any() and np.median(abs(even - odd)) > 1e9:
        pairs = even + 1j * odd
    return _without_fills(pairs.real + _YEAR_0 + pairs.imag / 1e12)


def _without_fills(seconds: np.ndarray) -> np.ndarray:
    return np.where((seconds > _YEAR_0) & (seconds < _YEAR_9999), seconds, np.nan)


def _from_tt2000(nanoseconds: np.ndarray) -> np.ndarray:
    """Before 1972, when UTC drifted, it may be off by up to 10 s."""
    whole, fraction = np.divmod(nanoseconds - _TT_MINUS_TAI, 10**9)
    tai = whole + _J2000
    leaps = erfa.leap_seconds.get()
    leaps = leaps[leaps["year"] >= 1972]
    months = (12 * (leaps["year"] - 1970) + leaps["month"] - 1).astype("datetime64[M]")
    starts = months.astype("datetime64[s]").astype(float) + leaps["tai_utc"]  # in TAI
    utc = tai - leaps["tai_utc"][np.searchsorted(starts[1:], tai, "right")] + fraction / 1e9
    utc[nanoseconds <= _TT2000_PAD] = np.nan
    return with_leap_seconds(utc, np.isin(tai + 1, starts[1:]))


TO_SECONDS = {
    "CDF_EPOCH": _from_epoch,
    "CDF_EPOCH16": _from_epoch16,
    "CDF_TIME_TT2000": _from_tt2000,
}
