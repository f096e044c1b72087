"""Hazel2's HDF5 input: a list of pixels, which becomes one row."""

from dataclasses import replace
from typing import Any

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.base.finding import wavelength_files
from stokestui.data.cube import Cube
from stokestui.data.storage import lies_elsewhere, require_plausible
from stokestui.instruments.layout import Source, cube_of, fitted_axes
from stokestui.instruments.wavelengths import lacking, read_wavelengths

AXES = ("x", "wavelength", "stokes")
NOISE_PIXELS = 200


def open_hazel2(source: Source) -> Cube:
    import h5py  # slow to import

    path = source.path
    with named_errors(path, "it is damaged, cut short or not HDF5"):
        path.open("rb").close()  # for the system's own words, which h5py buries
        # It closes with its last dataset. A lock would fail on NFS, and would keep writers out.
        file = h5py.File(path, locking=False)
    stokes, sigma = file.get("stokes"), file.get("sigma")
    if not isinstance(stokes, h5py.Dataset) or stokes.dtype.kind not in "fiu":
        raise InputError(f"{path}: lacks Hazel2's dataset `stokes`; it holds {', '.join(file)}")
    for dataset in stokes, sigma:
        if isinstance(dataset, h5py.Dataset) and lies_elsewhere(dataset, file):
            raise InputError(f"{path}: keeps {dataset.name} in other files, which are not read")
    require_plausible(path, stokes.shape or (), stokes.dtype)
    axes, wavelength = fitted_axes(path, stokes.shape or (), source.axes or AXES), source.wavelength
    if wavelength is None:
        if len(beside := wavelength_files(path)) != 1:
            raise lacking(path, f", and {len(beside)} *.wavelength files lie beside it")
        wavelength = read_wavelengths(beside[0])
    cube = cube_of(path, "hazel2", stokes, axes, wavelength, source.scan)
    has_noise = getattr(sigma, "shape", None) == stokes.shape and tuple(axes) == AXES
    return replace(cube, noise=_noise(sigma) if has_noise and stokes.size else None)


def _noise(sigma: Any) -> np.ndarray | None:
    """A median, since a large sigma is also a way to leave a wavelength out."""
    noise = np.median(sigma[:: max(1, len(sigma) // NOISE_PIXELS)], axis=(0, 1))
    return noise if (np.isfinite(noise) & (noise > 0)).all() else None
