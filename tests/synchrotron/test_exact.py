import numpy as np
import pytest
from scipy.special import kn

from stokestui import InputError
from stokestui.synchrotron import exact
from tests.synchrotron.reference import NAMES, C, E, M, at, columns, trubnikov, ultrarelativistic

PARAMETERS = {
    "power-law": ["p"],
    "thermal": ["theta_e"],
    "kappa": ["kappa", "width"],
    "pitchy-power-law": ["p", "k"],
}


@pytest.mark.parametrize("distribution", PARAMETERS)
def test_the_tables_of_symphony_and_rimphony(shared, distribution):
    table = columns(distribution)
    given = {name: table[name] for name in PARAMETERS[distribution]}
    found = exact(distribution, **at(table["s"], table["theta"]), **given)
    found[:, 6] *= -1  # only rimphony's table has ρ_Q
    errors = abs(np.array([found[:, i] / table[n] - 1 for i, n in enumerate(NAMES) if n in table]))
    assert np.isfinite(found[:, :6]).all()
    assert np.nanmax(errors) < (0.03 if "k" in given else 0.02)
    assert "k" in given or np.nanmedian(errors) < 2e-4


def test_the_faraday_values_of_symphony(shared):
    for line in (shared / "synchrotron" / "faraday.tsv").read_text().splitlines()[1:]:
        kind, s, theta, first, width, name, value, _ = line.split()
        kind = kind.replace("powerlaw", "power-law")
        given = dict(zip(PARAMETERS[kind], (float(first), float(width)), strict=False))
        found = exact(kind, **at(float(s), float(theta)), **given)[NAMES.index(name)]
        tolerance = 0.07 if (kind, name) == ("power-law", "rho_V") else 0.01
        assert found == pytest.approx(float(value), rel=tolerance, abs=0), line


@pytest.mark.parametrize(
    ("s", "theta", "theta_e"),
    [(2.2, 0.5, 0.05), (3, 1.3, 0.1), (5, 0.05, 3), (8, 1.5, 0.2), (30, 0.8, 5), (100, 1, 30)],
)
def test_thermal_electrons_against_their_response_in_time(s, theta, theta_e):
    found = exact("thermal", **at(s, theta), theta_e=theta_e)[[1, 3, 5, 6, 7]]
    np.testing.assert_allclose(found, trubnikov(s, theta, theta_e), rtol=2e-4)


@pytest.mark.parametrize("p", [1.5, 2.5, 4, 7])
def test_the_limit_of_large_s(p):
    found = exact("power-law", **at(5e7, 0.8), p=p)[:4]
    np.testing.assert_allclose(found, ultrarelativistic(5e7, 0.8, p), rtol=2e-4)


def test_kirchhoffs_law():
    theta_e, nu = np.array([[0.05], [1], [50]]), np.array([2e7, 1e8, 1e9])
    found = exact("thermal", nu=nu, B=2, n_e=7, theta=2.2, theta_e=theta_e)
    rayleigh_jeans = 2 * nu**2 * theta_e * M
    np.testing.assert_allclose(
        found[..., 0:6:2], rayleigh_jeans[..., None] * found[..., 1:6:2], 1e-6
    )


@pytest.mark.parametrize("s", [3, 40, 1e4, 5e7])
def test_a_cold_plasma_has_the_modes_of_appleton_and_hartree(s):
    theta, plasma = 0.7, 2 * E**2 / (M * C)  # ω_p²/(ωc)
    rho_q, rho_v = exact("thermal", **at(s, theta), theta_e=1e-4)[6:]
    assert rho_v == pytest.approx(plasma * s * np.cos(theta) / (s * s - 1), rel=2e-3, abs=0)
    assert rho_q == pytest.approx(-plasma * np.sin(theta) ** 2 / (2 * (s * s - 1)), rel=3e-3, abs=0)


def test_hot_electrons_rotate_less_at_large_s():
    theta_e, s, theta = np.array([0.3, 3]), 5e7, 0.7
    found = exact("thermal", **at(s, theta), theta_e=theta_e)[:, 7]
    cold = 2 * E**2 / (M * C) * np.cos(theta) / s
    np.testing.assert_allclose(found, cold * kn(0, 1 / theta_e) / kn(2, 1 / theta_e), rtol=1e-3)


def test_shared_kernels_change_nothing():
    theta_e = np.geomspace(0.05, 200, 12)
    alone = [exact("thermal", **at(60, 0.3), theta_e=value) for value in theta_e]
    np.testing.assert_allclose(exact("thermal", **at(60, 0.3), theta_e=theta_e), alone, rtol=2e-4)


def test_scalings_symmetry_and_empty_space():
    one = exact("kappa", **at(300, 0.6), kappa=4, width=5)
    field = at(300, 0)["B"] * 1e9
    found = exact(
        "kappa", nu=1e9, B=[[field], [0]], n_e=[5, 0, np.nan], theta=np.pi - 0.6, kappa=4, width=5
    )
    assert (found.shape, found.dtype) == ((2, 3, 8), np.float64)
    factors = np.array([1e9, 1e-9, 1e9, 1e-9, -1e9, -1e-9, 1e-9, -1e-9])
    np.testing.assert_allclose(found[0, 0], 5 * factors * one, rtol=1e-6)
    assert not found[1].any()
    assert not found[0, 1].any()
    assert np.isnan(found[0, 2]).all()


def test_rho_is_not_given_where_it_is_not_known():
    assert np.isnan(exact("power-law", **at(1.5, 1), p=3)).tolist() == [False] * 6 + [True] * 2


@pytest.mark.parametrize(
    ("distribution", "given", "message"),
    [
        ("powerlaw", {"p": 3}, "did you mean 'power-law'"),
        ("kappa", {"kappa": 3}, "give width too"),
        ("thermal", {"thetae": 3}, "did you mean 'theta_e'"),
        ("power-law", {"p": 3, "theta": 45}, "in radians"),
        ("power-law", {"p": 3, "nu": 0}, "nu must be positive"),
        ("power-law", {"p": 50}, "p = 50: the calculation takes 0 to 20"),
        ("power-law", {"p": [2, 3], "nu": [1, 2, 3]}, "broadcast"),
    ],
)
def test_bad_arguments(distribution, given, message):
    with pytest.raises(InputError, match=message):
        exact(distribution, **at(100, 1) | given)
