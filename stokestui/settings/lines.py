"""Spectral lines, and the built-in catalogue."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from stokestui.base.errors import InputError, suggestion
from stokestui.base.validation import Keys, Model, Positive, within
from stokestui.settings.notation import Ion, parse_terms

ZEEMAN = 4.6686e-13  # shift in Å, per G, per Å² of wavelength and per unit Landé factor
LIGHT_SPEED = 299_792.458  # km/s

AngularMomentum = Annotated[float, Field(ge=0, le=10, multiple_of=0.5)]
Lande = Annotated[float, within(-20, 20)]
ATOMIC_KEYS = ("terms", "ion", "excitation", "log_gf", "collisions")


class Collisions(Model):
    """Broadening by hydrogen atoms, in the theory of Anstee, Barklem and O'Mara."""

    sigma: Annotated[float, within(1, 1e5)]  # the cross-section at 10 km/s, in Bohr radii squared
    alpha: Annotated[float, within(0, 1)]  # it falls as the speed to this power


class Line(Model, units={"wavelength": "Angstrom", "excitation": "eV"}):
    """A line's air wavelength (Å), and J and Landé factor of its lower and upper levels.

    `terms`, such as ("5P1", "5D0"), give `j`, and `g` in LS coupling. An LTE atmosphere also needs
    the `ion`, such as "Fe I", the lower level's `excitation` (eV) and `log_gf`. Its damping comes
    from `collisions`, such as {"sigma": 850, "alpha": 0.239}, or else from Unsöld's formula.
    """

    wavelength: Annotated[Positive, within(100, 1e6)]
    j: tuple[AngularMomentum, AngularMomentum]
    g: tuple[Lande, Lande]
    # Milne-Eddington opacity; only the ratios between lines fitted together matter. It is 1 by
    # default, or None where it is to follow from `log_gf`.
    strength: Annotated[Positive, within(1e-9, 1e9)] | None = None
    terms: tuple[str, str] | None = None
    ion: Annotated[str, AfterValidator(lambda text: str(Ion.parse(text)))] | None = None
    excitation: Annotated[float, within(0, 30)] | None = None
    log_gf: Annotated[float, within(-15, 3)] | None = None
    collisions: Collisions | None = None

    def __init__(self, *unnamed: object, **keys: object) -> None:
        if unnamed:
            raise InputError("name the keys, as in Line(wavelength=6302.5, j=(1, 0), g=(2.5, 0))")
        super().__init__(**self.parse(keys).part(Line))

    # Pydantic then leaves it out when it validates a table, whose faults keep their full keys.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        keys = dict(given)
        if keys.get("strength") is None and keys.get("log_gf") is None:
            keys["strength"] = 1.0
        if keys.get("terms") is not None:
            terms = parse_terms(keys["terms"])
            keys["terms"] = [str(term) for term in terms]
            if keys.get("j") is None:
                keys["j"] = [term.j for term in terms]
            if keys.get("g") is None:
                keys["g"] = [term.lande for term in terms]
        return keys

    @model_validator(mode="after")
    def _is_dipole_transition(self) -> Self:
        if abs(self.j[0] - self.j[1]) not in (0, 1) or max(self.j) == 0:
            raise ValueError(f"j = {list(self.j)} is not a dipole transition")
        if self.terms and self.j != tuple(term.j for term in parse_terms(self.terms)):
            raise ValueError(f"j = {list(self.j)} is not that of the terms {list(self.terms)}")
        return self

    # A line of the catalogue is stored without its atomic data, and has them again when it is read.
    # So records and cubes hold the same for it, whether or not their writer knew those data.

    @model_validator(mode="after")
    def _with_catalogue_data(self) -> "Line":
        if any(getattr(self, key) is not None for key in ATOMIC_KEYS):
            return self
        return next((line for line in CATALOGUE.values() if line._basis == self._basis), self)

    @model_serializer(mode="wrap")
    def _as_stored(self, dump: SerializerFunctionWrapHandler) -> Keys:
        left_out = ATOMIC_KEYS if self in CATALOGUE.values() else ()
        return {k: value for k, value in dump(self).items() if not (value is None or k in left_out)}

    @property
    def _basis(self) -> tuple[object, ...]:
        return self.wavelength, self.j, self.g, self.strength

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
CATALOGUE: dict[str, Line] = {
    "FeI-15648": Line(
        wavelength=15648.514, j=(1, 1), g=(3, 3), strength=1, terms=("7D1", "7D1"),
        ion="Fe I", excitation=5.426, log_gf=-0.669, collisions={"sigma": 977, "alpha": 0.229},
    ),
    "FeI-15652": Line(
        wavelength=15652.873, j=(5, 4), g=(1.510, 1.542), strength=0.84,  # not in LS coupling
        ion="Fe I", excitation=6.246, log_gf=-0.043, collisions={"sigma": 1444, "alpha": 0.330},
    ),
    "FeI-6301": Line(
        wavelength=6301.5012, j=(2, 2), g=(1.835, 1.503), strength=1, terms=("5P2", "5D2"),
        ion="Fe I", excitation=3.654, log_gf=-0.718, collisions={"sigma": 834, "alpha": 0.243},
    ),
    "FeI-6302": Line(
        wavelength=6302.4936, j=(1, 0), g=(2.487, 0), strength=0.357, terms=("5P1", "5D0"),
        ion="Fe I", excitation=3.686, log_gf=-1.165, collisions={"sigma": 850, "alpha": 0.239},
    ),
    "FeI-6173": Line(
        wavelength=6173.3356, j=(1, 0), g=(2.5, 0), strength=1, terms=("5P1", "5D0"),
        ion="Fe I", excitation=2.223, log_gf=-2.880, collisions={"sigma": 281, "alpha": 0.266},
    ),
    "FeI-5250": Line(
        wavelength=5250.2080, j=(0, 1), g=(0, 3), strength=1, terms=("5D0", "7D1"),
        ion="Fe I", excitation=0.121, log_gf=-4.938, collisions={"sigma": 207, "alpha": 0.253},
    ),
    "FeI-5247": Line(
        wavelength=5247.0490, j=(2, 3), g=(1.5, 1.75), strength=0.982, terms=("5D2", "7D3"),
        ion="Fe I", excitation=0.087, log_gf=-4.946, collisions={"sigma": 206, "alpha": 0.253},
    ),
    "SiI-10827": Line(
        wavelength=10827.089, j=(2, 2), g=(1.5, 1.5), strength=1, terms=("3P2", "3P2"),
        ion="Si I", excitation=4.954, log_gf=0.363, collisions={"sigma": 729, "alpha": 0.231},
    ),
}  # fmt: skip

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


def line_in_file(name: str) -> tuple[str, int] | None:
    """The file and the index, if it names a line of one of SIR's files, as "LINES:200" does."""
    found = re.fullmatch(r"(.+):(\d{1,9})", name)
    return (found[1], int(found[2])) if found else None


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
