"""A toy atmosphere of 25 parameters, added with no change to the package.

It has one Lorentzian line in the weak-field limit, on a continuum that is a sum of cosines.
"""

import re
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import Flag, InputError, Workspace
from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.registry import ATMOSPHERES, register
from stokestui.fitting.fitter import Fitter
from stokestui.settings.atmospheres import PARAMETERS, SHARED, Parameter
from stokestui.settings.fits import FitSettings
from stokestui.solver.stokes import ONE, TWO, ZERO, Stokes, as_observed, field_in

RIPPLES = 18


class ToyPhysics(NamedTuple):
    offset: np.ndarray  # Å from the line
    cosines: np.ndarray  # (wavelength, ripple)
    doppler: np.float32  # Å per km/s
    splitting: np.float32  # Å per G

    def line_width(self, rows):
        return rows[5]

    def emergent(self, rows, index, gain):
        at, width, depth, level, zero = field_in(rows), rows[5], rows[6], rows[7], ZERO * rows[0]
        x = (self.offset[index] - self.doppler * at.vlos) / width
        line = ONE / (ONE + x * x)
        # The derivatives of the line by x, from the first to the third.
        first = -TWO * x * line * line
        second = (np.float32(6) * x * x - TWO) * line * line * line
        third = np.float32(24) * x * (ONE - x * x) * line * line * line * line
        shift, sin_squared = self.splitting * at.b / width, ONE - at.cos_gamma * at.cos_gamma
        circular, linear = shift * at.cos_gamma, shift * shift * sin_squared / np.float32(4)

        def seen(i, q, u, v):
            return as_observed(Stokes(i, q, u, v), at.cos_2phi, at.sin_2phi, gain)

        def by_x(factor):
            scale = factor * depth
            return seen(-scale * first, scale * linear * third, zero, scale * circular * second)

        def ripple(k):
            return Stokes(zero + gain.i * self.cosines[index, k], zero + zero, zero, zero)

        q, v, continuum = depth * linear * second, depth * circular * first, level + zero * x
        for k in range(RIPPLES):
            continuum = continuum + rows[8 + k] * self.cosines[index, k]
        stretch = by_x(-x / width)
        weaker = seen(zero, -TWO * q / width, zero, -v / width)
        by_cos_q = -depth * second * shift * shift * at.cos_gamma / TWO
        return seen(continuum - depth * line, q, zero * x, v), (
            seen(zero, TWO * q / at.b, zero, v / at.b),
            seen(zero, by_cos_q, zero, depth * shift * first),
            seen(zero, zero, TWO * q, zero),
            by_x(-self.doppler / width),
            Stokes(stretch.i, stretch.q + weaker.q, stretch.u + weaker.u, stretch.v + weaker.v),
            seen(-line, q / depth, zero, v / depth),
            Stokes(zero + gain.i, zero, zero, zero),
            ripple(0), ripple(1), ripple(2), ripple(3), ripple(4), ripple(5),
            ripple(6), ripple(7), ripple(8), ripple(9), ripple(10), ripple(11),
            ripple(12), ripple(13), ripple(14), ripple(15), ripple(16), ripple(17),
        )  # fmt: skip


class Toy(Atmosphere):
    name = "toy"
    parameters = (
        *SHARED,
        Parameter("HALF_WIDTH", "Angstrom", (0.01, 1), usual=0.08, divides=True),
        Parameter("DEPTH", "", (0.01, 1), usual=0.5, divides=True),
        Parameter("LEVEL", "", (0, 2), usual=1),
        *(Parameter(f"RIPPLE{k}", "", (-0.1, 0.1), usual=0.002) for k in range(RIPPLES)),
    )

    def physics(self, wavelength, lines):
        line, phase = lines[0], np.pi * (wavelength - 6172.5) / 1.6
        return ToyPhysics(
            np.float32(wavelength - line.wavelength),
            np.float32(np.cos(phase[:, None] * np.arange(1, RIPPLES + 1))),
            np.float32(line.wavelength / 299_792.458),
            np.float32(line.splitting),
        )

    def guess(self, observation, spectra):
        start = {each.name: each.usual for each in self.parameters}
        start |= {"B": 300, "INCLINATION": 70, "HALF_WIDTH": 0.1, "DEPTH": 0.4, "RIPPLE0": 0}
        return np.repeat(self.to_rows(start), len(spectra.valid), axis=1)


