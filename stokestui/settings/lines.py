"""Spectral lines, and the built-in catalogue."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Self

from pydantic import Field, model_validator

from stokestui.base.errors import InputError, suggestion
from stokestui.base.validation import Model, Positive, within

ZEEMAN = 4.6686e-13  # shift in Å, per G, per Å² of wavelength and per unit Landé factor
LIGHT_SPEED = 299_792.458  # km/s

AngularMomentum = Annotated[float, Field(ge=0, le=10, multiple_of=0.5)]
Lande = Annotated[float, within(-20, 20)]


class Line(Model, units={"wavelength": "Angstrom"}):
    """A line's air wavelength (Å), and J and Landé factor of its lower and upper levels."""

    wavelength: Annotated[Positive, within(100, 1e6)]
    j: tuple[AngularMomentum, AngularMomentum]
    g: tuple[Lande, Lande]
    # Opacity; only the ratios between lines fitted together matter.
    strength: Annotated[Positive, within(1e-9, 1e9)] = 1.0

    def __init__(self, *unnamed: object, **keys: object) -> None:
        if unnamed:
            raise InputError("name the keys, as in Line(wavelength=6302.5, j=(1, 0), g=(2.5, 0))")
        super().__init__(**self.parse(keys).part(Line))

    # Pydantic then leaves it out when it validates a table, whose faults keep their full keys.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="after")
    def _is_dipole_transition(self) -> Self:
        if abs(self.j[0] - self.j[1]) not in (0, 1) or max(self.j) == 0:
            raise ValueError(f"j = {list(self.j)} is not a dipole transition")
        return self

    @property
    def effective_g(self) -> float:
        (j_lower, j_upper), (g_lower, g_upper) = self.j, self.g
        levels = j_lower * (j_lower + 1) - j_upper * (j_upper + 1)
        return (g_lower + g_upper) / 2 + (g_lower - g_upper) * levels / 4

    @property
    def splitting(self) -> float:
        """The mean shift of a σ component, in Å per G."""
        return ZEEMAN * self.wavelength**2 * self.effective_g


# Strengths are ratios of gf within a pair, except for 15652: its lower level lies 0.82 eV above
# that of 15648, so its strength includes the Boltzmann factor at 6000 K.
CATALOGUE = {
    "FeI-15648": Line(wavelength=15648.514, j=(1, 1), g=(3, 3)),
    "FeI-15652": Line(wavelength=15652.873, j=(5, 4), g=(1.510, 1.542), strength=0.84),
    "FeI-6301": Line(wavelength=6301.5012, j=(2, 2), g=(1.835, 1.503)),
    "FeI-6302": Line(wavelength=6302.4936, j=(1, 0), g=(2.487, 0), strength=0.357),
    "FeI-6173": Line(wavelength=6173.3356, j=(1, 0), g=(2.5, 0)),
    "FeI-5250": Line(wavelength=5250.2080, j=(0, 1), g=(0, 3)),
    "FeI-5247": Line(wavelength=5247.0490, j=(2, 3), g=(1.5, 1.75), strength=0.982),
    "SiI-10827": Line(wavelength=10827.089, j=(2, 2), g=(1.5, 1.5)),
}

# Names from the catalogue, or lines under names of one's own.
LineChoice = str | Line | Iterable[str | Line] | Mapping[str, Line]


def find_lines(choice: LineChoice, catalogue: Mapping[str, Line] = CATALOGUE) -> dict[str, Line]:
    given: Iterable[tuple[str | None, object]]
    if isinstance(choice, Mapping):
        given = choice.items()
    elif isinstance(choice, Iterable) and not isinstance(choice, str | Line):
        given = [(None, line) for line in choice]
    else:
        given = [(None, choice)]
    found = {}
    for name, line in given:
        if isinstance(line, Line):
            found[str(line.wavelength if name is None else name)] = line
        elif not isinstance(line, str):
            raise InputError(f"`lines` takes names or stokestui.Line objects, not {line!r}")
        elif line in catalogue:
            found[line] = catalogue[line]
        else:
            raise InputError(f"unknown line {line!r}; {suggestion(line, catalogue)}")
    if not found:
        raise InputError("`lines` is empty; name at least one line")
    return found


def as_card(names: Iterable[str]) -> str:
    """The text of a LINES card. A name is quoted if it would not read back otherwise."""
    return " ".join(n if re.fullmatch(r"[\w.+-]+", n, re.ASCII) else card_json(n) for n in names)


def names_on(card: str) -> tuple[str, ...]:
    """The names on a LINES card, between spaces or commas."""
    names = re.findall(r'"(?:[^"\\]|\\.)*"|[^\s,]+', card)
    for index, name in enumerate(names):
        if name.startswith('"'):
            with suppress(ValueError):  # then it is refused as an unknown line
                names[index] = json.loads(name)
    return tuple(names)


def card_json(value: object) -> str:
    """JSON without the characters that FITS treats specially where it continues a long card."""
    text = json.dumps(value, separators=(",", ":"))
    return re.sub("['&\x7f]", lambda found: f"\\u{ord(found[0]):04x}", text)
