"""Residuals as mixtures of Gaussians, with Kolmogorov-Smirnov tests that allow for correlation."""

from stokestui.residuals.distributions import FiniteMixture, Gaussian, Laplace, LognormalMixture
from stokestui.residuals.report import fit
from stokestui.residuals.sources import fit_comparison, fit_file, fit_spectra

__all__ = [
    "FiniteMixture",
    "Gaussian",
    "Laplace",
    "LognormalMixture",
    "fit",
    "fit_comparison",
    "fit_file",
    "fit_spectra",
]
