"""The stratified LTE atmosphere, as the rest of the program sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.lte import hsra
from stokestui.atmospheres.lte.columns import (
    light_of,
    over_quiet_sun,
    quantities_of,
    quiet_continuum,
)
from stokestui.atmospheres.lte.medium import RADIATION
from stokestui.atmospheres.lte.nodes import ALL_NODES, REFERENCE, shapes_of
from stokestui.atmospheres.lte.physics import (
    LEVELS,
    MU,
    NO_QUANTITY,
    SHAPES,
    LtePhysics,
    Stratification,
)
from stokestui.data.fits.images import Cards
from stokestui.data.maps import folded
from stokestui.data.strata import (
    as_maps,
    planes_of,
    restored,
    spline_weights,
    straightened,
    weighted,
)
from stokestui.settings.atmospheres import LTE, PARAMETERS
from stokestui.settings.depths import DEPTHS, STRATIFIED
from stokestui.settings.lines import Line

GRID_DEPTHS, BOTTOM = 27, 1.2  # which give the spectra to 2e-4
FEW_DEPTHS, SPARSENESS = 15, 1.3
QUIET_SUN = {"TEMPERATURE": np.interp(DEPTHS, hsra.LOG_TAU, hsra.TEMPERATURE)}


@dataclass(frozen=True)
class Lte(Atmosphere):
    """With no arguments, it can stand for any maps."""

    name, parameters = LTE, PARAMETERS[LTE]
    can_be_partial = True

    nodes: Mapping[str, int] = field(default_factory=ALL_NODES.copy)
    # At `DEPTHS`, for some quantities: the model whose shapes the nodes bend.
    model: Mapping[str, np.ndarray] = field(default_factory=QUIET_SUN.copy)
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # at every depth
    # The spectra count from this share of the continuum that the quiet Sun has at this μ.
    quiet_level: float = 1
    quiet_mu: float = 1
    macroturbulence: bool | float = False
    depths: int = GRID_DEPTHS
    sparseness: float = 1

    def rough(self) -> "Lte":
        """With fewer depths and wavelengths: the spectra to about 2e-3, for 40% of the work."""
        return replace(self, depths=FEW_DEPTHS, sparseness=SPARSENESS)

    @property
    def extra_rows(self) -> int:
        return len(self.strata.owner) - MU

    @property
    def grid(self) -> np.ndarray:
        """In log τ."""
        return np.linspace(DEPTHS[0], BOTTOM, self.depths)

    @cached_property
    def strata(self) -> Stratification:
        shapes = [shapes_of(name, self.nodes[name]) for name in STRATIFIED]
        owner = np.repeat(range(LEVELS), [len(each) for each in shapes])
        usual, limits = np.zeros((LEVELS, len(DEPTHS))), np.tile([[-np.inf], [np.inf]], LEVELS)
        for kind, name in enumerate(STRATIFIED):
            if name in self.model:
                usual[kind] = straightened(name, self.model[name])
            if name in self.bounds:
                limits[:, kind] = np.sort(straightened(name, np.array(self.bounds[name], float)))
        return Stratification(
            spline=spline_weights(DEPTHS, self.grid).astype(np.float32),
            usual=(usual - usual[:, [REFERENCE]]).astype(np.float32),
            shapes=np.vstack([np.ones((SHAPES, len(DEPTHS))), *shapes], dtype=np.float32),
            owner=np.r_[:LEVELS, [NO_QUANTITY] * (SHAPES - LEVELS), owner],
            limits=limits.astype(np.float32),
        )

    def shapes_of(self, name: str) -> np.ndarray:
        """The indices of the parameters that are this quantity's amplitudes."""
        return np.flatnonzero(self.strata.owner == STRATIFIED.index(name))[1:]

    def cards(self) -> Cards:
        nodes = " ".join(f"{name.lower()}={count}" for name, count in self.nodes.items())
        return {
            "NODES": nodes,
            "QUIETLEV": self.quiet_level,
            "QUIETMU": self.quiet_mu,
            "MACROTUR": self.macroturbulence,
            **({"ROUGH": True} if self.sparseness > 1 else {}),
        }

    def of_cards(self, cards: Cards) -> "Lte":
        return replace(
            self.rough() if cards.get("ROUGH") else self,
            quiet_level=cards.get("QUIETLEV", 1),
            quiet_mu=cards.get("QUIETMU", 1),
            macroturbulence=cards.get("MACROTUR", False),
        )

    def physics(self, wavelength: np.ndarray, lines: Sequence[Line]) -> LtePhysics:
        medium = over_quiet_sun(self.grid, wavelength, lines, self.quiet_mu)
        medium = medium._replace(source=medium.source / np.float32(self.quiet_level))
        return LtePhysics(medium, medium.without_field(), self.strata)

    def unit(self, physics: LtePhysics) -> np.ndarray:
        """By wavelength: what its spectra count from, over the continuum at disc centre."""
        medium = physics.medium
        centre = [quiet_continuum(RADIATION / photon, 1) for photon in medium.photon.tolist()]
        return (1 / (np.array(centre) * medium.source))[medium.band]

    def spectra(self, physics: LtePhysics, rows: np.ndarray, points: int) -> np.ndarray:
        on_grid = {
            name: restored(name, weighted(physics.strata.spline, values))
            for name, values in self._straightened(rows).items()
        }
        on_grid["B"] *= rows[0] > 0
        return light_of(physics.medium, quantities_of(on_grid), rows[MU + 1])

    def _straightened(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """(depth, pixel), at `DEPTHS`."""
        strata, levels, values = self.strata, super().from_rows(rows), dict[str, np.ndarray]()
        for kind, name in enumerate(STRATIFIED):
            own, level = self.shapes_of(name), straightened(name, levels[name][None])
            shape = strata.usual[kind, :, None] + weighted(strata.shapes[own].T, rows[own + 1])
            values[name] = np.clip(level + shape, *strata.limits[:, kind]).astype(np.float32)
        return values

    def from_rows(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        levels, maps = super().from_rows(rows), dict[str, np.ndarray]()
        for name, values in self._straightened(rows).items():
            planes = restored(name, values)
            if name in self.bounds:  # again, after the rounding
                planes = planes.clip(*self.bounds[name])
            maps |= as_maps(name, folded(planes) if name == "AZIMUTH" else planes)
        return {**levels, "MU": rows[MU + 1], **maps, **levels}

    def to_rows(self, maps: Mapping[str, np.ndarray]) -> np.ndarray:
        """With the amplitudes that come nearest to the maps."""
        named = super().to_rows(maps)
        rows = np.zeros((len(self.strata.owner) + 2, named.shape[1]), np.float32)
        rows[: MU + 1], rows[MU + 1], rows[-1] = named[:-1], np.ravel(maps["MU"]), named[-1]
        for name in STRATIFIED:
            planes = planes_of(maps, name).reshape(len(DEPTHS), -1)
            rows[self.shapes_of(name) + 1] = self.amplitudes(name, planes)
        return rows

    def amplitudes(self, name: str, planes: np.ndarray) -> np.ndarray:
        """(shape, pixel), of one quantity's values (depth, pixel) at `DEPTHS`."""
        values = straightened(name, planes.astype(float))
        shape = values - values[REFERENCE] - self.strata.usual[STRATIFIED.index(name), :, None]
        return weighted(
            np.linalg.pinv(self.strata.shapes[self.shapes_of(name)].T.astype(float)), shape
        )
