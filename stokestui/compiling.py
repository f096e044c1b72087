"""How functions are handed to numba."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])


def inline(function: F) -> F:
    """A function that kernels inline, and that stays plain Python for other callers."""
    return cast(F, register_jitable(forceinline=True, error_model="numpy")(function))


def routine(function: F) -> F:
    """The same for a function that is too large to copy into each of its callers."""
    return cast(F, register_jitable(error_model="numpy")(function))


def renamed_for_cache(function: F) -> F:
    """numba checks only a kernel's own file, so its cache is named after its whole package."""
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).parent)}"
    return function


@cache
def _digest(package: Path) -> str:
    sources = *sorted(package.glob("*.py")), Path(__file__).with_name("lanes.py")
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]


def kernel(function: F) -> F:
    """A compiled entry point that releases the GIL, so that a thread pool can run it."""
    compiled = njit(nogil=True, error_model="numpy")(renamed_for_cache(function))
    with suppress(RuntimeError):  # with no writable folder, it compiles in each process
        compiled.enable_caching()
    return cast(F, compiled)
