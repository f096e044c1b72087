"""What the gas absorbs, in the continuum and in lines. Wavelengths are in Å, the rest in cgs."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte.elements import ELEMENTS, KELVIN_PER_EV, Element
from stokestui.atmospheres.lte.gas import ATOMIC_MASS, BOLTZMANN, HELIUM, HYDROGEN, Gas, theta_of
from stokestui.base.errors import InputError
from stokestui.settings.lines import Line
from stokestui.settings.notation import Ion

SHORTEST, LONGEST = 3800, 25000  # Å: the range of the fits below
NEEDED_KEYS = ("ion", "excitation", "log_gf")
# The lines of hydrogen and helium are broadened in other ways, and do not form in LTE.
ABSORBERS = [symbol for symbol in ELEMENTS if symbol not in ("H", "He")]

EV_ANGSTROM = 12398.42  # a photon's energy times its wavelength
RYDBERG = HYDROGEN.ionisation[0]  # eV
ELECTRON_RADIUS = 2.81794033e-13  # cm
BOHR_RADIUS = 5.29177211e-9  # cm
THOMSON = 8 * math.pi / 3 * ELECTRON_RADIUS**2  # cm²

# H⁻, as fitted by John (1988) to Wishart (1979) and to Bell and Berrington (1987).
H_MINUS_EDGE = 1.6419  # µm
H_MINUS_BOUND = (152.534, 49.534, -118.858, 92.536, -34.194, 4.982)
H_MINUS_FREE = np.array(  # rows: λ², 1, λ⁻¹ … λ⁻⁴ in µm; columns: θ^1.5, θ² … θ^3.5
    [
        [2483.346, -3449.889, 2200.040, -696.271, 88.283],
        [285.827, -1158.382, 2427.719, -1841.400, 444.517],
        [-2054.291, 8746.523, -13651.105, 8624.970, -1863.865],
        [2827.776, -11485.632, 16755.524, -10051.530, 2095.288],
        [-1341.537, 5303.609, -7510.494, 4400.067, -901.788],
        [208.952, -812.939, 1132.738, -655.020, 132.985],
    ]
)

# Our fits to published tables, which include stimulated emission. Rows are powers of ln λ in µm.
# ln of 1e-26 cm⁴/dyn, by powers of ln θ: He⁻ to 2% of John (1994), H₂⁻ to 5% of Bell (1980).
HE_MINUS = ((-1.7451, 0.5092, 0.0306), (1.9255, -0.1099, -0.0673), (0.0638, 0.0746, 0))
H2_MINUS = ((-0.7008, 0.5919, 0.0182), (1.8482, -0.2073, -0.0671), (0.0402, 0.0552, -0.0235))
# ln of 1e-39 θ cm⁵, by powers of θ: H₂⁺, bound and free, to 4% of Bates (1952).
H2_PLUS = (
    (0.2361, 0.2185, 0.2126),
    (0.1401, -0.3998, -0.2540),
    (-0.3819, 0.5718, 0.0101),
    (0.1313, -0.2928, 0.0664),
)

LAST_LEVEL = 12  # of hydrogen that is summed; those above it are integrated

# Polarisabilities over that of the hydrogen atom.
HELIUM_POLARISABILITY, H2_POLARISABILITY = 0.307, 1.21
LEAST_BINDING = 0.5  # eV. Unsöld's radius of a level grows without limit toward ionisation.


def continuum_opacity(gas: Gas, wavelength: float) -> np.ndarray:
    """Absorption and scattering, in cm⁻¹."""
    return (
        h_minus_bound_free(gas, wavelength)
        + h_minus_free_free(gas, wavelength)
        + neutral_hydrogen(gas, wavelength)
        + minor_absorbers(gas, wavelength)
        + scattering(gas, wavelength)
    )


def h_minus_bound_free(gas: Gas, wavelength: float) -> np.ndarray:
    microns = wavelength / 1e4
    root = math.sqrt(max(1 / microns - 1 / H_MINUS_EDGE, 0))
    cross_section = 1e-18 * (microns * root) ** 3 * np.polyval(H_MINUS_BOUND[::-1], root)
    return cross_section * gas.h_minus * _unstimulated(gas, wavelength)


def h_minus_free_free(gas: Gas, wavelength: float) -> np.ndarray:
    by_power = (wavelength / 1e4) ** np.array([2.0, 0, -1, -2, -3, -4]) @ H_MINUS_FREE
    root = np.sqrt(theta_of(gas.temperature))
    return 1e-29 * root**3 * np.polyval(by_power[::-1], root) * gas.electron_pressure * gas.hydrogen


def neutral_hydrogen(gas: Gas, wavelength: float) -> np.ndarray:
    """Bound-free and free-free, by Kramers's law with the Gaunt factors in Gray (2005), ch. 8."""
    photon = EV_ANGSTROM / wavelength / RYDBERG  # both in rydbergs
    thermal = gas.temperature / KELVIN_PER_EV / RYDBERG
    correction = 0.3456 * photon ** (1 / 3)

    def population(level: float) -> np.ndarray:
        return np.exp((1 / level**2 - 1) / thermal)

    levels = range(math.ceil(photon**-0.5), LAST_LEVEL + 1)
    bound = sum(
        (1 - correction * (1 / (photon * n**2) - 0.5)) * population(n) / n**3 for n in levels
    )
    free_gaunt = 1 + correction * (thermal / photon + 0.5)
    rest = thermal / 2 * (population(LAST_LEVEL + 0.5) + (free_gaunt - 1) * population(math.inf))
    kramers = 1.0449e-26 * wavelength**3
    return kramers * (bound + rest) * gas.hydrogen * _unstimulated(gas, wavelength)


