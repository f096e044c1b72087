"""Changes to workspace.toml that keep its comments and order."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli
import tomlkit

from stokestui.errors import InputError, suggestion
from stokestui.files import parse_toml, write_text
from stokestui.workspace.schema import KINDS, Config

TEMPLATES = files("stokestui.workspace") / "templates"


def create(path: Path, example: str | None) -> None:
    templates = {entry.name.removesuffix(".toml"): entry for entry in TEMPLATES.iterdir()}
    empty = templates.pop("empty")
    if example is not None and example not in templates:
        raise InputError(f"there is no example {example!r}; {suggestion(example, templates)}")
    if path.exists():
        raise InputError(f"{path}: already exists")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, (templates[example] if example else empty).read_text(encoding="utf-8"))


def add(path: Path, section: str, name: str, settings: Mapping[str, Any]) -> None:
    """Append an item. The file changes only if it is valid afterwards."""
    section = section_named(section)
    text = path.read_text(encoding="utf-8-sig")
    if name in tomli.loads(text).get(section, {}):
        raise InputError(f"{path}: {section}.{name} already exists")
    table = {key: _as_toml(value) for key, value in settings.items() if value is not None}
    text = f"{text.rstrip()}\n\n{tomlkit.dumps({section: {name: table}})}"
    parse_toml(text, Config, path)
    write_text(path, text)


def section_named(word: str) -> str:
    """A section, from its name or that of one of its items."""
    sections = {"line": "lines"} | {kind.noun: kind.section for kind in KINDS}
    if word not in sections and word not in sections.values():
        raise InputError(f"there is no section {word!r}; {suggestion(word, sections)}")
    return sections.get(word, word)


def parse_settings(typed: Mapping[str, str]) -> dict[str, Any]:
    """Settings from typed values, whose dotted keys stand for nested tables."""
    settings: dict[str, Any] = {}
    for key, text in typed.items():
        *outer, last = key.split(".")
        table = settings
        for part in outer:
            if not isinstance(table := table.setdefault(part, {}), dict):
                raise InputError(f"{key}: {part} already has a value")
        table[last] = parse_value(text)
    return settings


def parse_value(text: str) -> Any:
    """A value as someone types it: TOML, or else a string without its quotes."""
    try:
        return tomli.loads(f"value = {text}")["value"]
    except tomli.TOMLDecodeError:
        if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
            return [parse_value(part.strip()) for part in text[1:-1].split(",")]
        return text


def _as_toml(value: Any) -> Any:
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _as_toml(inner) for key, inner in value.items()})
        return table
    if isinstance(value, list | tuple):
        return [_as_toml(inner) for inner in value]
    return str(value) if isinstance(value, Path) else value
