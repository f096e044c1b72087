"""Settings as people type them in a form or after a command: TOML, with less punctuation."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomli

from stokestui.errors import InputError

# These hold names, however much one may look like a number or a list.
_TEXT = {
    "observation",
    "model",
    "result",
    "reference",
    "comparison",
    "minus",
    "error",
    "group",
    "time",
    "decimal",
    "instrument",
    "like",
    "series",
    "table",
}
_TEXT_OR_LIST = {"path", "column"}
_LISTS = {"train", "lines", "axes", "models", "never_alone"}
_NAMED_SETS = re.compile(r"""\{?\s*[\w"-]+\s*=\s*["'\[]""")  # what a study trains on


def parse_typed(typed: Mapping[str, str]) -> dict[str, Any]:
    """Dotted keys stand for nested tables, and an empty value for the default (None)."""
    settings: dict[str, Any] = {}
    for key, text in typed.items():
        outer, dot, inner = key.partition(".")
        if not dot:
            settings[key] = _value(key, text.strip())
        elif isinstance(table := settings.setdefault(outer, {}), dict):
            for nested, value in (
                parse_typed({inner: text}).items()
                if outer != "select"
                else [(inner, _value("", text))]
            ):
                table[nested] = value
        else:
            raise InputError(f"{key}: {outer} already has a value")
    return settings


def _value(key: str, text: str) -> Any:
    if not text:
        return None
    if key in _TEXT | _TEXT_OR_LIST | _LISTS and not (key == "train" and _NAMED_SETS.match(text)):
        with suppress(tomli.TOMLDecodeError):
            if re.match(r"""\[?\s*["']""", text):
                return tomli.loads(f"value = {text}")["value"]
        return [part.strip() for part in text.split(",")] if key in _LISTS else text
    for form in "{}", "[{}]", "{{{}}}":
        with suppress(tomli.TOMLDecodeError):
            return tomli.loads(f"value = {form.format(text)}")["value"]
    return text


def as_typed(value: Any, key: str = "") -> str:
    """Text that `parse_typed` reads back as this value of this key."""
    if isinstance(value, list) and value and all(isinstance(part, str) for part in value):
        text = ", ".join(value)
        return (
            text
            if not key or _value(key, text) in (value, *value[:1] * (len(value) == 1))
            else _toml(value)
        )
    return value if isinstance(value, str) else _toml(value)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{k if re.fullmatch('[A-Za-z0-9_-]+', k) else _toml(k)} = {_toml(v)}"
            for k, v in value.items()
        )
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
