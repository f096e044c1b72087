"""Public names that are imported when they are first used, so that commands start at once."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(
    homes: dict[str, str],
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """A package's __all__, __getattr__ and __dir__. A name that is its own home is a subpackage."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"stokestui has no attribute {name!r} here")
        module = import_module(f"stokestui.{homes[name]}")
        return module if homes[name] == name else getattr(module, name)

    return list(homes), find, lambda: list(homes)
