"""Seeded samples from known laws, with and without correlation."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from scipy.special import ndtr

SIDE = 128
CORRELATIONS = ("independent", "AR(1) 0.5", "AR(1) 0.9", "map blurred by 1", "map blurred by 2")


def normals(correlation, random, side=SIDE):
    """side² standard normal values."""
    if correlation == "independent":
        return random.standard_normal(side**2)
    amount = float(correlation.split()[-1])
    if correlation.startswith("AR"):
        white = random.standard_normal(side**2 + 1000)
        return lfilter([np.sqrt(1 - amount**2)], [1, -amount], white)[1000:]
    impulse = np.pad([[1.0]], 40)
    gain = np.sqrt(np.square(gaussian_filter(impulse, amount)).sum())
    white = random.standard_normal((side + 40, side + 40))
    return gaussian_filter(white, amount)[20:-20, 20:-20] / gain


def mixture(correlation, s, random, side=SIDE):
    """Both the scale and the Gaussian factor are correlated."""
    return np.exp(s * normals(correlation, random, side)) * normals(correlation, random, side)


def laplace(correlation, random):
    z = normals(correlation, random)
    return -np.sign(z) * np.log(2 * ndtr(-abs(z)))


def two_gaussians(correlation, random):
    return np.where(normals(correlation, random) > 0.5, 3, 1) * normals(correlation, random)
