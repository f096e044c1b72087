"""The atmosphere of an invented active region. It looks right, but it solves no MHD equation.

Lengths are in units of the frame's side, so a larger frame shows the same region more finely.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from stokestui.data.maps import components, folded
from stokestui.settings.instruments import QuietSun

SIDE = 90  # arcsec
GRANULE = 1.5 / SIDE
PORES = 7
EVERSHED = 2.5  # the outflow, over the part of it that is drawn even at the centre of the disc
GRANULAR_OUTFLOW = 0.8  # km/s


class Spot(NamedTuple):
    x: float
    y: float
    radius: float
    field: float  # G on its axis, with the sign of its polarity
    umbra: float  # the share of the radius; a pore is all umbra


def pixels_per_side(shape: tuple[int, int]) -> float:
    # A strip, such as one slit, is a cut through the region and not a tiny copy of it.
    return max((shape[0] * shape[1]) ** 0.5, max(shape) / 2)


class Canvas:
    """Coordinates and random patterns on the pixel grid, which `mu` foreshortens along x."""

    def __init__(self, shape: tuple[int, int], random: np.random.Generator, mu: float = 1) -> None:
        self.shape, self.random, self.side = shape, random, pixels_per_side(shape)
        self.y, self.x = (
            ((index - (size - 1) / 2) / self.side).astype(np.float32)
            for index, size in zip(np.indices(shape, sparse=True), shape, strict=True)
        )
        self.x, self.mu = self.x / mu, mu

    def clouds(self, scale: float) -> np.ndarray:
        """Smooth noise of unit variance."""
        ky, kx = np.fft.fftfreq(self.shape[0])[:, None], self.mu * np.fft.rfftfreq(self.shape[1])
        blur = np.exp(-2 * (np.pi * scale * self.side) ** 2 * (kx**2 + ky**2)).astype(np.float32)
        white = self.random.standard_normal(self.shape, np.float32)
        return _standard(np.fft.irfft2(np.fft.rfft2(white) * blur, self.shape))

    def granules(self) -> np.ndarray:
        """Bright cells between dark lanes, of unit variance."""
        size = max(GRANULE, 4 / self.side)
        half = np.array([self.y.max(), self.x.max()]) + 2 * size
        centres = self.random.uniform(-half, half, (int(4 * half.prod() / size**2), 2))
        warped = [axis + 0.12 * size * self.clouds(size / 4) for axis in (self.y, self.x)]
        distance, _ = KDTree(centres).query(np.stack(warped, axis=-1), k=2)
        lane = (distance[..., 1] - distance[..., 0]).astype(np.float32) / size
        return _standard(np.tanh(4 * lane) + 0.15 * self.clouds(size / 2))

    def filaments(self, angle: np.ndarray, radius: np.ndarray) -> np.ndarray:
        """Radial stripes between −1 and 1."""
        most = int(np.clip(0.3 * self.side, 8, 90))
        orders, phases = (
            self.random.integers(most // 3, most, 16),
            self.random.uniform(0, 7, (16, 2)),
        )
        stripes = sum(
            np.cos(order * angle + phase) * np.cos(4 * radius + along)
            for order, (phase, along) in zip(orders.tolist(), phases.tolist(), strict=True)
        )
        return np.tanh(stripes / 2)


def active_region(
    shape: tuple[int, int], seed: int, scan: int, quiet: QuietSun, wavelength: float, mu: float = 1
) -> dict[str, np.ndarray]:
    """The nine parameters and the field's components, in the units of the maps.

    The region is flat, and leans toward +x by the angle whose cosine is `mu`.
    """
    canvas = Canvas(shape, np.random.default_rng(seed), mu)
    spots = _spots(canvas)
    canvas.random = np.random.default_rng([seed, 0, scan]) if scan else canvas.random
    granules = canvas.granules()

    field = _plage(canvas, spots, granules)
    calm = 1 / (1 + np.square(field[2] / 900))  # strong fields stop convection
    brightness = 1 + 0.07 * granules * calm + 0.04 * (1 - calm)
    vlos = -0.7 * granules * calm + 0.25 * canvas.clouds(0.04) + 0.3 * (1 - calm)
    # Along the surface, gas flows from the granules to the lanes, and out through the penumbrae.
    slope = np.roll(granules, -1, axis=1) - np.roll(granules, 1, axis=1)
    westward = -GRANULAR_OUTFLOW * _standard(slope) * calm
    for spot in sorted(spots, key=lambda spot: spot.radius):
        own, inside, darkness, flow = _sunspot(canvas, spot)
        field = field * (1 - inside) + own
        brightness += inside * (darkness - brightness)
        vlos += inside * (flow - 0.85 * vlos)
        westward += inside * (EVERSHED * flow - westward)
    if mu < 1:
        sine, (west, north, up) = (1 - mu**2) ** 0.5, field
        field = np.array([mu * west + sine * up, north, mu * up - sine * west])
        vlos = mu * vlos + sine * westward

    def varied(value: float, by: float) -> np.ndarray:
        return value * np.exp(by * canvas.clouds(0.012))

    # In Wien's limit, contrast falls with wavelength as this power.
    continuum = brightness ** (6302 / wavelength)
    s1 = continuum * np.minimum(varied(quiet.s1, 0.06) * (0.8 + 0.2 * brightness), 0.95)
    b = np.sqrt(np.square(field).sum(axis=0))
    inclination = np.degrees(np.arctan2(np.hypot(*field[:2]), field[2]))
    azimuth = folded(np.degrees(np.arctan2(field[1], field[0])).astype(np.float32))
    atmosphere = {
        "B": b,
        "INCLINATION": inclination,
        "AZIMUTH": azimuth,
        **components(b, inclination, azimuth),
        "VLOS": vlos,
        "DOPPLER_WIDTH": varied(quiet.width, 0.08) * (0.7 + 0.3 * brightness),
        "ETA0": varied(quiet.eta0, 0.2),
        "DAMPING": varied(quiet.damping, 0.15),
        "S0": continuum - s1,
        "S1": s1,
    }
    return {name: image.astype(np.float32) for name, image in atmosphere.items()}


def _spots(canvas: Canvas) -> list[Spot]:
    """A leading spot, a smaller follower of the other polarity, and pores between them."""
    draw = canvas.random.uniform
    polarity, tilt = canvas.random.choice([-1.0, 1.0]).item(), draw(-0.6, 0.6)
    along = np.array([np.cos(tilt), np.sin(tilt)])[
        :: 1 if canvas.shape[1] >= canvas.shape[0] else -1
    ]
    x, y = along.tolist()
    spots = [
        Spot(0.24 * x, 0.24 * y, draw(0.18, 0.22), polarity * draw(2600, 3300), 0.42),
        Spot(-0.28 * x, -0.28 * y, draw(0.11, 0.15), -polarity * draw(2200, 2700), 0.4),
    ]
    while len(spots) < 2 + PORES:
        x, y = draw(-0.42, 0.42, 2).tolist()
        if all(np.hypot(x - spot.x, y - spot.y) > spot.radius + 0.05 for spot in spots):
            sign = float(np.sign(polarity * (along @ (x, y))))
            spots.append(Spot(x, y, draw(0.012, 0.03), sign * draw(1600, 2200), 1))
    return spots


def _plage(canvas: Canvas, spots: list[Spot], granules: np.ndarray) -> np.ndarray:
    """(3, y, x): upright flux in patches and lanes, on a weak tangled field."""
    near = sum(
        np.sign(spot.field) * np.exp(-((canvas.x - spot.x) ** 2 + (canvas.y - spot.y) ** 2) / 0.1)
        for spot in spots[:2]
    )
    envelope = 1.2 * near + 0.7 * canvas.clouds(0.05)
    flux = _step(abs(envelope) + 0.6 * canvas.clouds(0.012) - 0.25 * granules - 1.5, 0.25)
    upright = 1200 * np.tanh(8 * envelope) * flux
    weak = np.array([45 * canvas.clouds(0.008) for _ in range(3)])
    leaning = [0.25 * canvas.clouds(0.015), 0.25 * canvas.clouds(0.015), np.ones(canvas.shape)]
    return (weak + upright * np.array(leaning)).astype(np.float32)


def _sunspot(canvas: Canvas, spot: Spot) -> tuple[np.ndarray, ...]:
    """Its field (3, y, x), how far each pixel is inside it, and the brightness and flow there."""
    dx, dy = canvas.x - spot.x, canvas.y - spot.y
    angle, phase = np.arctan2(dy, dx), canvas.random.uniform(0, 7, 3).tolist()
    outline = 1 + sum(0.1 / n * np.cos(n * angle + phase[n - 2]) for n in (2, 3, 4))
    r = np.hypot(dx, dy) / (spot.radius * outline)
    if spot.umbra == 1:
        inside = _step(1 - r, 0.15)
        strength, lean = (
            spot.field * inside / (1 + 0.3 * r * r),
            np.radians(35) * np.minimum(r, 1.5),
        )
        darkness, flow = 0.4 + 0.25 * r * r * inside, np.zeros_like(r)
    else:
        # Spines are strong and upright. Between them, flat weak channels carry the Evershed flow.
        stripes = canvas.filaments(angle, r)
        inside = _step(1 + 0.06 * stripes - r, 0.04)
        penumbra = _step(r - spot.umbra + 0.04 * stripes, 0.04)
        canopy = inside + (1 - inside) * 0.5 * np.exp(-4 * np.maximum(r - 1, 0))
        strength = spot.field / (1 + 2.4 * r * r) * (1 - 0.18 * penumbra * stripes) * canopy
        lean = np.radians(78 * np.minimum(r, 1.1) + 13 * penumbra * stripes)
        dots = np.maximum(canvas.clouds(0.003), 0)
        umbra = 0.17 + 0.15 * np.minimum(r / spot.umbra, 1) ** 3 + 0.03 * dots
        darkness = umbra + penumbra * (0.76 + 0.14 * stripes - umbra)
        flow = penumbra * np.minimum(r, 1) * (1.2 + 0.9 * stripes) * np.cos(angle)
    direction = np.sin(lean) * np.cos(angle), np.sin(lean) * np.sin(angle), np.cos(lean)
    return strength * np.array(direction, np.float32), inside, darkness, flow


def _step(x: np.ndarray, softness: float) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / softness)


def _standard(image: np.ndarray) -> np.ndarray:
    return (image - image.mean()) / (image.std() + 1e-9)
