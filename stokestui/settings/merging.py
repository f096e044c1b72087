"""The one deep merge, by which settings are laid over each other."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from stokestui.base.validation import Keys

Layer = Mapping[str, Any]

# What `calibrate = false` turns off.
CORRECTIONS = ("slope", "wavelength", "crosstalk", "cavity", "plus_q", "mirrored", "observer")
_TRUE_IS_DEFAULT = ("psf", "calibrate")
_STAGES = ("etalons", "tuned")  # of which a filter has at least one
_KEYED_BY_NAMES = ("select", "train", "test")  # which may hold dots
_IN_ANY_CASE = ("bounds", "fixed")


class _Exactly(NamedTuple):
    """A value that takes a key's place even if it is a table. None takes the key out."""

    value: Any


def merged(*layers: Layer) -> Keys:
    """Each layer over those before it: tables key by key, and any other value as a whole.

    None leaves what is below, and so does `true` for `psf` and `calibrate`.
    """
    settings: Keys = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, _Exactly):
                settings[key] = value.value
            elif isinstance(value, Mapping):
                settings[key] = _table_over(key, settings.get(key), value)
            elif value is not None and not (value is True and key in _TRUE_IS_DEFAULT):
                settings[key] = value
    return {key: value for key, value in settings.items() if value is not None}


def changed(settings: Layer, changes: Layer) -> Keys:
    """With just the named keys replaced. They may be dotted, and None takes one out."""
    by_depth: dict[int, Keys] = {}
    for dotted, value in changes.items():
        *tables, key = parts = key_parts(dotted)
        if tables and tables[0] in _IN_ANY_CASE:
            written = settings.get(tables[0], ())
            key = next((name for name in written if name.lower() == key.lower()), key)
        layer = by_depth.setdefault(len(parts), {})
        for table in tables:
            layer = layer.setdefault(table, {})
        layer[key] = _Exactly(value)
    # A table goes below its own dotted keys, in whichever order they were given.
    return merged(_exactly(settings), *(by_depth[depth] for depth in sorted(by_depth)))


def key_parts(dotted: str) -> list[str]:
    """The tables that lead to a key, and the key."""
    return dotted.split(".", 1 if dotted.partition(".")[0] in _KEYED_BY_NAMES else -1)


def _exactly(settings: Layer) -> Layer:
    return {key: _Exactly(value) for key, value in settings.items()}


def _table_over(key: str, under: Any, over: Layer) -> Any:
    if key == "calibrate" and under is False:
        under = dict.fromkeys(CORRECTIONS, False)
    if isinstance(under, Mapping) and not (key == "psf" and _is_another_filter(under, over)):
        table, otherwise = merged(_exactly(under), over), None
    else:
        table, otherwise = merged(over), under
    # Only an empty `simulate` says more than none.
    return table if table or key == "simulate" else otherwise


def _is_another_filter(under: Layer, over: Layer) -> bool:
    """Stages multiply, so those of two filters must not be mixed. One filter's may be edited."""
    stages = merged({key: over.get(key) for key in _STAGES})
    return bool(stages) and not any(
        key in under and isinstance(over[key], _Exactly) for key in stages
    )
