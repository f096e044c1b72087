"""The coupled fit: the atmosphere whose spectra match the observed ones after the telescope's blur.

Each round adds the sharpened residual of the blurred model to the model's own spectra, and fits
every pixel to that sum. So the coupled matrix is never built.
"""

from dataclasses import replace

import numpy as np

from stokestui.atmospheres.registry import ATMOSPHERES
from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.observation import OFF_LIMB, Observation, Spectra, continuum_of
from stokestui.data.quantities import Flag, Images, defining
from stokestui.fitting.blurring import convolved, fill_gaps, psf_cards, psf_in, sharpening
from stokestui.fitting.matched import through
from stokestui.fitting.neighbours import REACH
from stokestui.fitting.spikes import lone_spikes
from stokestui.instruments.telescopes import spatial_psf
from stokestui.inversion.fitters import fitter_for
from stokestui.inversion.method import Patch
from stokestui.inversion.regularising import Regularised, left_by
from stokestui.settings.fits import InvertSettings
from stokestui.solver.solution import BLOCKS, CHI2, INTENSITY

ROUNDS = 2
SAMPLE, SAMPLES = 64, 3  # the side of the squares in which detail is measured, and how many a side
OWN_LIGHT = 0.15  # of its observed continuum, at least; a pixel with less shows the sky
ROUGHEST_CAVITY = 0.005  # km/s, on scales that the PSF blurs
BATCH = 4096  # pixels that are synthesised at a time


class Coupled(Regularised):
    """The first pass fits the sharpened spectra, and the last only measures χ²."""

    passes, margins_a_tile = ROUNDS + 2, 2

    def __init__(self, observation: Observation, settings: InvertSettings, device: str) -> None:
        assert settings.spatial_psf
        self._cards = psf_cards(spatial_psf(observation, settings.spatial_psf))
        super().__init__(observation, settings, device)
        self.title = self.title.replace("regularised", "coupled")
        self._psf = psf_in(*self._cards.values())  # as it is rounded there
        _check_cavity(observation, self._psf)
        # As `fitted` has it, since a bound may have cut the shapes that the nodes give.
        self._atmosphere = ATMOSPHERES[settings.atmosphere].of_cards(self.fitter.cards())
        self._forward = self.fitter.forward.of(self._atmosphere)
        samples = _samples(observation)
        self._filters = [
            sharpening(self._psf, (each[s] for each in samples), max(settings.strength, 0.1))
            for s in range(4)
        ]
        gains = [np.linalg.norm(kernel) for kernel in self._filters]
        noisier = replace(observation, noise=observation.noise * np.maximum(gains, 1))
        self._sharp = fitter_for(noisier, settings, self.device.kind == "cuda")

    def margin(self, number: int) -> int:
        blur, sharpen = max(self._psf.shape) // 2, len(self._filters[0]) // 2
        if number == 0:
            return sharpen
        return blur if number > ROUNDS else max(blur + sharpen, REACH)

    def cards(self) -> Cards:
        return {**super().cards(), **self._cards}

    def label(self) -> object:
        return super().label(), self._cards

    def maps(self, patch: Patch) -> Images:
        spectra = patch.spectra
        if patch.number == 0:
            observed = spectra.stokes.reshape(4, -1, *spectra.shape).copy()
            fill_gaps(observed, spectra.valid.reshape(spectra.shape))
            fitted, evidence = self.alone(self._sharp, self._sharpened(patch, observed, 0))
            return fitted.all_maps() | evidence
        model = self._model(patch)
        spectra, residual = self._residual(spectra, model)
        patch = patch._replace(spectra=spectra)
        if patch.number > ROUNDS:
            return self._judged(patch, patch.own(residual.reshape(spectra.stokes.shape)))
        target = self._sharpened(patch, residual, patch.own(model.reshape(spectra.stokes.shape)))
        fitted, prior = self.together(self._sharp, patch, target)
        # Neighbours share the sharpened noise, so they do not lower the errors of the first pass.
        lacking, names = 0 * fitted.maps["B"], (name for name in fitted.maps if "_ERR" in name)
        errors = {name: patch.own(patch.earlier[name]) + lacking for name in names}
        evidence = left_by(fitted, prior, on_signals=True) if patch.number < ROUNDS else {}
        return fitted.maps | errors | evidence

    def _model(self, patch: Patch) -> np.ndarray:
        """(4, wavelength, rows, columns)"""
        rows = self._atmosphere.to_rows(patch.spectra.frame.to_spectra(defining(patch.earlier)))
        model = np.empty_like(patch.spectra.stokes)
        for start in range(0, rows.shape[1], BATCH):
            some = np.ascontiguousarray(rows[:, start : start + BATCH])
            model[..., start : start + BATCH] = self._forward.spectra(some)
        model[..., np.isnan(rows).any(axis=0)] = np.nan
        return model.reshape(4, -1, *patch.spectra.shape)

    def _residual(self, spectra: Spectra, model: np.ndarray) -> tuple[Spectra, np.ndarray]:
        """The spectra that count, and their residual, which is zero for all other values."""
        seen = through(self._psf, model, spectra)
        residual = np.subtract(spectra.stokes.reshape(model.shape), seen, out=seen)
        residual[..., unfitted := np.isnan(model[0, 0])] = 0
        if spectra.missing is not None:
            residual[spectra.missing.reshape(model.shape)] = 0
        spectra = spectra._replace(valid=spectra.valid & ~unfitted.ravel())
        if (spikes := lone_spikes(residual, self.fitter.observation.noise_by_wavelength))[0].size:
            missing = (
                np.zeros(spectra.stokes.shape, bool) if spectra.missing is None else spectra.missing
            )
            residual[spikes], missing.reshape(model.shape)[spikes] = 0, True
            spectra = spectra._replace(missing=missing)
        return spectra, residual

    def _sharpened(self, patch: Patch, images: np.ndarray, base: np.ndarray | float) -> Spectra:
        """The tile's spectra, as the `base` plus the sharpened images, which are overwritten."""
        for planes, kernel in zip(images, self._filters, strict=True):
            convolved(planes, kernel, out=planes)
        stokes = patch.own(images.reshape(patch.spectra.stokes.shape)) + base
        continuum = continuum_of(stokes, self.observation.continuum_points)
        own = patch.own_spectra()
        lit = own.valid & (continuum > np.maximum(OFF_LIMB, OWN_LIGHT * own.continuum))
        return own._replace(stokes=stokes, continuum=continuum, valid=lit)

    def _judged(self, patch: Patch, residual: np.ndarray) -> Images:
        """The maps of the pass before, with the misfit to the spectra as they were observed."""
        maps = {name: patch.own(values) for name, values in patch.earlier.items()}
        observation, spectra = self.fitter.observation, self.fitter.usable(patch.own_spectra())
        scale = np.square(observation.fit_weights / observation.noise[:, None]).astype(np.float32)
        sums = np.einsum("sw,swp,swp->sp", scale, residual, residual)
        values, dropped = np.count_nonzero(scale), self.fitter.judge.dropped(spectra)
        solution = np.zeros((BLOCKS, len(dropped)), np.float32)
        solution[CHI2], solution[INTENSITY] = sums.sum(axis=0) / values, sums[0]
        poor = self.fitter.judge.badness(spectra, solution).max(axis=0) > 1
        flags = maps["FLAGS"].astype(np.int16) & ~np.int16(Flag.POOR_FIT)
        lacking = np.where(spectra.valid, np.float32(0), np.float32(np.nan))
        return maps | {
            "CHI2": solution[CHI2] * np.float32(values) / (np.float32(values) - dropped) + lacking,
            "FLAGS": flags | poor * np.int16(Flag.POOR_FIT),
            "DROPPED": dropped + lacking,
        }


