"""The unit that the headings of a small table give to its wavelengths or offsets."""

import re
from collections.abc import Sequence
from itertools import pairwise

from stokestui.base.units import ratio

LONGEST = 1000  # characters of a heading that are searched
NEAREST = 50  # headings above the numbers

_NAME = r"(?:wav|lam|wl|λ|offset|shift|detun|delta|velocit|\b(?:dl|d?x|dv)(?![a-z]))[^\W_]{0,9}"
_BRACKETS = r"[(\[{]([^()\[\]{}]*)[)\]}]"
_WORD = r"[^\W\d_]+(?:/s(?:ec)?\b| ?s\^?-1|-1)?"
# "centre [nm]: 630.2" and "at 630.2 nm" give one value, and say nothing of a column.
_VALUE = rf"(?:\b\w+|{_BRACKETS})\s*[:=]\s*(?=[-+]?\.?\d)"
_MEASURE = rf"\d[ -]?{_WORD}"
_REMARKS = r"\b(in|air|vac(uum)?|obs(erved)?|rest|calibrated|rel(ative)?|abs(olute)?)\b|[,;]"
_OTHER_AXES = r"px|pix(el)?s?|[kMGT]?Hz|cm-1|eV"


def unit_in(headings: Sequence[str]) -> str:
    """As it is spelled there, or "". The heading nearest to the numbers counts most."""
    lines = [re.sub(_VALUE, " ", line[:LONGEST]).strip('#!%;" \t') for line in headings[-NEAREST:]]
    for line in reversed(lines):
        if unit := _labelled(line) or _first_column(line) or _after_a_name(line):
            return unit
    words = re.findall(_WORD, _prose("".join(lines[-1:])))
    return next((word for word in words if len(word) > 1 and _is_length(word)), "")


def _labelled(line: str) -> str:
    """As in "offset (nm)". A single word there is a unit, even if nobody knows it."""
    if not (label := re.search(rf"{_NAME}\s*{_BRACKETS}", line, re.I)):
        return ""
    text = re.sub(_REMARKS, " ", label[1], flags=re.I).strip()
    if _is_spectral(text) or len(text.split()) == 1:
        return text
    return next(filter(_is_spectral, text.split()), "")


def _first_column(line: str) -> str:
    """In brackets, or in a row of units. A title may start with "A", but goes on with a word."""
    if label := re.match(rf"[^\s,;(\[]*\s*{_BRACKETS}", line):
        return label[1] if _is_spectral(label[1]) else ""
    first = re.split(r'[\s,;"]', line)[0]
    return first if _is_spectral(first) and not re.match(r"\w [^\W\d]{2}", line) else ""


def _after_a_name(line: str) -> str:
    """As in "offset_nm", "wavelengths are in nm" and "unit: nm"."""
    for name in re.finditer(rf"{_NAME}|\bunits?\b", prose := _prose(line), re.I):
        words = re.findall(_WORD, prose[name.end() :])[:6]
        for before, word in pairwise(["in", *words]):
            if before.lower() in ("in", "air", "vac", "vacuum") and _is_spectral(word):
                return word
    return ""


def _prose(line: str) -> str:
    """Without measures, and without other columns' units, such as W/m2/nm."""
    line = re.sub(_BRACKETS, lambda part: part[0] if _is_length(part[1]) else " ", line)
    return re.sub(rf"[^\s,;]*\d/\S*|{_MEASURE}", " ", line)


def _is_length(text: str) -> bool:
    """From 0.1 mÅ to a metre: "am" and "pc" are lengths too. And "a" is an article."""
    return text.strip() not in ("", "a") and 1e-4 <= (ratio(text, "Angstrom") or 0) <= 1e10


def _is_spectral(text: str) -> bool:
    is_speed = text.strip() and ratio(text, "km/s")
    return bool(_is_length(text) or is_speed or re.fullmatch(_OTHER_AXES, text))
