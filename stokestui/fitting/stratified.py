"""The fit of a stratified atmosphere: from a Milne-Eddington fit, on few depths and then on all."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from stokestui.atmospheres.lte.atmosphere import QUIET_SUN, Lte
from stokestui.atmospheres.lte.guess import expected_temperatures
from stokestui.atmospheres.lte.nodes import REFERENCE, usual_nodes
from stokestui.atmospheres.lte.opacity import require_atomic_data
from stokestui.atmospheres.lte.physics import MU, TEMPERATURE, VMAC, VMIC
from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.observation import Observation, Spectra
from stokestui.data.strata import unconstrained_bits
from stokestui.data.viewing import Viewing, viewing_of
from stokestui.fitting.depth_errors import errors_by_depth
from stokestui.fitting.fitter import Fitter, Images
from stokestui.settings import FitSettings
from stokestui.settings.depths import STRATIFIED
from stokestui.settings.light import Light
from stokestui.solver.iteration import Pace
from stokestui.solver.solution import (
    CONVERGED,
    best_rows,
    length_for,
    next_rows,
)
from stokestui.solver.stokes import OWN_ROWS

FEW_DEPTHS = 12  # which give the spectra to about 1e-3
PACE = Pace(*np.float32([1e-4, 1e-5, 1e-3, 4.5, 1000, 2]), tempered=True)
# The prior of these parameters, in the units of their maps: the expected value and its spread.
TURBULENCE, TURBULENCE_SPREAD, TEMPERATURE_SPREAD = 0.8, 1.0, 1000


class StratifiedFitter(Fitter):
    atmosphere: Lte

    def __init__(
        self,
        observation: Observation,
        settings: FitSettings,
        on_gpu: bool = False,
        model: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """A starting `model` has each of `STRATIFIED` at `DEPTHS`."""
        require_atomic_data(observation.lines)
        if not observation.basis.scaled:
            raise InputError(
                f"{observation.cube.name}: has no quiet Sun, from whose continuum temperatures"
                " count; give that as `continuum` (1 if the spectra are already divided by it), or"
                " give a wider frame and `crop` it"
            )
        self.viewing, self._has_model = Viewing(None, settings.mu or 1, "given"), model is not None
        if settings.mu is None:
            frame = observation.whole_cards, observation.whole
            self.viewing = viewing_of(observation.cube.cards, *frame)
        held = {key: (value, value) for key, value in settings.fixed.items()}
        bounds = {key.upper(): pair for key, pair in (dict(settings.bounds) | held).items()}
        lte = Lte(
            nodes=_nodes_for(observation, settings),
            model={k: v for k, v in (model or QUIET_SUN).items() if k.lower() not in held},
            bounds={name: bounds[name] for name in STRATIFIED if name != "AZIMUTH"},
            quiet_mu=1 if observation.cube.continuum else self.viewing.usual,
            macroturbulence=settings.macroturbulence,
        )
        super().__init__(observation, settings, on_gpu, lte)
        self._slab = Fitter(observation, _for_slab(settings), on_gpu)
        wavelength, lines = self.forward.wavelength, list(observation.lines.values())
        few = replace(lte, depths=FEW_DEPTHS).physics(wavelength, lines)
        self._problem = self._problem._replace(pace=PACE)
        self._rough = self._problem._replace(physics=few)

    def cards(self) -> Cards:
        return {**super().cards(), "MUFROM": self.viewing.source}

    def _expected(self, spectra: Spectra) -> np.ndarray:
        """The prior: rows, and then 1/σ of each parameter. It also holds μ."""
        lte = self.atmosphere
        rows, weights = prior = np.zeros((2, len(self._low), len(spectra.valid)), np.float32)
        mu = (
            self.viewing.mu(*spectra.place)
            if spectra.place is not None
            else self.viewing.usual + rows[0]
        )
        rows[MU + 1], rows[[VMIC + 1, VMAC + 1]] = mu, TURBULENCE
        continuum, wavelength = np.nan_to_num(spectra.continuum), self.observation.wavelength
        temperature = expected_temperatures(
            lte.quiet_mu, continuum, mu, wavelength[self.observation.continuum_points].mean()
        )
        rows[TEMPERATURE + 1] = temperature[REFERENCE]
        if not self._has_model:
            rows[lte.shapes_of("TEMPERATURE") + 1] = lte.amplitudes("TEMPERATURE", temperature)
        weights[TEMPERATURE], weights[[VMIC, VMAC]] = 1 / TEMPERATURE_SPREAD, 1 / TURBULENCE_SPREAD
        weights[MU : len(lte.strata.owner)] = 1
        rows[:] = rows.clip(self._low, self._high)
        return prior.reshape(-1, len(mu))

    def guess(self, spectra: Spectra) -> np.ndarray:
        rows, slab = self._expected(spectra)[: len(self._low)], best_rows(self._slab.fit(spectra))
        rows[:OWN_ROWS], rows[-1] = slab[:OWN_ROWS], slab[-1]
        return rows

    def evaluate(self, spectra: Spectra, rows: np.ndarray, times: int = 1) -> np.ndarray:
        solution = self._solve(spectra, spectra.valid, rows, self._expected(spectra), times)
        solution[CONVERGED] = 1
        return solution

    def fit(
        self, spectra: Spectra, start: np.ndarray | None = None, prior: np.ndarray | None = None
    ) -> np.ndarray:
        """On a few depths. `finished` makes it exact."""
        start = self.guess(spectra) if start is None else start
        prior = self._expected(spectra) if prior is None else prior
        return self._solve(spectra, spectra.valid, start, prior, problem=self._rough)

    def finished(self, spectra: Spectra, solution: np.ndarray, prior: np.ndarray | None) -> Images:
        prior = self._expected(spectra) if prior is None else prior
        width = len(self._low)
        outcome = self._solve(spectra, spectra.valid, next_rows(solution), prior, more=width**2)
        solution, root = np.split(outcome, [length_for(width)])
        maps = super().finished(spectra, solution, prior)
        root = root.reshape(width, width, -1)
        maps |= errors_by_depth(self.atmosphere, root, maps, spectra.frame.sense)
        return maps | {"UNCONSTRAINED": unconstrained_bits(maps)}


def _nodes_for(observation: Observation, settings: FitSettings) -> dict[str, int]:
    weighted = observation.wavelength[observation.weights.any(axis=0)]
    nodes = usual_nodes(weighted, list(observation.lines.values()), observation.response.fwhm)
    nodes |= {key.upper(): 1 for key in settings.fixed}
    return nodes | {key.upper(): count for key, count in settings.nodes if count}


def _for_slab(settings: FitSettings) -> FitSettings:
    """The part of the settings that a Milne-Eddington fit can take."""
    shared = "b", "inclination", "azimuth", "vlos", "filling_factor"
    bounds, fixed = (
        {key: value for key, value in dict(given).items() if key in shared}
        for given in (settings.bounds, settings.fixed)
    )
    return FitSettings(bounds=bounds, fixed=fixed, **settings.part(Light))
