"""Opacities, against second sources and against spectra that SIR simulated."""

import numpy as np
import pytest

from stokestui.atmospheres.lte import opacity
from stokestui.atmospheres.lte.elements import ELEMENTS
from stokestui.atmospheres.lte.gas import gas_at
from stokestui.base.errors import InputError
from stokestui.settings.lines import CATALOGUE, Line
from tests import lte_reference

REGIONS = {"6301-6302": ("FeI-6301", "FeI-6302"), "15648": ("FeI-15648",), "6173": ("FeI-6173",)}
KINDS = ("quiet", "quiet again", "plage", "penumbra", "warm umbra", "cool umbra")


@pytest.fixture
def sir(shared):
    with np.load(shared / "lte" / "sir_synthesis.npz") as stored:
        return dict(stored)


def changed(name, **keys):
    return Line(**CATALOGUE[name].part(Line) | keys)


@pytest.mark.parametrize("wavelength", [3800, 5000, 15648, 16500, 25000])
def test_everything_is_positive_and_smooth(wavelength):
    line = changed("FeI-6302", wavelength=wavelength, ion="Ba II", collisions=None)
    gas = gas_at(np.geomspace(2000, 25000, 400)[:, None], np.geomspace(0.1, 1e8, 160))
    for values in (
        gas.density,
        gas.electrons,
        opacity.continuum_opacity(gas, wavelength),
        opacity.line_opacity(gas, line),
        opacity.damping_rate(gas, line),
    ):
        assert values.min() > 0
        for axis in 0, 1:  # across a kink or a jump, higher differences grow
            second, fourth = (abs(np.diff(np.log(values), n, axis)).max() for n in (2, 4))
            assert fourth < 0.2 * second


@pytest.mark.parametrize(
    ("wavelength", "published"),
    [(3800, 21.73), (5000, 29.11), (6302, 35.28), (10827, 34.34), (15000, 7.42), (17000, 0)],
)
def test_h_minus_bound_free_is_that_of_mclaughlin_2017(wavelength, published):
    gas = gas_at(2000, 1e5)  # too cool for much stimulated emission
    found = opacity.h_minus_bound_free(gas, wavelength) / gas.h_minus
    assert found * 1e18 == pytest.approx(published, rel=0.02)


def test_h_minus_is_as_abundant_as_in_gray_2005():
    gas, theta = gas_at(5600, 1e5), 0.9
    expected = 4.158e-10 * gas.electron_pressure * theta**2.5 * 10 ** (0.754 * theta)
    assert gas.h_minus / gas.hydrogen / expected == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(
    ("wavelength", "theta", "published"),
    [
        (5063, 1, 0.195),
        (6510, 0.6, 0.188),
        (15189, 0.8, 1.24),
        (15189, 1.6, 2.26),
        (22784, 2, 5.95),
    ],
)
def test_h_minus_free_free_is_bell_and_berringtons_table(wavelength, theta, published):
    gas = gas_at(5040 / theta, 1e5)
    found = opacity.h_minus_free_free(gas, wavelength) / (gas.electron_pressure * gas.hydrogen)
    assert found * 1e26 == pytest.approx(published, rel=0.015)


@pytest.mark.parametrize(
    ("absorber", "wavelength", "theta", "published"),
    [("helium", 15188, 1.2, 0.435), ("h2", 15188, 1.6, 1.34), ("h2", 6509, 2, 0.375)],
)
def test_he_minus_and_h2_minus_are_their_tables(absorber, wavelength, theta, published):
    gas = gas_at(5040 / theta, 1e5)._replace(**{"helium": 0, "h2": 0, "protons": 0, absorber: 1})
    found = opacity.minor_absorbers(gas, wavelength) / gas.electron_pressure
    assert found * 1e26 == pytest.approx(published, rel=0.03)


def test_h2_plus_is_batess_table():
    gas = gas_at(5000, 1e5)._replace(helium=0, h2=0, protons=1, hydrogen=1)
    assert opacity.minor_absorbers(gas, 5000) * 1e39 == pytest.approx(3.2, rel=0.05)


def test_the_paschen_jump_has_the_cross_section_of_hydrogens_third_level():
    gas = gas_at(8000, 1e5)
    jump = opacity.neutral_hydrogen(gas, 8205) - opacity.neutral_hydrogen(gas, 8207)
    third = gas.hydrogen * 9 * np.exp(-12.0875 * 11604.5 / 8000)
    assert jump / third / -np.expm1(-1.4388e8 / 8206 / 8000) * 1e17 == pytest.approx(2.16, rel=0.05)


def test_sirs_pressures_imply_our_opacity(sir):
    pressure = sir["gas_pressure"].astype(float)
    slope = np.gradient(np.log10(pressure), sir["log_tau"], axis=1)
    implied = lte_reference.GRAVITY * 10 ** sir["log_tau"] / (pressure * slope)
    ratio = lte_reference.opacity_per_gram(sir["temperature"], pressure) / implied
    assert abs(ratio[:, 2:-2] - 1).max() < 0.07


