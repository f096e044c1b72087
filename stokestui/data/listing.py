"""Names of maps in messages, where those at other depths would drown the rest."""

from collections.abc import Collection

from stokestui.base.errors import suggestion
from stokestui.settings.depths import DEPTHS, REFERENCE_DEPTH, has_depth, name_at

_MARKS = tuple(name_at("", depth) for depth in DEPTHS if depth != REFERENCE_DEPTH)


def without_planes(names: Collection[str]) -> list[str]:
    """Without B@-2.0, B@-2.0_ERR and their like."""
    return [name for name in names if not name.removesuffix("_ERR").endswith(_MARKS)]


def listing(names: Collection[str]) -> str:
    return ", ".join(without_planes(names)) + on_planes(names)


def name_suggestion(word: str, names: Collection[str]) -> str:
    """`suggestion`, which offers a map at another depth only to one who asked for such."""
    if has_depth(word) and (note := on_planes(names)):
        return suggestion(word.partition("@")[0], without_planes(names)) + note
    return suggestion(word, without_planes(names))


def on_planes(names: Collection[str]) -> str:
    """A remark on the maps at other depths, if there are any."""
    if not (planes := [name for name in names if name.endswith(_MARKS)]):
        return ""
    depths = ", ".join(f"{depth:g}" for depth in DEPTHS)
    return f" (at log τ = {depths}, with names like {planes[0]})"
