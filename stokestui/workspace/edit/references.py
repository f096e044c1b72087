"""The keys that name an item, an instrument or a line, and their values under a new name."""

from typing import Any

from stokestui.base.validation import Keys, Model
from stokestui.workspace.schema import Config
from stokestui.workspace.sections import Item


def referring(entry: Model, section: str, name: str) -> set[str]:
    """The keys of an entry that may name this one of that section. A dot leads into a table."""
    if section == "lines":
        return {"lines"}
    if not isinstance(entry, Item):
        return set()
    if section == "instruments":
        return {"instrument", "simulate.instrument"} if entry.instrument_name() == name else set()
    return {need.key for need in entry.needs() if need.name.partition("/")[0] == name}


def with_name(settings: Keys, keys: set[str], old: str, new: str) -> Keys:
    """The settings, with the new name in place of the old under those keys."""
    result = dict(settings)
    for key in keys:
        table, _, inner = key.partition(".")
        if key in result:  # the name of a study's set may have dots of its own
            result[key] = _in(result[key], old, new)
        elif table in result:
            result[table] = with_name(result[table], {inner}, old, new)
    return result


def step_named(step: str, old: str, new: str) -> str:
    """The name of an item, or of one of its scans, once `old` is called `new`."""
    whole, slash, scan = step.partition("/")
    return new + slash + scan if whole == old else step


def dependents(config: Config, name: str) -> list[str]:
    """The item and all that are made from it, each after what it needs."""
    found = [name]
    for other in config.order:
        if any(need.name in found for need in config.items[other].needs()):
            found.append(other)
    return found


def _in(value: Any, old: str, new: str) -> Any:
    if isinstance(value, list):
        return [_in(each, old, new) for each in value]
    return step_named(value, old, new)
