"""A stratified network's answer for one observation, checked against the spectra."""

import copy
from dataclasses import replace

import numpy as np
import torch

from stokestui.atmospheres.lte.nodes import ALL_NODES
from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.observation import Spectra
from stokestui.data.parts import intrinsic
from stokestui.data.quantities import COMPONENTS, FIELD, INTRINSIC, SHARE, Flag, Images, stem_of
from stokestui.data.strata import as_maps, planes_of, unconstrained_bits
from stokestui.fitting.forward import Forward
from stokestui.fitting.stratified.fitter import StratifiedFitter
from stokestui.networks.features import Encoder, Orientation
from stokestui.networks.model import Model
from stokestui.networks.stratified.coding import features_of, maps_of, noise_pair
from stokestui.networks.stratified.examples import NOISES
from stokestui.networks.stratified.trust import is_usual, mean_squares, signal_of
from stokestui.networks.stratified_cnn import ERROR_NAMES, StratifiedCnn
from stokestui.settings.depths import DEPTHS

BATCH = 1024  # pixels, whose layers then stay in the cache
COARSER = 1.25  # than the model's wavelengths, at most, for an answer that is trusted
MOST_DROPPED = 0.2  # of a trusted pixel's values
WEAK_AZIMUTH = 10  # degrees of error


