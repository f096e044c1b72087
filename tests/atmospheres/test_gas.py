"""The equation of state, against closed forms, published values and SIR's simulated atmospheres."""

import numpy as np
import pytest

from stokestui.atmospheres.lte import hsra
from stokestui.atmospheres.lte.elements import ELEMENTS
from stokestui.atmospheres.lte.gas import ATOMIC_MASS, BOLTZMANN, gas_at


@pytest.fixture
def sir(shared):
    with np.load(shared / "lte" / "sir_synthesis.npz") as stored:
        return dict(stored)


@pytest.mark.parametrize(
    ("symbol", "stage", "temperature", "published"),
    [
        ("Fe", 0, 5000, 27.79),
        ("Fe", 1, 3000, 34.31),
        ("Fe", 1, 8000, 56.48),
        ("Ti", 0, 4000, 24.4),
        ("Na", 0, 7000, 2.602),
        ("Ba", 1, 6000, 4.819),
    ],
)
def test_partition_functions_are_barklem_and_collets(symbol, stage, temperature, published):
    found = ELEMENTS[symbol].partition(stage, np.array(temperature))
    assert found == pytest.approx(published, rel=0.004)


def test_hot_gas_obeys_sahas_equation_for_hydrogen_alone():
    gas = gas_at(10000, 1e4)
    # With x = n(H⁺) / n(nuclei): x² / ((1 − x)(1.085 + x)) = K / P, where helium is the 0.085.
    k = 10 ** (2.5 * 4 - 13.598 * 0.50399 - 0.4771) / 1e4
    x = max(np.roots([1 + k, 0.085 * k, -1.085 * k]))
    assert gas.electrons / gas.nuclei == pytest.approx(x, rel=0.003)


@pytest.mark.parametrize(
    ("temperature", "pressure", "weight"),
    [(2000, 1e8, 2.33), (5000, 1e3, 1.26), (25000, 1e-3, 0.605)],
    ids=["molecules", "atoms", "ions"],
)
def test_the_mean_molecular_weight(temperature, pressure, weight):
    found = gas_at(temperature, pressure).density * BOLTZMANN * temperature / pressure
    assert found / ATOMIC_MASS == pytest.approx(weight, rel=0.005)


def test_a_point_does_not_depend_on_the_others():
    temperature, pressure = np.geomspace(2000, 25000, 7), np.geomspace(0.1, 1e8, 5)
    alone = [[gas_at(t, p).electrons for p in pressure] for t in temperature]
    assert gas_at(temperature[:, None], pressure).electrons == pytest.approx(np.array(alone), 1e-9)


def test_electron_pressures_are_sirs(sir):
    gas = gas_at(sir["temperature"], sir["gas_pressure"])
    assert abs(gas.electron_pressure / sir["electron_pressure"] - 1).max() < 0.015


def test_densities_are_sirs_where_hydrogen_is_atomic(sir):
    """The densities that SIR writes have nearly the weight of atoms, even in a cool umbra."""
    gas = gas_at(sir["temperature"], sir["gas_pressure"])
    atomic = gas.hydrogen > 0.997 * gas.nuclei
    assert atomic.mean() > 0.4
    assert abs(gas.density / sir["density"] - 1)[atomic].max() < 0.005


def test_hsra_is_the_published_model(sir):
    log_tau, temperature, _ = sir["hsra"][::-1].T
    assert abs(hsra.LOG_TAU - log_tau).max() < 1e-6
    assert abs(hsra.TEMPERATURE - temperature).max() < 0.5