def minor_absorbers(gas: Gas, wavelength: float) -> np.ndarray:
    """He⁻ and H₂⁻, which count in the infrared of umbrae, and H₂⁺, which counts in the blue."""
    theta = theta_of(gas.temperature)

    def fitted(rows: tuple[tuple[float, ...], ...], variable: np.ndarray) -> np.ndarray:
        by_power = math.log(wavelength / 1e4) ** np.arange(len(rows)) @ np.array(rows)
        return np.exp(np.polyval(by_power[::-1], variable))

    free = fitted(HE_MINUS, np.log(theta)) * gas.helium + fitted(H2_MINUS, np.log(theta)) * gas.h2
    h2_plus = 1e-39 * theta * fitted(H2_PLUS, theta) * gas.hydrogen * gas.protons
    return 1e-26 * free * gas.electron_pressure + h2_plus


def scattering(gas: Gas, wavelength: float) -> np.ndarray:
    """Thomson's, and Rayleigh's by H and H₂ (Dalgarno and Williams 1962)."""
    by_atom = 5.799e-13 / wavelength**4 + 1.422e-6 / wavelength**6 + 2.784 / wavelength**8
    by_molecule = 8.14e-13 / wavelength**4 + 1.28e-6 / wavelength**6 + 1.61 / wavelength**8
    return THOMSON * gas.electrons + by_atom * gas.hydrogen + by_molecule * gas.h2


def _unstimulated(gas: Gas, wavelength: float) -> np.ndarray:
    """The share of absorption that stimulated emission does not undo."""
    return -np.expm1(-EV_ANGSTROM / wavelength * KELVIN_PER_EV / gas.temperature)


def line_opacity(gas: Gas, line: Line) -> np.ndarray:
    """The opacity integrated over the line's profile, in cm⁻¹ Å."""
    element, stage, excitation, log_gf = _absorber(line)
    boltzmann = np.exp(-excitation * KELVIN_PER_EV / gas.temperature)
    per_state = gas.ions(element, stage) * boltzmann / element.partition(stage, gas.temperature)
    classical = math.pi * ELECTRON_RADIUS * line.wavelength**2 * 1e-8  # cm² Å
    return classical * 10**log_gf * per_state * _unstimulated(gas, line.wavelength)


