"""Residuals as mixtures of Gaussians, with Kolmogorov-Smirnov tests that allow for correlation."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
