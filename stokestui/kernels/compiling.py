"""How functions are handed to numba."""

import hashlib
import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.runtime import rtsys
from numba.extending import overload, register_jitable

from stokestui.base.startup import LOGGER

F = TypeVar("F", bound=Callable[..., Any])
INLINED = {"forceinline": True, "error_model": "numpy"}
_PACKAGE = Path(__file__).parents[1]


def inline(function: F) -> F:
    """A function that kernels inline, and that stays plain Python for other callers."""
    return cast(F, register_jitable(**INLINED)(function))


def routine(function: F) -> F:
    """The same for a function that is too large to copy into each of its callers."""
    return cast(F, register_jitable(error_model="numpy")(function))


def overridable(default: F) -> F:
    """An inlined function that the class of its first argument, a named tuple, may define anew."""

    def call(owner: Any, *arguments: Any) -> Any:
        return getattr(type(owner), default.__name__, default)(owner, *arguments)

    def choose(owner: Any, *arguments: Any) -> Any:
        return getattr(owner.instance_class, default.__name__, default)

    overload(call, jit_options=INLINED, strict=False)(choose)
    return cast(F, call)


def renamed_for_cache(function: F, *inlined: type) -> F:
    """numba checks only a kernel's own file, so its cache is named after all that it may hold."""
    files = map(Path, (inspect.getfile(function), *map(inspect.getfile, inlined), __file__))
    digest = hashlib.sha256(b"".join(map(_sources, files))).hexdigest()[:8]
    function.__qualname__ += f"_{digest}"
    return function


@cache
def _sources(file: Path) -> bytes:
    """The text of a file's whole package, if that is one of ours."""
    ours = file.is_relative_to(_PACKAGE)
    files = (_PACKAGE / file.relative_to(_PACKAGE).parts[0]).rglob("*.py") if ours else [file]
    return b"".join(map(Path.read_bytes, sorted(files)))


def kernel(function: F, *inlined: type, allocates: bool = True) -> F:
    """A compiled entry point that releases the GIL, so that a thread pool can run it.

    `inlined` names classes of other packages whose methods it calls. One that never `allocates` an
    array counts no references to its views, which in a loop are calls that spill every register.
    """
    named = renamed_for_cache(function, *inlined)
    compiled = njit(nogil=True, error_model="numpy", _nrt=allocates)(named)
    return cast(F, cached(compiled, _load_alone))


def _load_alone(disk: Any, signature: Any, context: Any) -> Any:
    """numba's own way first imports all that it could compile, which takes 0.25 s."""
    rtsys.initialize(context)
    return disk._load_overload(signature, context)


def cached(compiled: Any, load: Callable[..., Any] | None = None) -> Any:
    """Keep its machine code on disk. Where that fails, it compiles in each process."""
    with suppress(RuntimeError, AttributeError):  # no writable folder, or numba's CUDA simulator
        compiled.enable_caching()
        disk = compiled._cache
        stored = _optional(partial(load, disk) if load else disk.load_overload)
        disk.load_overload = lambda *arguments: stored(*arguments) or _announce()
        disk.save_overload = _optional(disk.save_overload)
    return compiled


@cache
def _announce() -> None:
    logging.getLogger(LOGGER).warning("Compiling for this machine, once. It can take a minute.")


def _optional(action: Callable[..., Any]) -> Callable[..., Any]:
    def attempt(*arguments: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):  # a full disk, or a damaged file
            return action(*arguments)
        return None

    return attempt
