"""A simulated satellite magnetometer."""

import numpy as np

from stokestui.base.parsing import DAY
from stokestui.residuals.sources.table import ColumnSource, reader_of
from stokestui.settings import SatelliteSettings


def simulate_satellite(settings: SatelliteSettings) -> ColumnSource:
    """A polar orbit sampled each minute. The noise has a lognormal scale that drifts over a day,
    and is doubled by day and tripled toward the poles."""
    from scipy.signal import lfilter

    random, time = np.random.default_rng(settings.seed), np.arange(0, settings.days * DAY, 60)
    memory = np.exp(-60 / (0.75 * DAY))
    start = [memory * random.standard_normal()]
    activity, _ = lfilter(
        [np.sqrt(1 - memory**2)], [1, -memory], random.standard_normal(len(time)), zi=start
    )
    phase = 2 * np.pi * time / 5640
    latitude = np.degrees(np.arcsin(0.999 * np.sin(phase)))
    local_time = (12 * (np.cos(phase) < 0) + 2 - 0.09 * time / DAY) % 24
    surroundings = np.where(abs(local_time - 12) < 6, 2, 1) * np.where(abs(latitude) > 55, 3, 1)
    scale = settings.sigma * np.exp(settings.s * activity) * surroundings
    columns = {
        "time": time,
        "Latitude": latitude,
        "Longitude": (15 * (local_time - time / 3600) + 180) % 360 - 180,
        "Kp": np.round(3 * (2 + activity).clip(0, 9)) / 3,
        "F_res": scale * random.standard_normal(len(time)),
    }
    return ColumnSource(
        "the simulated satellite",
        list(columns),
        reader_of("the simulated satellite", columns),
        usual=["F_res"],
        time="time",
        units={"F_res": "nT"},
        simulated=True,
    )
