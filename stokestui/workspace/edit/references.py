"""The keys that name an item, an instrument or a line, and their values under a new name."""

from stokestui.base.validation import Keys, Model
from stokestui.workspace.schema import Config
from stokestui.workspace.sections import Item


def with_name(entry: Model, settings: Keys, section: str, old: str, new: str) -> Keys:
    """An entry's settings, once the `old` one of that section is called `new`."""
    for key, name in _references(entry, section, old):
        settings = _replaced(settings, key, name, step_named(name, old, new))
    return settings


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


def _references(entry: Model, section: str, name: str) -> list[tuple[str, str]]:
    """Each key that may hold the name or that of one of its scans, and what it would hold."""
    if section == "lines":
        return [("lines", name)]
    if not isinstance(entry, Item):
        return []
    if section == "instruments":
        return [("instrument", name), ("simulate.instrument", name)]
    return [(need.key, need.name) for need in entry.needs() if need.name.partition("/")[0] == name]


def _replaced(settings: Keys, key: str, old: str, new: str) -> Keys:
    table, _, inner = key.partition(".")
    if isinstance(value := settings.get(key), list):
        return settings | {key: [new if each == old else each for each in value]}
    if value == old:  # before a dot is followed, since the name of a study's set may have one
        return settings | {key: new}
    if inner and isinstance(settings.get(table), dict):
        return settings | {table: _replaced(settings[table], inner, old, new)}
    return settings