def _check_cavity(observation: Observation, psf: np.ndarray) -> None:
    """An etalon shifts each pixel's spectra after the blur, and undoing that would sharpen it."""
    if (cavity := observation.corrections.cavity) is None:
        return
    fill_gaps(image := np.array([cavity], np.float32), np.isfinite(cavity))
    if (rough := np.std(image - convolved(image, psf))) > ROUGHEST_CAVITY:
        raise InputError(
            f"{observation.cube.name}: its cavity map changes by {1000 * rough:.0f} m/s within the"
            " `spatial_psf`; interpolate the spectra to common wavelengths first, or use"
            " `regularise`"
        )


def _samples(observation: Observation) -> list[np.ndarray]:
    """Squares from all over the frame, as (4, wavelength, rows, columns) in units of the noise."""
    starts = (
        np.linspace(0, max(length - SAMPLE, 0), min(-(-length // SAMPLE), SAMPLES) + 2)[1:-1]
        for length in observation.shape
    )
    rows, columns = ([slice(int(start), int(start) + SAMPLE) for start in each] for each in starts)
    # The noise of I is often taken larger than it is, and so little of its detail would return.
    noise = np.minimum(observation.noise, max(observation.noise[1:]) * 1.5)
    scale = np.minimum(observation.weights, 1) / observation.relative_noise / noise[:, None]
    found, fullest = [], []
    for spectra in (observation.spectra((y, x)) for y in rows for x in columns):
        images = spectra.stokes.reshape(4, -1, *spectra.shape)
        fill_gaps(images, spectra.valid.reshape(spectra.shape))
        found.append(np.nan_to_num(images) * scale.astype(np.float32)[..., None, None])
        fullest.append(spectra.valid.mean())
    if not max(fullest):
        raise InputError(f"{observation.cube.name}: has too few pixels with data for `spatial_psf`")
    return [each for each, share in zip(found, fullest, strict=True) if share >= 0.8 * max(fullest)]
