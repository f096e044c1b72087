import numpy as np
import pytest
from numba import njit, types
from scipy.special import wofz

import stokestui
from stokestui import InputError, Line
from stokestui.atmospheres.milne.physics import Slab, emergent_stokes
from stokestui.atmospheres.profiles import faddeeva
from stokestui.atmospheres.zeeman import components, spectrum_of
from stokestui.settings.lines import CATALOGUE
from stokestui.solver.stokes import Stokes
from tests import reference, samples

HALF_INTEGER = Line(wavelength=5895.924, j=(0.5, 1.5), g=(2, 4 / 3))


@pytest.mark.parametrize("name", samples.PEER_LINES)
def test_matches_an_independent_code(shared, name):
    peer = np.load(shared / "synthesis" / f"{name}.npz")
    atmosphere = peer["atmosphere"].copy()
    atmosphere[:, 1:3] = np.degrees(atmosphere[:, 1:3])
    stokes = stokestui.synthesize(atmosphere, peer["wavelength"], samples.PEER_LINES[name])
    assert abs(stokes - peer["stokes"]).max() < 1e-4
    peer.close()


@pytest.mark.parametrize(
    "line", [*CATALOGUE.values(), HALF_INTEGER], ids=lambda x: str(x.wavelength)
)
def test_matches_the_textbook(line):
    scale = line.wavelength / 15648
    atmosphere = samples.atmospheres(
        37, field=(0, 5000), width=(0.05 * scale, 0.2 * scale), eta0=(1, 100)
    )
    wavelength = line.wavelength + np.linspace(-3, 3, 81) * scale
    expected = reference.synthesize(atmosphere, wavelength, [line])
    assert abs(stokestui.synthesize(atmosphere, wavelength, [line]) - expected).max() < 3e-5
    for change in -1, 0, 1:
        assert components(line, change) == pytest.approx(reference.pattern(line, change))


@pytest.mark.parametrize("damping", [0, 1e-3, 0.1, 1, 10])
def test_faddeeva_in_float32(damping):
    x = np.r_[np.linspace(-10, 10, 4001), np.geomspace(10, 5e4, 200)].astype(np.float32)
    h, f = faddeeva(x, np.float32(damping), np.float32(1))
    assert h.dtype == np.float32
    assert abs(h + 1j * f - wofz(x.astype(float) + 1j * damping)).max() < 2.5e-6


def test_jacobian_matches_finite_differences():
    lines, wavelength = samples.PEER_LINES["6301-6302"], samples.HINODE_GRID
    values = np.array(list(samples.atmospheres(20, width=(0.02, 0.05), eta0=(2, 40)).values()))
    values[1], values[2] = np.cos(np.radians(values[1])), np.radians(values[2])

    def exact(v):
        angles = np.degrees(np.arccos(v[1])), np.degrees(v[2])
        named = dict(zip(reference.PARAMETERS, (v[0], *angles, *v[3:]), strict=True))
        return reference.synthesize(named, wavelength, lines)

    at = Slab(*values[:2], np.cos(2 * values[2]), np.sin(2 * values[2]), *values[3:], 1)
    spectrum, gain = spectrum_of(wavelength, lines, float), Stokes(1, 2, 3, 4)
    jacobian = np.array([emergent_stokes(at, spectrum, w, gain)[1] for w in range(len(wavelength))])
    for index, size in enumerate([1e-2, 1e-6, 1e-6, 1e-5, 1e-7, 1e-5, 1e-6, 1e-6, 1e-6]):
        step = size * np.eye(9)[index, :, None]
        numerical = (exact(values + step) - exact(values - step)) / (2 * size) * np.c_[list(gain)]
        assert abs(jacobian[:, index].T - numerical).max() < 1e-3 * abs(numerical).max()


def test_the_physics_compiles_for_float32_scalars_as_a_gpu_thread_needs():
    @njit
    def one_thread(at, spectrum, gain):
        return emergent_stokes(at, spectrum, 27, gain)

    at = Slab(*np.float32([1000, 0.5, 1, 0, 0, 0.14, 2, 0.2, 0.4, 0.6, 1]))
    spectrum = spectrum_of(samples.INFRARED_GRID, samples.INFRARED, np.float32)
    stokes, _ = one_thread(at, spectrum, Stokes(*np.ones(4, np.float32)))
    value, derivatives = one_thread.nopython_signatures[0].return_type
    assert {kind for part in (value, *derivatives) for kind in part} == {types.float32}
    expected = stokestui.synthesize([1000, 60, 0, *at[4:-1]], samples.INFRARED_GRID, "FeI-15648")
    np.testing.assert_allclose(stokes, expected[:, 27], atol=1e-6)


def test_signs():
    toward_us = dict(zip(reference.PARAMETERS, (500, 0, 0, 0, 0.14, 2, 0.2, 0.4, 0.6), strict=True))
    v = stokestui.synthesize(toward_us, samples.INFRARED_GRID, "FeI-15648")[3]
    assert v[:30].min() > 0 > v[30:].max()
    receding = stokestui.synthesize(
        toward_us | {"B": 0, "VLOS": [3]}, samples.INFRARED_GRID, "FeI-15648"
    )
    assert samples.INFRARED_GRID[receding[0, 0].argmin()] == pytest.approx(15648.67, abs=0.05)


@pytest.mark.parametrize(
    ("atmosphere", "lines", "message"),
    [
        ({"B": 1}, "FeI-6302", "has no INCLINATION"),
        (np.ones(8), "FeI-6302", "last axis"),
        (np.zeros(9), "FeI-6302", "DOPPLER_WIDTH must be positive"),
        (np.ones(9), "Fe-6302", "did you mean 'FeI-6302'"),
    ],
)
def test_bad_input(atmosphere, lines, message):
    with pytest.raises(InputError, match=message):
        stokestui.synthesize(atmosphere, [6302], lines)
