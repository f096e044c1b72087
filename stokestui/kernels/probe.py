"""Whether there is a GPU that kernels can be compiled for."""

import warnings
from typing import Any

import numpy as np
from numba import cuda


def probe() -> str | None:
    """The GPU's name, or None if there is none. Raises if nothing can be compiled for it."""
    if not cuda.is_available():
        return None
    allow_small_launches()
    _touch[1, 1](cuda.to_device(np.zeros(1, np.float32)))
    cuda.synchronize()
    name = getattr(cuda.current_context().device, "name", "the CUDA simulator")
    return name.decode() if isinstance(name, bytes) else str(name)


def allow_small_launches() -> None:
    """Those are the probe, and the second tries of a few pixels."""
    # numba may put a terminal's colour code before the text.
    warnings.filterwarnings("ignore", ".*Grid size .* will likely result in GPU under-utilization")


@cuda.jit
def _touch(values: Any) -> None:
    values[0] = 1
