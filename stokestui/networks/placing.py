"""Whether a network runs on the CPU or on a GPU."""

from stokestui.base.parallel import usable_cores
from stokestui.kernels import devices
from stokestui.settings import Kind

# Of one fast core, for the answer to one pixel. Learning from it takes three times as long.
SECONDS = {"cnn": 2.5e-6, "mlp": 2e-5, "svr": 1e-5, "paper-cnn": 2e-4}
LEARNING = 3


def inference_device(kind: Kind, pixels: int, choice: str) -> devices.Device:
    return devices.for_networks(devices.narrowed(choice, pixels * SECONDS[kind] / usable_cores()))


def training_device(kind: Kind, shown: int, threads: int, choice: str) -> devices.Device:
    """For so many examples `shown` in all, where the CPU would use so many threads."""
    seconds = LEARNING * shown * SECONDS[kind] / threads
    return devices.for_networks(devices.narrowed(choice, seconds))
