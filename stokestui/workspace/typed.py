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
        if re.match(r"""\[?\s*["']""", text) and (value := _parsed(text)) is not None:
            return value
        return [part.strip() for part in text.split(",")] if key in _LISTS else text
    for form in "{}", "[{}]", "{{{}}}":
        if (value := _parsed(form.format(text))) is not None:
            return value
    return text


def _parsed(text: str) -> Any:
    """None if it is not TOML. Python's limits on digits and nesting have errors of their own."""
    with suppress(ValueError, RecursionError):
        return tomli.loads(f"value = {text}")["value"]
    return None


def as_typed(value: Any, key: str = "") -> str:
    """Text that `parse_typed` reads back as this value of this key."""
    if isinstance(value, list) and value and all(isinstance(part, str) for part in value):
        text = ", ".join(value)
        return (
            text
            if not key or _value(key, text) in (value, *value[:1] * (len(value) == 1))
            else _toml(value)
        )
    is_plain = isinstance(value, str) and (
        not key or _value(key, value.strip()) in (value, [value])
    )
    return value if is_plain else _toml(value)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{k if re.fullmatch('[A-Za-z0-9_-]+', k) else _toml(k)} = {_toml(v)}"
            for k, v in value.items()
        )
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    # JSON leaves this one control character bare.
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")