class StratifiedPredictor:
    """Applies a model to one observation, or refuses the pair. Any thread may use it."""

    def __init__(
        self, model: Model, fitter: StratifiedFitter, device: str = "cpu", refine: bool | str = True
    ) -> None:
        """Unless some are to be `refine`d, answers are checked on the rough grid."""
        assert isinstance(model.network, StratifiedCnn)
        learnt, observation = model.description, fitter.observation
        self.fitter, self._device = fitter, device
        self._network = copy.deepcopy(model.network).to(device).eval()
        self._encoder = Encoder(learnt.grid, observation, learnt.kind)
        self._lte = replace(
            fitter.atmosphere if refine else fitter.atmosphere.rough(), nodes=ALL_NODES
        )
        self._forward = Forward(observation, self._lte, fitter.light)
        self._unit = float(self._lte.unit(self._forward.physics).mean())
        self._factors, self._limits = learnt.error_factors, learnt.trusted_misfits
        if len(self._limits) != 2 or not all(self._limits) or set(ERROR_NAMES) - set(self._factors):
            raise InputError(
                "the model's model.toml lacks its `trusted_misfits` or `error_factors`"
            )

        noise = noise_pair(observation)
        self._noise, step = noise.clip(NOISES[0]), np.median(np.diff(learnt.grid.wavelength))
        self._is_familiar = (
            noise[1, 0] < 2 * max(NOISES[1], learnt.grid.noise)
            and np.median(np.diff(observation.wavelength)) < COARSER * step
            and observation.weights.any(axis=1).all()
        )
        # With light that it has never seen mixed in, its answer is no start for the fit.
        taught = learnt.light.cards(), learnt.macroturbulence
        self._can_start = taught == (fitter.light.cards(), fitter.atmosphere.macroturbulence)

    def cards(self) -> Cards:
        return self._lte.cards() if self._lte.sparseness > 1 else {}

    def predict(self, spectra: Spectra) -> tuple[Images, np.ndarray]:
        """The maps in the frame of the spectra, and their errors as (error, pixel)."""
        torch.set_num_threads(1)  # tiles already run side by side
        mu, answers, frames = self.fitter.mu(spectra), [], []
        with torch.inference_mode(), np.errstate(all="ignore"):
            for some in _batches(len(mu)):
                given = spectra.stokes[..., some], self._unit, mu[some], self._noise
                features, frame = features_of(self._encoder, *given)
                answers.append(self._network(torch.from_numpy(features).to(self._device)).cpu())
                frames.append(frame)
            answer = torch.cat(answers)
            answer[torch.from_numpy(~spectra.valid)] = np.nan
            errors = self._network.errors(answer.to(self._device)).T.contiguous().cpu().numpy()
            targets, frame = answer.T.contiguous().numpy(), Orientation(*np.hstack(frames))
            maps = maps_of(targets, frame, self.fitter.light.finds_shares)
        for name, values in maps.items():
            np.clip(values, *self.fitter.bounds_of(stem_of(name), spectra), out=values)
        return maps | {"MU": np.where(spectra.valid, mu, np.float32(np.nan))}, errors

    def maps(self, spectra: Spectra, refine: bool | str) -> Images:
        if refine is True and not self._can_start:
            return self.fitter.fitted_maps(spectra)
        answer, errors = self.predict(spectra)
        if refine is True:
            return self.fitter.refined_maps(spectra, self.fitter.atmosphere.to_rows(answer))
        chi2, trusted = self._checked(spectra, answer)
        maps, doubted = self._maps(spectra, answer, errors, chi2), spectra.valid & ~trusted
        if refine:
            return self.fitter.refitted(spectra, maps, doubted)
        maps["FLAGS"][doubted] |= Flag.NOT_TRUSTED.value
        return maps

    def _checked(self, spectra: Spectra, answer: Images) -> tuple[np.ndarray, np.ndarray]:
        """The answer's χ², and where it is trusted."""
        observation, rows, parts = self.fitter.observation, self._lte.to_rows(answer), []
        weights = (observation.fit_weights / observation.noise[:, None]).astype(np.float32)[
            ..., None
        ]
        for some in _batches(len(spectra.valid)):
            stokes = spectra.stokes[..., some]
            scale = weights if spectra.missing is None else weights * ~spectra.missing[..., some]
            misfit = mean_squares(self._forward.spectra(rows[:, some]) - stokes, scale)
            parts.append([signal_of(stokes, spectra.continuum[some], scale), misfit])
        signal, misfit = np.concatenate(parts, axis=-1)
        values, dropped = np.count_nonzero(observation.weights), self.fitter.judge.dropped(spectra)
        chi2 = (misfit[0] + 3 * misfit[1]) * len(observation.wavelength) / (values - dropped)
        usual = np.all(list(map(is_usual, self._limits, signal, misfit)), axis=0)
        return chi2, usual & (dropped <= MOST_DROPPED * values) & self._is_familiar

    def _maps(
        self, spectra: Spectra, answer: Images, errors: np.ndarray, chi2: np.ndarray
    ) -> Images:
        fitter, lacking = self.fitter, np.where(spectra.valid, 0, np.float32(np.nan))
        seen = intrinsic(answer)
        maps = fitter.completed(spectra, seen, seen.pop("FILLING_FACTOR"))
        maps |= self._errors(maps, errors)
        weak = (maps["AZIMUTH_ERR"] > WEAK_AZIMUTH) * np.int16(Flag.WEAK_AZIMUTH)
        return maps | {
            "CHI2": (chi2 + lacking).astype(np.float32),
            **spectra.brightness_maps(),
            "FLAGS": np.where(spectra.valid, weak, np.int16(Flag.NO_DATA)),
            "BOUND": lacking,
            "DROPPED": fitter.judge.dropped(spectra) + lacking,
            "UNCONSTRAINED": unconstrained_bits(maps),
        }

    def _errors(self, maps: Images, errors: np.ndarray) -> Images:
        parts = [*errors[:-2].reshape(-1, len(DEPTHS), errors.shape[1]), *errors[-2:]]
        own = {
            name: self._factors[name] * part for name, part in zip(ERROR_NAMES, parts, strict=True)
        }
        b, gamma, phi = planes_of(maps, "B"), *(np.radians(planes_of(maps, n)) for n in FIELD[1:])
        along, across = own.pop("BT"), b * np.sin(gamma) * np.sin(np.minimum(own["AZIMUTH"], 1.5))
        own["BX"] = np.hypot(along * np.cos(phi), across * np.sin(phi))
        own["BY"] = np.hypot(along * np.sin(phi), across * np.cos(phi))
        own |= {name: np.minimum(np.degrees(own[name]), 90) for name in FIELD[1:]}
        own |= {name: own[name] * planes_of(maps, name) for name in ("TEMPERATURE", "VMIC")}
        found, filling = {"VMAC_ERR": own.pop("VMAC")}, own.pop("FILLING_FACTOR")
        for name, planes in own.items():
            found |= as_maps(f"{name}_ERR", planes)
        if SHARE in maps:
            found[f"{SHARE}_ERR"] = filling
            found[f"{INTRINSIC}_ERR"] = (
                np.hypot(found["B_ERR"], filling * maps[INTRINSIC]) / maps[SHARE]
            )
        if "FILLING_FACTOR" in maps:
            found["FILLING_FACTOR_ERR"] = filling
            for name in "B", *COMPONENTS:
                diluted = maps["FILLING_FACTOR"] * found[f"{name}_ERR"]
                found[f"FLUX_{name}_ERR"] = np.hypot(diluted, filling * maps[name])
        return found


def _batches(count: int) -> list[slice]:
    return [slice(start, start + BATCH) for start in range(0, count, BATCH)]
