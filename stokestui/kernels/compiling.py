"""How functions are handed to numba."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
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
    return cast(F, cached(njit(nogil=True, error_model="numpy")(renamed_for_cache(function))))


def cached(compiled: Any) -> Any:
    """Keep its machine code on disk. Where that fails, it compiles in each process."""
    with suppress(RuntimeError, AttributeError):  # no writable folder, or numba's CUDA simulator
        compiled.enable_caching()
        for action in "load_overload", "save_overload":
            setattr(compiled._cache, action, _optional(getattr(compiled._cache, action)))
    return compiled


def _optional(action: Callable[..., Any]) -> Callable[..., Any]:
    def attempt(*arguments: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):  # a full disk, or a damaged file
            return action(*arguments)
        return None

    return attempt
