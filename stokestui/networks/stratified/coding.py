"""What the stratified network sees of a pixel, and what its answer says."""

import numpy as np

from stokestui.data.maps import folded
from stokestui.data.observation import Observation
from stokestui.data.quantities import SHARE, Images, fitted_names
from stokestui.data.strata import LEAST, as_maps, planes_of
from stokestui.networks.features import Encoder, Orientation, snapped
from stokestui.networks.stratified_cnn import PLANES
from stokestui.settings.depths import DEPTHS, STRATIFIED


def noise_pair(observation: Observation) -> np.ndarray:
    """(2, 1): that of I, and that of Q, U and V."""
    return np.array([[observation.noise[0]], [observation.noise[1:].mean()]], np.float32)


def features_of(
    encoder: Encoder, stokes: np.ndarray, unit: float, mu: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, Orientation]:
    """(pixel, wavelength + 1, 4), of spectra in this `unit` of the continuum at disc centre.

    `noise` is that of I and that of the other three, as (2, pixel).
    """
    spectra, orientation = encoder.encode(stokes)
    continuum = orientation.continuum
    context = np.array([np.log(unit * continuum), mu, *np.log(noise / continuum)], np.float32)
    return np.concatenate([spectra, context.T[:, None]], axis=1), orientation


def _azimuth(orientation: Orientation) -> np.ndarray:
    return np.arctan2(orientation.sin, orientation.cos) / 2


def targets_of(maps: Images, orientation: Orientation) -> np.ndarray:
    """(pixel, target), in each pixel's standard frame."""
    b, inclination, azimuth, vlos, temperature, vmic = (planes_of(maps, n) for n in STRATIFIED)
    gamma = np.pi / 2 + orientation.polarity * (np.radians(inclination) - np.pi / 2)
    turn = np.radians(folded(azimuth - np.degrees(_azimuth(orientation)) + 90) - 90)
    gas = np.log(temperature), np.log(np.maximum(vmic, 100 * LEAST))
    rest = maps["VMAC"], maps.get(fitted_names(maps)[-1], np.ones_like(maps["VMAC"]))
    return np.vstack([b, gamma, orientation.polarity * turn, vlos, *gas, *rest], dtype=np.float32).T


def maps_of(targets: np.ndarray, orientation: Orientation, with_share: bool) -> Images:
    """The reverse of `targets_of`, from (target, pixel)."""
    b, gamma, turn, vlos, ln_t, ln_vmic = targets[:PLANES].reshape(len(STRATIFIED), len(DEPTHS), -1)
    inclination = 90 + orientation.polarity * (np.degrees(gamma) - 90)
    azimuth = folded(np.degrees(_azimuth(orientation) + orientation.polarity * turn))
    vmac, filling = targets[PLANES : PLANES + 2]
    maps = {"VMAC": vmac} | (
        {SHARE: snapped(filling)} if with_share else {"FILLING_FACTOR": filling}
    )
    values = b, inclination, azimuth, vlos, np.exp(ln_t), np.exp(ln_vmic)
    for name, planes in zip(STRATIFIED, values, strict=True):
        maps |= as_maps(name, planes)
    return maps