@pytest.mark.parametrize("kind", KINDS)
def test_spectra_are_sirs(sir, kind):
    for index in range(KINDS.index(kind), 60, 30):
        column = {name: sir[name.lower()][index] for name in lte_reference.QUANTITIES}
        log_tau, temperature = sir["log_tau"], column["TEMPERATURE"]
        pressure = lte_reference.hydrostatic(log_tau[::-1], temperature[::-1])[::-1]
        column |= {"LOG_TAU": log_tau, "GAS_PRESSURE": pressure}
        for region, names in REGIONS.items():
            lines = [changed(name, g=None) for name in names]  # SIR's are in LS coupling
            ours = lte_reference.synthesize(column, sir[f"wavelength_{region}"], lines)
            theirs = sir[f"stokes_{region}"][index]
            continuum = theirs[0].argmax()
            scale = ours[0, continuum] / theirs[0, continuum]
            worst = abs(ours / scale - theirs).max() / theirs[0, continuum]
            assert worst < (0.015 if region == "15648" else 0.008)
            # In an umbra, SIR's H⁻ free-free opacity is well above Bell and Berrington's.
            is_infrared_umbra = region == "15648" and "umbra" in kind.split()
            assert scale == pytest.approx(1, abs=0.07 if is_infrared_umbra else 0.008)


def test_an_ions_line_is_as_opaque_as_its_atoms_are_many():
    """Ca II K, where nearly all calcium is in its lower level. π e² / m c is 0.02654 cm² Hz."""
    line = Line(
        wavelength=3933.66, terms=["2S1/2", "2P3/2"], ion="Ca II", excitation=0, log_gf=0.135
    )
    gas = gas_at(4500, 100)
    absorbers = gas.nuclei * 10 ** (6.34 - 12) * 2 / ELEMENTS["Ca"].partition(1, gas.temperature)
    expected = 0.02654 * 0.682 * absorbers * 3933.66**2 / 2.9979e18
    assert opacity.line_opacity(gas, line) == pytest.approx(expected, rel=0.01)
    assert opacity.mass_of(line) == pytest.approx(40.08, abs=0.01)


def test_damping_is_radiative_in_thin_gas():
    thin = opacity.damping_rate(gas_at(5000, 0.1), CATALOGUE["FeI-6302"])
    assert thin == pytest.approx(0.22 / 6302.5e-8**2, rel=0.015)


def per_hydrogen_atom(line, temperature):
    gas = gas_at(temperature, 1e5)._replace(helium=0, h2=0)
    rates = [opacity.damping_rate(gas._replace(hydrogen=n), line) for n in (0, 1e17)]
    return (rates[1] - rates[0]) / 1e17


def test_collisions_are_the_cross_section_averaged_over_speeds():
    speed = np.linspace(1, 1e7, 10001)
    reduced = 1.6605e-24 / (1 / 1.008 + 1 / 55.845)
    maxwell = speed**2 * np.exp(-reduced * speed**2 / (2 * 1.3806e-16 * 5000))
    half_width = np.average(speed * 850 * 2.8003e-17 * (speed / 1e6) ** -0.239, weights=maxwell)
    assert per_hydrogen_atom(CATALOGUE["FeI-6302"], 5000) == pytest.approx(2 * half_width, rel=1e-3)


@pytest.mark.parametrize("name", CATALOGUE)
def test_unsold_falls_short_of_the_catalogues_cross_sections_by_the_usual_factor(name):
    unsold = per_hydrogen_atom(changed(name, collisions=None), 5000)
    assert 1 < per_hydrogen_atom(CATALOGUE[name], 5000) / unsold < 3


def test_a_level_above_the_ionisation_limit_has_a_finite_width():
    assert 1e-8 < per_hydrogen_atom(changed("FeI-6302", excitation=7, collisions=None), 5000) < 1e-7


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ion": None, "log_gf": None}, "mine lacks ion, log_gf,"),
        ({"ion": "Eu II"}, "mine is of Eu"),
        ({"ion": "H I"}, "mine is of H,"),
        ({"excitation": 9}, "mine has an excitation of 9 eV"),
        ({"wavelength": 630.25}, "mine lies at 630.25 Å"),
        ({"wavelength": 122000, "excitation": None}, "lacks excitation.*\n.*mine lies at"),
    ],
)
def test_a_line_without_usable_data_is_refused_by_name(keys, message):
    with pytest.raises(InputError, match=message) as refusal:
        opacity.require_atomic_data(CATALOGUE | {"mine": changed("FeI-6302", **keys)})
    assert "FeI" not in str(refusal.value)
