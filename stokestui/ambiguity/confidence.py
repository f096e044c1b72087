"""How far to trust each choice, from 0 (a toss of a coin) to 1.

The forms and constants are empirical. tests/benchmarks/ambiguity.py measures how well they do.
"""

import numpy as np

from stokestui.data.maps import Strip
from stokestui.data.quantities import Flag

HALF_SURE = 4.5  # field over noise; pure noise in Q and U gives a transverse field of about 2.5
MOST_IF_WEAK = 0.2


def confidence(
    maps: Strip,
    resolved: np.ndarray,
    potential: np.ndarray,
    scatter: np.ndarray,
    margin: np.ndarray | None,
) -> np.ndarray:
    """`margin` is that of the energy. Without it, the potential field alone made the choice."""
    strength = np.maximum(abs(resolved), 1e-3)
    agreement = (resolved * potential.conj()).real / np.maximum(strength * abs(potential), 1e-6)
    signal = strength / scatter
    if "BX_ERR" in maps and "BY_ERR" in maps:
        # The scatter misses noise that neighbours share, and the errors miss a rough field.
        error = np.maximum(np.hypot(maps["BX_ERR"], maps["BY_ERR"]), 1e-3) / 2**0.5
        signal = np.fmin(signal, np.hypot(maps["BX"], maps["BY"]) / error)
    # Against the potential field, a choice needs more signal.
    seen = 1 - 1 / (1 + (signal / (HALF_SURE - agreement)) ** 4)
    # Each neighbour that agrees adds strength²/scatter to a pixel's margin.
    firm = agreement**2 if margin is None else np.tanh(margin * scatter / strength**2)
    sure = np.minimum(seen * firm, 1)
    if "FLAGS" in maps:
        weak = maps["FLAGS"] & Flag.WEAK_AZIMUTH.value > 0
        sure[weak] = np.minimum(sure[weak], MOST_IF_WEAK)
    return sure
