"""Simulated scenes for the fits that use a pixel's neighbours, from the independent synthesis."""

import numpy as np
from scipy.ndimage import convolve

import stokestui
from tests import reference, samples

LINES = samples.PEER_LINES["6173"]
GRID = LINES[0].wavelength + 0.035 * np.arange(-10, 11)


def region(side, corner=(200, 200), step=2):
    """A part of the benchmark atmosphere, with the line parameters of Fe I 6173."""
    whole = stokestui.read_maps(samples.SHARED / "ar12665" / "atmosphere.fits")
    part = tuple(slice(start, start + step * side, step) for start in corner)
    truth = {name: whole[name][part].astype(float) for name in reference.PARAMETERS}
    width = truth["DOPPLER_WIDTH"] * 0.6 * 6173 / 15648
    return truth | {"DOPPLER_WIDTH": width, "ETA0": 4 * truth["ETA0"]}


def steps(shape, seed=0, size=9):
    """Patches of constant atmosphere with nothing in common, and a few lone pixels of pore."""
    patches = samples.atmospheres((40, 40), seed, (50, 2000), (0.025, 0.04), (6, 20))
    y, x = np.indices(shape)
    truth = {name: values[(y + x // 5) // size, x // size] for name, values in patches.items()}
    lone = (y % 13 == 6) & (x % 17 == 4)
    return truth | {"B": np.where(lone, truth["B"] + 500, truth["B"])}


def blurred(stokes, psf):
    """Spectra (y, x, 4, wavelength), of a frame that goes on as it ends."""
    return convolve(stokes, psf[..., None, None], mode="nearest")


def spectra(truth, noise, psf=None, grid=GRID, lines=LINES, seed=1):
    stokes = reference.synthesize(truth, grid, lines)
    return samples.with_noise(stokes if psf is None else blurred(stokes, psf), noise, seed)


def observed(stokes, noise, grid=GRID, lines=LINES, **keys):
    return stokestui.from_array(stokes, grid, lines, continuum=1, noise=noise, **keys)


def scored(maps):
    """Bz and the transverse field in G, and the velocity in m/s."""
    gamma = np.radians(maps["INCLINATION"])
    return np.array([maps["B"] * np.cos(gamma), maps["B"] * np.sin(gamma), 1000 * maps["VLOS"]])


def misses(maps, truth, border=4):
    """The root mean square of each of those."""
    gaps = (scored(maps) - scored(truth))[:, border:-border, border:-border]
    return np.sqrt(np.nanmean(np.square(gaps), axis=(1, 2)))
