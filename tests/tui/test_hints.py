"""What a hint tells the user to type is accepted by that form."""

import re

import pytest

from stokestui.tui.hints import hint
from stokestui.workspace.edit.typed import parse_typed
from stokestui.workspace.schema import SECTIONS

# The least that an item needs beside the key that is tried.
NEEDED = {
    "observations": {"path": "a.fits"},
    "results": {"observation": "spot"},
    "models": {"simulate": "{}"},
    "comparisons": {"result": "a", "reference": "b"},
    "studies": {"kind": "transfer", "train": 'a = ["a"]', "test": 'b = ["b"]'},
    "residuals": {"path": "a.csv"},
    "regions": {"result": "a"},
    "surrogates": {"table": "a"},
    "lines": {"wavelength": "6302.5", "j": "1, 0", "g": "2.5, 0"},
}
CHANGED_FOR = {
    "simulate": {"path": ""},
    "train": {"simulate": ""},
    **{key: {"atmosphere": "lte"} for key in ("nodes", "macroturbulence", "warm_start")},
    "longitude": {"latitude": "0, 5"},
    "latitude": {"longitude": "0, 5"},
    "refine": {"model": "net"},
    "normalise": {"path": "", "result": "a"},
    "rho_q": {"path": "a.txt"},
}
WORD = r"[a-z-]+"


def values_in(text):
    """Examples, a list of choices, and the words that begin a clause on what they do."""
    text = re.sub(r" \(the default\)| as in Liu .*|,(?= or linear)", "", text)
    yield from re.findall(r"[Ss]uch as: (.*?)(?:\. [A-Z]|$)", text)
    yield from re.findall(r"just (\{\})", text)
    yield from re.findall(r"\b(true|false)\b(?<!= true)", text)
    for choices in re.findall(rf"(?:^|: )((?:{WORD}, )*{WORD} or {WORD})(?:\.|$)", text):
        yield from re.split(", | or ", choices)
    if text.startswith("true"):
        yield from re.findall(rf"; ({WORD})", text)


OFFERED = [
    (section, key, value)
    for section, model in SECTIONS.items()
    for key in model.model_fields
    for value in values_in(hint(section, key))
]


@pytest.mark.parametrize(("section", "key", "value"), OFFERED)
def test_what_a_hint_offers_is_valid(section, key, value):
    typed = NEEDED.get(section, {}) | CHANGED_FOR.get(key, {}) | {key: value}
    settings = parse_typed({name: text for name, text in typed.items() if text})
    assert key in SECTIONS[section].parse(settings).model_fields_set


def test_every_form_of_offer_is_found():
    assert {
        ("residuals", "simulate", "days = 120, sigma = 2.4"),
        ("residuals", "simulate", "{}"),
        ("studies", "kind", "transfer"),
        ("comparisons", "azimuth", "linear"),
        ("tables", "rho_q", "symphony"),
        ("results", "refine", "flagged"),
        ("observations", "psf", "false"),
    } <= set(OFFERED)
