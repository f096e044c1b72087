"""Whether a fit runs on the CPU or on a GPU."""

import math

from stokestui.base.parallel import usable_cores
from stokestui.data.observation import Observation
from stokestui.kernels import devices
from stokestui.settings.atmospheres import LTE
from stokestui.settings.fits import InvertSettings

# Of one fast core, for each pixel and each wavelength at which its physics is worked out.
SLAB_SECONDS, LTE_SECONDS = 4e-8, 5e-6
FILLING_STARTS = 3  # times as long, at least, if a filling factor is fitted
PAIR_STARTS = 5  # likewise, with two components


def device_for(observation: Observation, settings: InvertSettings, choice: str) -> devices.Device:
    """It follows from the machine's cores and not from `threads`, which must not change maps."""
    values = math.prod(observation.shape) * len(observation.response.wavelength)
    seconds = values * (LTE_SECONDS if settings.atmosphere == LTE else SLAB_SECONDS)
    if settings.filling_factor is True or settings.stray_light is True:
        seconds *= FILLING_STARTS
    if settings.components == 2:
        seconds *= PAIR_STARTS
    if settings.quick:  # most of that is not the solver
        seconds = 0
    return devices.for_fits(devices.narrowed(choice, seconds / usable_cores()))