def damping_rate(gas: Gas, line: Line) -> np.ndarray:
    """Γ in s⁻¹, the Lorentzian's full width in angular frequency: a = Γ λ² / (4π c Δλ_D).

    It is the classical radiative rate, plus collisions with H, He and H₂. The last two scale from
    hydrogen as van der Waals forces do.
    """
    mass = mass_of(line)
    sigma, alpha = cross_section_of(line)
    averaged = (4 / math.pi) ** (alpha / 2) * math.gamma(2 - alpha / 2)  # over Maxwell's speeds

    def collisions(other: float, polarisability: float) -> np.ndarray:
        inverse_mass = (1 / mass + 1 / other) / ATOMIC_MASS
        speed = np.sqrt(8 / math.pi * BOLTZMANN * gas.temperature * inverse_mass)
        return 2 * averaged * speed * sigma * (speed / 1e6) ** -alpha * polarisability**0.4

    return (
        2.2233e15 / line.wavelength**2
        + gas.hydrogen * collisions(HYDROGEN.mass, 1)
        + gas.helium * collisions(HELIUM.mass, HELIUM_POLARISABILITY)
        + gas.h2 * collisions(2 * HYDROGEN.mass, H2_POLARISABILITY)
    )


def cross_section_of(line: Line) -> tuple[float, float]:
    """With hydrogen: σ (cm²) at 10 km/s, and the power of speed by which it falls."""
    if line.collisions:
        return line.collisions.sigma * BOHR_RADIUS**2, line.collisions.alpha
    # Unsöld (1955): Γ = 17 C₆^0.4 v^0.6 n, with the mean square radii of hydrogen-like levels.
    element, stage, excitation, _ = _absorber(line)
    photon = EV_ANGSTROM / line.wavelength
    upper = max(element.ionisation[stage] - excitation - photon, LEAST_BINDING)
    c6 = 0.3e-30 * (stage + 1) ** 2 * (upper**-2 - (upper + photon) ** -2)
    return 17 / 2 * (c6 / 1e6) ** 0.4, 0.4


def mass_of(line: Line) -> float:
    """The mass of the absorbing atom, in u."""
    return _absorber(line).element.mass


def require_atomic_data(lines: Mapping[str, Line]) -> None:
    """Refuse the lines whose opacity cannot be computed, each with all its faults."""
    faults = [f"the line {name} {fault}" for name, line in lines.items() for fault in _faults(line)]
    if faults:
        raise InputError("\n".join(faults))


def _faults(line: Line) -> list[str]:
    faults = []
    if missing := [key for key in NEEDED_KEYS if getattr(line, key) is None]:
        faults.append(f"lacks {', '.join(missing)}, which an LTE atmosphere needs")
    if line.ion:
        symbol, stage = Ion.parse(line.ion)
        if symbol not in ABSORBERS:
            faults.append(f"is of {symbol}, but an LTE atmosphere has only {', '.join(ABSORBERS)}")
        elif (line.excitation or 0) >= (limit := ELEMENTS[symbol].ionisation[stage]):
            faults.append(
                f"has an excitation of {line.excitation:g} eV, but {limit:g} eV ionise {line.ion}"
            )
    if not SHORTEST <= line.wavelength <= LONGEST:
        faults.append(
            f"lies at {line.wavelength:g} Å, but the opacities of an LTE atmosphere hold from"
            f" {SHORTEST} to {LONGEST} Å"
        )
    return faults


class _Absorber(NamedTuple):
    element: Element
    stage: int
    excitation: float
    log_gf: float


def _absorber(line: Line) -> _Absorber:
    require_atomic_data({str(line.wavelength): line})
    assert line.ion and line.excitation is not None and line.log_gf is not None  # noqa: PT018
    symbol, stage = Ion.parse(line.ion)
    return _Absorber(ELEMENTS[symbol], stage, line.excitation, line.log_gf)
