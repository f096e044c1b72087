"""The error that stands for a user's mistake, and the warning of a stale output."""

import errno
import functools
import inspect
import os
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from textwrap import shorten
from typing import ParamSpec, TypeVar

from stokestui.base.memory import room, room_under_ulimit, size_text

LARGEST_LIBRARY, NEARLY_NONE = 1e9, 150e6  # bytes of address space
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class InputError(ValueError):
    """A bad setting or input file. The message names the cause and needs no traceback."""


class ScansFailed(InputError):
    """Some scans of a series failed. The others were made, and later steps can use them."""


class StaleWarning(UserWarning):
    """An output was handed over that a run would now make differently. The message says why."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    return (
        f"choose from {', '.join(by_folded.values())}" if by_folded else "there is none to choose"
    )


def checked_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a public function: an unknown or missing keyword is a user's mistake, and is named."""
    known = inspect.signature(function).parameters
    takes_any = any(own.kind is own.VAR_KEYWORD for own in known.values())
    needed = [
        key
        for key, own in known.items()
        if own.kind is own.KEYWORD_ONLY and own.default is own.empty
    ]

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for key in () if takes_any else keywords.keys() - known.keys():
            raise InputError(f"unknown key {key!r}; {suggestion(key, known)}")
        if missing := [key for key in needed if key not in keywords]:
            raise InputError(f"give {' and '.join(missing)} too")
        return function(*arguments, **keywords)

    return call


def require_room(size: float, work: str, remedy: str) -> None:
    """Refuse work that would take so many more bytes than the process has, if they are not free."""
    free = room()
    if (size := size * free.overhead) > free.size:
        raise InputError(
            f"{work} needs about {size_text(size)} of memory, and {size_text(free.size)} is free"
            f" {free.where}; {remedy}"
        )


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno == errno.ENOMEM
    # torch has no class for it on the CPU, and passes on the system's words.
    if isinstance(error, RuntimeError) and os.strerror(errno.ENOMEM) in str(error):
        return True
    if isinstance(error, MemoryError | InputError | ModuleNotFoundError):
        return isinstance(error, MemoryError)
    # Under a ulimit, a library fails to load, a thread to start, or compiled code in its own way.
    is_loading = isinstance(error, ImportError | OSError)
    return room_under_ulimit().size < (LARGEST_LIBRARY if is_loading else NEARLY_NONE)


def is_expected(error: Exception) -> bool:
    """Whether it is no fault of the program's, so that its description needs no traceback."""
    return isinstance(error, InputError | OSError) or is_out_of_memory(error)


def describe(error: Exception) -> str:
    if is_out_of_memory(error):
        cause = shorten(str(error).strip().rpartition("\n")[2], 120) or type(error).__name__
        return f"out of memory {room().where} ({cause}); allow more, or use fewer pixels or threads"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
