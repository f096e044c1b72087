"""Changes to workspace.toml. Each touches only its item, and only if the result is valid.

tomlkit is imported where it is used: it is slow to load, and most commands edit nothing.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomli

from stokestui.base.errors import InputError, suggestion
from stokestui.base.files import parse_toml, read_text, write_text
from stokestui.base.validation import Keys
from stokestui.settings.merging import changed
from stokestui.workspace.edit.history import remembered
from stokestui.workspace.edit.references import with_name
from stokestui.workspace.schema import SECTIONS, Config

TEMPLATES = Path(__file__).parents[1] / "templates"
_KEY = r"""(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')"""
_HEADER = re.compile(rf"\s*\[\s*{_KEY}\s*\.\s*({_KEY})")  # up to the item's name


def create(path: Path, example: str | None) -> None:
    templates = {entry.name.removesuffix(".toml"): entry for entry in TEMPLATES.iterdir()}
    empty = templates.pop("empty")
    if example is not None and example not in templates:
        raise InputError(f"there is no example {example!r}; {suggestion(example, templates)}")
    if path.exists():
        raise InputError(f"{path}: already exists")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, (templates[example] if example else empty).read_text(encoding="utf-8"))


def written_settings(path: Path, section: str, name: str) -> Keys:
    """The keys that the file gives, without defaults."""
    with _edited(path) as (_, content):
        return dict(_existing(path, content, section, name))


def add(path: Path, section: str, name: str, settings: Keys) -> None:
    import tomlkit

    with remembered(path, f"the addition of {name}"), _edited(path) as (lines, content):
        if name in content.setdefault(section, {}):
            raise InputError(f"{path}: {section}.{name}: the name is already taken")
        given = {key: _as_toml(value) for key, value in changed({}, settings).items()}
        block = tomlkit.dumps({section: {name: given}})
        lines[:] = f"{''.join(lines).rstrip()}\n\n{block}".splitlines(keepends=True)
        content[section][name] = tomli.loads(block)[section][name]


def change(path: Path, section: str, name: str, settings: Keys) -> None:
    """Replace an item's keys, which may be dotted. None removes one, which gives it its default."""
    with remembered(path, f"the change to {name}"), _edited(path) as (lines, content):
        old = _existing(path, content, section, name)
        _replace(path, lines, content, section, name, changed(old, settings))


def rename(path: Path, section: str, name: str, new: str) -> None:
    """Rename an entry, here and wherever another names it. Its outputs are left to the caller."""
    import tomlkit

    with _edited(path) as (lines, content):
        _existing(path, content, section, name)
        if new in content[section]:
            raise InputError(f"{path}: {section}.{new}: the name is already taken")
        config = Config.parse(content)
        for kind in SECTIONS:
            for other, entry in getattr(config, kind).items():
                old = content[kind][other]
                if (followed := with_name(entry, old, section, name, new)) != old:
                    _replace(path, lines, content, kind, other, followed)
        span = _span(path, lines, section, name)
        for number in range(span.start, span.stop):
            line = lines[number]
            if _is_header_of(line, section, name) and (found := _HEADER.match(line)):
                key = tomlkit.key(new).as_string()
                lines[number] = line[: found.start(1)] + key + line[found.end(1) :]
        content[section][new] = content[section].pop(name)


def remove(path: Path, section: str, name: str) -> None:
    with remembered(path, f"the removal of {name}"), _edited(path) as (lines, content):
        _existing(path, content, section, name)
        span = _span(path, lines, section, name)
        blank = span.stop < len(lines) and not lines[span.stop].strip()
        del lines[span.start : span.stop + 1 if blank else span.stop], content[section][name]


def section_named(word: str) -> str:
    """A section, from its name or that of one of its items."""
    for section in SECTIONS:
        if word in (section, re.sub("ies$", "y", section).removesuffix("s")):
            return section
    raise InputError(f"there is no section {word!r}; {suggestion(word, SECTIONS)}")


@contextmanager
def _edited(path: Path) -> Iterator[tuple[list[str], Keys]]:
    """The file's lines and their meaning. The block changes both, and they must still agree."""
    before = read_text(path)
    parse_toml(before, Config, path)
    plain = before.replace("\r\n", "\n")
    lines, content = _lines_of(plain), tomli.loads(plain)
    unchanged = list(lines)
    yield lines, content
    if lines != unchanged:
        text = "".join(lines)
        if parse_toml(text, Config, path) != Config.parse(content):
            raise InputError(f"{path}: is laid out in a way that only an editor can change safely")
        write_text(path, text.replace("\n", "\r\n") if "\r\n" in before else text)


def _lines_of(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")]


def _replace(
    path: Path, lines: list[str], content: Keys, section: str, name: str, settings: Keys
) -> None:
    import tomlkit

    new = _as_toml(settings).unwrap()  # as it will be read back
    span = _span(path, lines, section, name)
    document: Any = tomlkit.parse("".join(lines[span]).rstrip() + "\n")
    _rewrite(document[section][name], content[section][name], new)
    content[section][name] = new
    lines[span] = _lines_of(document.as_string())


def _is_header_of(line: str, section: str, name: str) -> bool | None:
    """Whether it begins a table of that item. None if it begins no table."""
    if line.lstrip().startswith("["):
        with suppress(tomli.TOMLDecodeError):  # a row of a long array, and not a header
            return name in tomli.loads(line).get(section, {})
    return None


def _existing(path: Path, content: Keys, section: str, name: str) -> Keys:
    if name not in content.get(section, {}):
        raise InputError(f"{path}: has no {section}.{name}")
    return dict(content[section][name])


def _span(path: Path, lines: list[str], section: str, name: str) -> slice:
    """An item's lines, from its header to its last key. Later comments are the next item's."""
    own, inside = [], False
    for number, line in enumerate(lines):
        if (begins := _is_header_of(line, section, name)) is not None:
            inside = begins
        if inside and line.strip() and not line.lstrip().startswith("#"):
            own.append(number)
    if not own:
        raise InputError(f"{path}: {name} has no [{section}.{name}] line; change it in an editor")
    return slice(own[0], own[-1] + 1)


def _rewrite(table: Any, old: Keys, new: Keys) -> None:
    """Touch only the keys that differ, so that the others keep their comments."""
    from tomlkit.items import InlineTable

    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if repr(value) == repr(old.get(key)):  # true is not 1
            continue
        has_own_lines = key in table and not isinstance(table[key], InlineTable)
        if value and isinstance(value, dict) and isinstance(old.get(key), dict) and has_own_lines:
            _rewrite(table[key], old[key], value)
        else:
            table[key] = _as_toml(value)


def _as_toml(value: Any) -> Any:
    """The value as tomlkit writes it on one line. Keys that are None are left out."""
    import tomlkit

    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _as_toml(inner) for key, inner in value.items() if inner is not None})
        return table
    if isinstance(value, list | tuple):
        return [_as_toml(inner) for inner in value]
    return str(value) if isinstance(value, Path) else value
