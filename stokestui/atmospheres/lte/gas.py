"""The equation of state: an ideal solar gas in ionisation and dissociation equilibrium.

Hydrogen is H, H⁺, H⁻, H₂ and H₂⁺. Every other element is an atom and its first two ions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stokestui.atmospheres.lte.elements import ELEMENTS, KELVIN_PER_EV, Element

BOLTZMANN = 1.380649e-16  # erg/K
ATOMIC_MASS = 1.66053907e-24  # g
ELECTRON_STATES = 4.829366e15  # 2 (2π m k / h²)^1.5, in cm⁻³ K^-1.5
H_MINUS_BINDING = 0.7542  # eV

# log10 of the dissociation constant in dyn/cm², as coefficients of 1, θ, log10 θ and its square.
# Fitted to Barklem and Collet (2016), within 0.6% from 2,000 to 10,000 K.
H2 = (12.2639, -4.6299, -0.3617, -0.1909)
H2_PLUS = (11.2425, -2.8457, -0.1127, 0.1703)

HYDROGEN, HELIUM = ELEMENTS["H"], ELEMENTS["He"]
OTHERS = [element for element in ELEMENTS.values() if element is not HYDROGEN]
DONORS = [element for element in OTHERS if element.abundance > 4.5]  # the rest give under 0.2%
OTHERS_PER_HYDROGEN = sum(element.per_hydrogen for element in OTHERS)
MASS_PER_HYDROGEN = ATOMIC_MASS * sum(e.mass * e.per_hydrogen for e in ELEMENTS.values())

MAX_STEPS, TOLERANCE = 30, 1e-11


class Gas(NamedTuple):
    """Arrays that broadcast together. Those of particles are number densities, in cm⁻³."""

    temperature: np.ndarray  # K
    density: np.ndarray  # g/cm³
    electrons: np.ndarray
    nuclei: np.ndarray  # of hydrogen, in any form
    hydrogen: np.ndarray  # free neutral atoms
    protons: np.ndarray
    h_minus: np.ndarray
    h2: np.ndarray
    helium: np.ndarray  # neutral

    @property
    def electron_pressure(self) -> np.ndarray:
        return self.electrons * BOLTZMANN * self.temperature

    def ions(self, element: Element, stage: int) -> np.ndarray:
        """The number density of one stage of an element other than hydrogen."""
        shares = _shares(_saha(element, self.temperature), self.electrons)
        return self.nuclei * element.per_hydrogen * shares[stage]


def theta_of(temperature: np.ndarray) -> np.ndarray:
    """θ, in which published fits and tables are given."""
    return 5040 / temperature


def gas_at(temperature: ArrayLike, pressure: ArrayLike) -> Gas:
    """The gas at temperatures (K) and gas pressures (dyn/cm²) that broadcast together."""
    temperature = np.asarray(temperature, float)
    particles = np.asarray(pressure, float) / (BOLTZMANN * temperature)
    mixture = _Mixture(temperature, particles)
    # The excess falls with a slope of about −1 to −2 everywhere, so secants need no bracket.
    log_ratio = np.full(particles.shape, np.log(1e-4))
    gas, excess = mixture.with_electrons(log_ratio)
    step = excess / 2
    for _ in range(MAX_STEPS):
        log_ratio, before = log_ratio + step, excess
        gas, excess = mixture.with_electrons(log_ratio)
        if not np.any(abs(excess) > TOLERANCE):
            break
        slope = (before - excess) / np.where(step == 0, 1, step)
        step = excess / np.clip(slope, 0.9, 2.5)
    return gas


class _Mixture:
    """The equilibrium constants at given temperatures, and the particles (cm⁻³) to share out."""

    def __init__(self, temperature: np.ndarray, particles: np.ndarray) -> None:
        self.temperature, self.particles = temperature, particles
        (self.ionisation,) = _saha(HYDROGEN, temperature)
        self.detachment = HYDROGEN.partition(0, temperature) * _freed(H_MINUS_BINDING, temperature)
        self.h2, self.h2_plus = (_dissociation(fit, temperature) for fit in (H2, H2_PLUS))
        self.helium = _saha(HELIUM, temperature)
        self.donors = [(donor.per_hydrogen, _saha(donor, temperature)) for donor in DONORS]

    def with_electrons(self, log_ratio: np.ndarray) -> tuple[Gas, np.ndarray]:
        """The gas with this ln(electrons / other particles), and its ln(positive / negative)."""
        ratio = np.exp(log_ratio)
        heavy = self.particles / (1 + ratio)
        electrons = heavy * ratio
        # With n neutral atoms of hydrogen, there are n·single lone nuclei and n²·paired molecules.
        plus, minus = self.ionisation / electrons, electrons / self.detachment
        single, paired = 1 + plus + minus, 1 / self.h2 + plus / self.h2_plus
        linear = single * (1 + OTHERS_PER_HYDROGEN)
        square = paired * (1 + 2 * OTHERS_PER_HYDROGEN)
        hydrogen = 2 * heavy / (linear + np.sqrt(linear**2 + 4 * square * heavy))
        nuclei = hydrogen * (single + 2 * paired * hydrogen)
        gas = Gas(
            temperature=self.temperature,
            density=nuclei * MASS_PER_HYDROGEN,
            electrons=electrons,
            nuclei=nuclei,
            hydrogen=hydrogen,
            protons=hydrogen * plus,
            h_minus=hydrogen * minus,
            h2=hydrogen**2 / self.h2,
            helium=nuclei * HELIUM.per_hydrogen * _shares(self.helium, electrons)[0],
        )
        donated = sum(amount * _mean_charge(saha, electrons) for amount, saha in self.donors)
        positive = gas.protons * (1 + hydrogen / self.h2_plus) + nuclei * donated
        return gas, np.log(positive / (electrons + gas.h_minus))


def _freed(energy: float, temperature: np.ndarray) -> np.ndarray:
    """The states (cm⁻³) open to an electron that is bound by this energy (eV)."""
    return ELECTRON_STATES * temperature**1.5 * np.exp(-energy * KELVIN_PER_EV / temperature)


def _saha(element: Element, temperature: np.ndarray) -> list[np.ndarray]:
    """For each ionisation, n(electrons) n(next stage) / n(stage), in cm⁻³."""
    partition = [element.partition(stage, temperature) for stage in range(len(element.levels))]
    return [
        partition[stage + 1] / partition[stage] * _freed(energy, temperature)
        for stage, energy in enumerate(element.ionisation)
    ]


def _shares(saha: list[np.ndarray], electrons: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fractions of an element that are neutral, and ionised once and twice."""
    once = saha[0] / electrons
    twice = once * saha[1] / electrons
    neutral = 1 / (1 + once + twice)
    return neutral, once * neutral, twice * neutral


def _mean_charge(saha: list[np.ndarray], electrons: np.ndarray) -> np.ndarray:
    _, once, twice = _shares(saha, electrons)
    return once + 2 * twice


def _dissociation(fit: tuple[float, ...], temperature: np.ndarray) -> np.ndarray:
    """n(A) n(B) / n(AB), in cm⁻³."""
    theta = theta_of(temperature)
    log_theta = np.log10(theta)
    pressure = 10 ** (fit[0] + fit[1] * theta + fit[2] * log_theta + fit[3] * log_theta**2)
    return pressure / (BOLTZMANN * temperature)
