"""Settings as people type them in a form or after a command: TOML, with less punctuation."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli

from stokestui.base.validation import Keys
from stokestui.settings.instruments import is_file_name
from stokestui.settings.lines import line_in_file
from stokestui.settings.merging import key_parts
from stokestui.workspace.sections import KINDS

_LISTS = {key for kind in KINDS for key in kind.typed.lists}
_NAMES = {"path", "like", *_LISTS, *(key for kind in KINDS for key in kind.typed.text)}
_FILES = {"path", *(key for kind in KINDS for key in kind.typed.files)}
_NAMED_SETS = re.compile(r"""\{?\s*[\w"-]+\s*=\s*["'\[]""")  # what a study trains on


def parse_typed(typed: Mapping[str, str]) -> Keys:
    """The value of each key, which may be dotted. An empty one is the default (None)."""
    return {key: _value(key, text) for key, text in typed.items()}


def rebased(key: str, value: Any, old: Path, new: Path) -> Any:
    """A key's value, with the files that it names from one folder named from another."""
    if isinstance(value, dict):
        return {name: rebased(f"{key}.{name}", inner, old, new) for name, inner in value.items()}
    if isinstance(value, list):
        return [rebased(key, inner, old, new) for inner in value]
    kind = _kind(key)
    is_file = kind in _FILES or (kind == "instrument" and is_file_name(value))
    if kind == "lines" and (found := line_in_file(str(value))):
        is_file = os.path.isfile(old / found[0])
    if is_file and isinstance(value, str) and value and not value.startswith(("/", "~")):
        return os.path.relpath(old.resolve() / value, new.resolve())
    return value


def _kind(dotted: str) -> str:
    """The key that says what a value is. The names of columns and of sets say nothing."""
    parts = key_parts(dotted)
    by_table = (
        {"select": "", "train": "lines", "test": "lines", "fixed": "fixed"} if parts[1:] else {}
    )
    return by_table.get(parts[0], parts[-1])


def _value(dotted: str, typed: str) -> Any:
    key, text = _kind(dotted), typed.strip()
    if not text:
        return None
    if key in _NAMES and not (key == "train" and _NAMED_SETS.match(text)):
        if re.match(r"""\[?\s*["']""", text) and (value := _parsed(text)) is not None:
            return value
        return [part.strip() for part in text.split(",")] if key in _LISTS else text
    for form in "{}", "[{}]", "{{{}}}":
        if (value := _parsed(form.format(text))) is not None:
            return value
    return text


def _parsed(text: str) -> Any:
    """The value that TOML reads from the text, or None."""
    with suppress(ValueError, RecursionError):  # also Python's limits on digits and nesting
        return tomli.loads(f"value = {text}")["value"]
    return None


def as_typed(value: Any, key: str = "") -> str:
    """Text that `parse_typed` reads back as this value of this key."""
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        return _toml(value)
    text = ", ".join(names)
    found = _value(key, text)
    return text if not key or names in (found, [found]) else _toml(value)


def _toml(value: Any) -> str:
    """The value as TOML on one line, with the spaces inside braces that people write."""
    import tomlkit  # slow to import, and most commands show no settings

    if isinstance(value, dict):
        pairs = [
            f"{tomlkit.key(k).as_string()} = {_toml(v)}" for k, v in value.items() if v is not None
        ]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return tomlkit.item(value).as_string()
