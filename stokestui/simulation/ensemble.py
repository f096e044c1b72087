"""Unrelated atmospheres over the whole photospheric range, to train on with no observations."""

import numpy as np

from stokestui.data.maps import components
from stokestui.settings.instruments import QuietSun

STRONGEST = 5000  # G


def random_atmospheres(shape: tuple[int, int], seed: int, quiet: QuietSun) -> dict[str, np.ndarray]:
    """The nine parameters and the field's components, in the units of the maps."""
    random = np.random.default_rng(seed)

    def scattered(value: float, by: float) -> np.ndarray:
        return value * np.exp(by * random.standard_normal(shape).clip(-2.5, 2.5))

    # Half are like the quiet Sun. The others reach to umbrae, which are darker.
    active = random.random(shape) < 0.5
    b = np.where(active, STRONGEST * random.random(shape) ** 1.7, scattered(100, 0.9)) + 1
    continuum = scattered(1, 0.07) * random.uniform(np.interp(b, (500, 2000), (1, 0.12)), 1)
    s1 = continuum * np.clip(quiet.s1 + random.uniform(-0.3, 0.2, shape), 0.1, 0.95)
    inclination, azimuth = (
        np.degrees(np.arccos(random.uniform(-1, 1, shape))),
        random.uniform(0, 180, shape),
    )
    atmosphere = {
        "B": b,
        "INCLINATION": inclination,
        "AZIMUTH": azimuth,
        **components(b, inclination, azimuth),
        "VLOS": 1.5 * random.standard_t(5, shape).clip(-5, 5),
        "DOPPLER_WIDTH": scattered(quiet.width, 0.35),
        "ETA0": np.minimum(scattered(quiet.eta0, 0.7), 120),
        "DAMPING": scattered(quiet.damping, 0.6),
        "S0": continuum - s1,
        "S1": s1,
    }
    return {name: image.astype(np.float32) for name, image in atmosphere.items()}
