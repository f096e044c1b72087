"""The spectra of an atmosphere's physics, with no fit."""

from collections.abc import Callable
from functools import cache

import numpy as np

from stokestui.kernels.compiling import kernel
from stokestui.kernels.lanes import WIDTH, load, store, zeros
from stokestui.solver.physics import Physics, emergent, prepared
from stokestui.solver.stokes import ONE, Stokes


def spectra_of(physics: Physics, rows: np.ndarray, points: int) -> np.ndarray:
    """(4, wavelength, pixel) from rows (row, pixel), at the physics' so many wavelengths."""
    if rows.shape[1] == 1:  # NumPy has finished before the kernel would have loaded
        at, every = prepared(physics, rows.astype(float), None), np.arange(points)
        with np.errstate(all="ignore"):
            stokes, _ = emergent(physics, at, every, Stokes(ONE, ONE, ONE, ONE))
        return np.array(stokes, np.float32)[..., None]
    spectra = np.empty((4, points, rows.shape[1]), np.float32)
    _kernel(physics.__class__, len(rows))(physics, rows, spectra)
    return spectra


@cache
def _kernel(kind: type, width: int) -> Callable[..., None]:
    def synthesize(physics: Physics, rows: np.ndarray, spectra: np.ndarray) -> None:
        column = zeros((width,))
        for pixel in range(0, rows.shape[1], WIDTH):
            for i in range(width):
                column[i] = load(rows[i], pixel)
            at = prepared(physics, column, None)
            for w in range(spectra.shape[1]):
                stokes, _ = emergent(physics, at, w, Stokes(ONE, ONE, ONE, ONE))
                for s in range(4):
                    store(spectra[s, w], pixel, stokes[s])

    return kernel(synthesize, kind, allocates=False)