SCENE = {
    "instrument": "phi",
    "grid": {"start": 6172.5, "stop": 6174.1, "points": 120},
    "size": (20, 24),
    "psf": False,
    "atmosphere": "toy",
}


@pytest.fixture(autouse=True)
def toy():
    register(Toy())
    yield
    del ATMOSPHERES["toy"], PARAMETERS["toy"]


@pytest.mark.parametrize("psf", [False, 0.03])
def test_it_is_fitted_with_honest_errors(psf):
    observation, truth = stokestui.simulate(**SCENE | {"psf": psf})
    maps = stokestui.invert(observation, atmosphere="toy")
    assert len(Toy.parameters) == 25
    assert np.median(maps["CHI2"]) == pytest.approx(0.95, abs=0.06)
    assert not (maps["FLAGS"] & (Flag.POOR_FIT | Flag.NOT_CONVERGED)).any()
    for name in "BZ", "VLOS", "HALF_WIDTH", "RIPPLE17":
        assert np.std((maps[name] - truth[name]) / maps[f"{name}_ERR"]) == pytest.approx(1, 0.2)
    misfit = observation.stokes().transpose(2, 3, 0, 1) - stokestui.fitted(observation, maps)
    chi2 = np.square(misfit / observation.noise[:, None]).mean(axis=(2, 3))
    np.testing.assert_allclose(chi2, maps["CHI2"], rtol=5e-3)


def test_its_parameters_take_bounds_and_fixed_values():
    observation = stokestui.simulate(**SCENE).observation
    held = {"bounds": {"depth": (0.1, 0.49)}, "fixed": {"RIPPLE3": 0.002}}
    maps = stokestui.invert(observation, atmosphere="toy", **held)
    assert maps["DEPTH"].max() == np.float32(0.49)
    assert (maps["RIPPLE3"] == np.float32(0.002)).all()
    with pytest.raises(InputError, match="did you mean 'depth'"):
        stokestui.invert(observation, atmosphere="toy", bounds={"dept": (0, 1)})
    with pytest.raises(InputError, match="takes no `filling_factor`"):
        stokestui.invert(observation, atmosphere="toy", filling_factor=True)


def test_it_is_written_read_and_shown(tmp_path, command):
    workspace = Workspace.create(tmp_path)
    workspace.add("observations", "seen", simulate=SCENE)
    workspace.add("results", "fit", observation="seen", atmosphere="toy")
    workspace.run()
    assert np.median(workspace.maps("fit")["HALF_WIDTH"]) == pytest.approx(0.08, abs=5e-4)
    header = fits.getheader(workspace.output("fit") / "maps.fits", "HALF_WIDTH_ERR")
    assert (header["BUNIT"], header["ATMOS"]) == ("Angstrom", "toy")
    assert "VLOS" in command("show", "fit").out
    command("export", "fit", "--of", "DEPTH", "--pixel", "3,4")
    tables = "".join(path.read_text() for path in tmp_path.glob("exports/*pixel*.csv"))
    assert re.search(r"HALF_WIDTH,0\.0[78]\d*,[\d.e-]+,Å", tables)
    assert "RIPPLE17" in tables


def test_a_network_learns_it(tmp_path):
    observation, truth = stokestui.simulate(**SCENE | {"size": (40, 40)})
    stokestui.train((observation, truth), epochs=15).save(tmp_path)
    maps = stokestui.invert(observation, tmp_path)
    assert stokestui.compare(maps, truth)["BZ"]["ppmcc"] > 0.98
    assert np.median(maps["DEPTH"]) == pytest.approx(0.5, abs=0.01)


def test_it_compiles_for_a_gpu(monkeypatch):
    pytest.importorskip("numba_cuda", reason="compiling for a GPU needs the extra `gpu`")
    from numba import cuda, typeof

    from stokestui.solver import gpu

    h100 = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: h100)
    fitter = Fitter(stokestui.simulate(**SCENE).observation, FitSettings(atmosphere="toy"))
    cube, rows, count = np.zeros((2, 2, 2), "f4"), np.zeros((2, 2), "f4"), np.zeros(1, "i4")
    kinds = tuple(map(typeof, (fitter.posed.problem, 0, cube, rows, cube, 1, count, rows)))
    ptx, _ = cuda.compile_ptx(gpu.kernel_for(ToyPhysics, 27, 1, False).py_func, kinds, cc=(9, 0))
    assert "fma.rn.f32" in ptx
