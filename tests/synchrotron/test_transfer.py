import numpy as np
import pytest
from scipy.integrate import solve_ivp

from stokestui import InputError, synchrotron
from stokestui.synchrotron import Table, exact, integrate, rotate
from tests.synchrotron.reference import C, E, M, at

COEFFICIENTS = np.array([2.0, 1.5, -1.2, -0.9, 0.3, 0.2, -4.0, 7.0])


def test_a_slab_that_only_absorbs_in_i_and_q():
    j_i, a_i, j_q, a_q = COEFFICIENTS[:4]
    modes = [(j_i + k * j_q) / (a_i + k * a_q) * -np.expm1(-(a_i + k * a_q) * 0.8) for k in (1, -1)]
    expected = [np.mean(modes), (modes[0] - modes[1]) / 2, 0, 0]
    for distance in [0, 0.8], np.linspace(0, 0.8, 12):
        found = integrate(distance, [j_i, a_i, j_q, a_q, 0, 0, 0, 0])
        np.testing.assert_allclose(found, expected, atol=1e-13)


def test_a_slab_that_emits_and_rotates():
    j_i, j_q, rho, length = 2, -1.2, 1e7, 0.8
    linear = j_q * np.expm1(1j * rho * length) / (1j * rho)
    found = integrate([0, length], [j_i, 0, j_q, 0, 0, 0, 0, rho])
    np.testing.assert_allclose(found, [j_i * length, linear.real, linear.imag, 0], 1e-6, 1e-15)


def test_a_thick_thermal_slab_is_a_black_body():
    found = integrate([0, 1e22], exact("thermal", nu=1e9, B=30, n_e=1e5, theta=1, theta_e=5), 0.4)
    np.testing.assert_allclose(found / (2e18 * 5 * M), [1, 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize("theta", [0.5, np.pi - 0.5])
def test_faraday_rotation_in_a_cold_plasma(theta):
    nu, field, n_e, parsec = 1e9, 1e-5, 0.5, 3.0857e18
    plasma = exact("thermal", nu=nu, B=field, n_e=n_e, theta=theta, theta_e=1e-4)
    _, q, u, _ = integrate([0, 3 * parsec], plasma, incident=(1, 1, 0, 0))
    # 0.812 rad/m² for each cm⁻³ µG pc, and positive for a field toward the observer.
    measure = 0.812 * n_e * field * 1e6 * np.cos(theta) * 3
    assert np.arctan2(u, q) / 2 == pytest.approx(measure * (C / nu / 100) ** 2, rel=1e-3)


def test_the_sense_of_psi():
    assert rotate(COEFFICIENTS, np.pi / 4)[[2, 4, 8, 9]] == pytest.approx([0, 1.2, 0, 4])


def test_a_turning_field_against_a_plain_ode_solver():
    def slope(distance, stokes):
        j_i, a_i, j_q, a_q, j_u, a_u, j_v, a_v, *rho = rotate(
            COEFFICIENTS * (1 + distance), 2 * distance
        )
        alpha, polarised = np.array([a_q, a_u, a_v]), stokes[1:]
        change = [j_q, j_u, j_v] - alpha * stokes[0] - a_i * polarised + np.cross(rho, polarised)
        return [j_i - a_i * stokes[0] - alpha @ polarised, *change]

    expected = solve_ivp(slope, (0, 1), [1, 0, 0.5, 0], rtol=1e-10, atol=1e-12).y[:, -1]
    way = np.linspace(0, 1, 1001)
    rays = np.stack([np.outer(1 + way, COEFFICIENTS), np.zeros((1001, 8))])
    found = integrate(way, rays, 2 * way, incident=(1, 0, 0.5, 0))
    np.testing.assert_allclose(found, [expected, [1, 0, 0.5, 0]], atol=1e-5)


def test_a_drawn_ray_through_the_surrogate(surrogate):
    found = synchrotron.ray_test(surrogate, seed=2)
    assert 0 < max(map(abs, found["error"].values())) < 0.005
    assert abs(found["exact"]["U"]) > 0.01 * found["exact"]["I"]


def test_a_ray_in_a_file(surrogate, tmp_path):
    s, theta, p = np.geomspace(100, 3000, 40), np.linspace(2, 2.6, 40), np.full(40, 3)
    along = {"d": np.linspace(0, 1e13, 40), "psi": np.linspace(0, 1, 40), "n_e": np.full(40, 100)}
    scales = {"s": "log", "theta": "lin", "p": "lin"}
    unit = exact("power-law", **at(s, theta), p=p)
    Table({"s": s, "theta": theta, "p": p}, scales, unit, along).write(tmp_path)
    found = synchrotron.ray_test(surrogate, tmp_path / "table.txt", nu=1e9)
    field = 2 * np.pi * M * C * 1e9 / (E * s)
    true = exact("power-law", nu=1e9, B=field, n_e=100, theta=theta, p=p)
    expected = integrate(along["d"], true, along["psi"])
    np.testing.assert_allclose(list(found["exact"].values()), expected, rtol=1e-5)
    assert max(map(abs, found["error"].values())) < 0.005


@pytest.mark.parametrize(
    ("distance", "message"), [([0, 2, 1], "do not decrease"), ([0, 1, 2, 3], "same samples")]
)
def test_a_bad_ray(distance, message):
    with pytest.raises(InputError, match=message):
        integrate(distance, np.ones((3, 8)))
