"""SIR's fit of given spectra, by the program that the variable STOKESTUI_SIR names."""

import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte import hsra
from stokestui.data.response import SIGMAS_PER_FWHM
from stokestui.instruments.sir import runs
from stokestui.instruments.sir.grids import placed
from stokestui.instruments.sir.lines import SAME_LINE
from stokestui.instruments.sir.models import read_model
from stokestui.instruments.sir.profiles import read_profiles
from stokestui.settings.lines import CATALOGUE, find_lines
from stokestui.sir import write_model

VARIABLE = "STOKESTUI_SIR"
TOP_PRESSURE = 800  # dyn/cm²
# Beside HSRA's temperatures. SIR changes a value by factors, so none may be zero.
START = {"VMIC": 1.0, "B": 800, "VLOS": 0.5, "INCLINATION": 60, "AZIMUTH": 45}


class Pixel(NamedTuple):
    seconds: float  # of CPU, for the whole process
    stokes: np.ndarray  # (4, wavelength); NaN where SIR gave no fit
    model: dict[str, np.ndarray] | None  # as from `read_model`, with log τ along the line of sight


def available():
    return bool(shutil.which(os.environ.get(VARIABLE, "")))


def fit(stokes, wavelength, lines, noise, psf_fwhm=None, mu=1, start=START):
    """A `Pixel` for each of the spectra (pixel, 4, wavelength), in three cycles from HSRA.

    The spectra and the noise (4,) are over the quiet Sun's continuum at disc centre, and the
    ascending wavelengths and the PSF's FWHM are in Å.
    """
    indexed = dict(enumerate(map(_with_atomic_data, find_lines(lines).values()), 1))
    wavelengths, psf = placed(np.asarray(wavelength, float), indexed, psf_fwhm or 0), None
    if psf_fwhm:
        offsets = np.linspace(-3, 3, runs.PSF_POINTS) * psf_fwhm
        psf = offsets, np.exp(-np.square(offsets / psf_fwhm * SIGMAS_PER_FWHM) / 2)
    settings = np.asarray(noise, float), psf, mu, TOP_PRESSURE
    return [_fit(runs.Run(indexed, wavelengths, one, *settings), start) for one in stokes]


def run_in(folder):
    """Run the control file there, and return the CPU seconds that it took."""
    program = os.path.abspath(shutil.which(os.environ[VARIABLE]))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [program], input=f"{runs.CONTROL}\n".encode(), cwd=folder, capture_output=True, timeout=300
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _fit(run, start):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs.write_run(folder, run)
        _write_start(folder / runs.MODEL, start)
        seconds = run_in(folder)
        if not (ends := sorted(folder.glob("model_?.mod"))):
            return Pixel(seconds, np.full(run.stokes.shape, np.nan), None)
        fitted = read_profiles(ends[-1].with_suffix(".per"))
        return Pixel(seconds, fitted.stokes, read_model(ends[-1]))


def _write_start(path, start):
    kept = hsra.LOG_TAU <= 1.2
    write_model(
        path, {"LOG_TAU": hsra.LOG_TAU[kept], "TEMPERATURE": hsra.TEMPERATURE[kept]} | start
    )


def _with_atomic_data(line):
    """The catalogue's line, in place of one that only a Milne-Eddington fit could use."""
    if line.log_gf is not None:
        return line
    return next(k for k in CATALOGUE.values() if abs(k.wavelength - line.wavelength) < SAME_LINE)
