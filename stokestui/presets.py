"""What is known of each instrument before a file is opened."""

from typing import NamedTuple


class Grid(NamedTuple):
    centre: float  # Å
    step: float
    points: int


class QuietSun(NamedTuple):
    """Typical parameters of the first line, for the simulator."""

    width: float  # Å
    eta0: float
    damping: float
    s1: float


class Preset(NamedTuple):
    lines: tuple[str, ...] = ()  # those within a scan's range are fitted
    grid: Grid | None = None  # a typical scan
    quiet_sun: QuietSun = QuietSun(0.03, 20, 0.3, 0.7)
    # Real I profiles have asymmetries and blends that the model cannot fit. Left at its photon
    # noise, I would bend the field to explain them, so its noise is at least this many times V's.
    intensity_noise: float = 0

    def wavelength(self) -> list[float]:
        centre, step, points = self.grid or (0, 0, 0)
        return [centre + step * (i - (points - 1) / 2) for i in range(points)]


PRESETS = {
    "hinode-sp": Preset(("FeI-6301", "FeI-6302"), Grid(6302.08, 0.021549, 112), intensity_noise=5),
    "niris": Preset(
        ("FeI-15648", "FeI-15652"),
        Grid(15648.514, 0.1, 60),
        QuietSun(0.14, 2, 0.2, 0.55),
        intensity_noise=5,
    ),
    "hmi": Preset(("FeI-6173",)),
    "crisp": Preset(("FeI-6301", "FeI-6302", "FeI-6173")),
    "phi": Preset(("FeI-6173",)),
    "visp": Preset(("FeI-6301", "FeI-6302")),
    "hazel2": Preset(("SiI-10827",)),
    "generic": Preset(),
}
