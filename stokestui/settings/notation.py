"""Ions and the terms of levels, as spectroscopists write them."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple, Self

ORBITALS = "SPDFGHIKLMNOQ"  # by L
STAGES = {"I": 0, "II": 1, "1": 0, "2": 1}

_ION = re.compile(r"([LSTNB]i|[A-Z][a-hj-z]?)[\s_.-]*(II?|[12])", re.IGNORECASE)
_PARITY = r"(?:\^?[oe°*])?"
_TERM = re.compile(
    rf"[a-z]?\^?(\d\d?)([{ORBITALS}]){_PARITY}_?(\d\d?(?:/2|\.[05]0*)?|\.5){_PARITY}", re.ASCII
)


class Ion(NamedTuple):
    symbol: str
    stage: int  # its charge: 0 for the atom

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "Fe I", "FeII", "FE 1" and the like."""
        plain = unicodedata.normalize("NFKC", text).strip()
        if re.fullmatch("[SNB]III?|[snb]iii?", plain):  # SII is sulphur or silicon
            raise ValueError(f"{text!r} could be of two elements; put a space after the symbol")
        if not (found := _ION.fullmatch(plain)):
            raise ValueError(
                f"should be an element and I or II, such as 'Fe I' or 'Ba II' (got {text!r})"
            )
        return cls(found[1].capitalize(), STAGES[found[2].upper()])

    def __str__(self) -> str:
        return f"{self.symbol} {'I' * (self.stage + 1)}"


class Term(NamedTuple):
    """A level in LS coupling."""

    spin: float
    orbital: int
    j: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "5P2", "2P3/2", "2P1.5", "z ⁵P°₂" and the like."""
        plain = re.sub(r"[\s{}]", "", unicodedata.normalize("NFKC", text)).replace("⁄", "/")
        if not (found := _TERM.fullmatch(plain)):
            raise ValueError(
                f"terms: {text!r} is not a term in LS coupling, such as '5P2' or '2P3/2';"
                " give j and g for any other level"
            )
        spin, orbital = (int(found[1]) - 1) / 2, ORBITALS.index(found[2])
        j = float(Fraction(found[3]))
        if not abs(orbital - spin) <= j <= orbital + spin or (orbital + spin - j) % 1:
            raise ValueError(f"terms: {found[1]}{found[2]} has no level with J = {found[3]}")
        return cls(spin, orbital, j)

    @property
    def lande(self) -> float:
        """The Landé factor. A level with J = 0 does not split, and has 0."""
        spin, orbital, j = (number * (number + 1) for number in self)
        return 1.5 + (spin - orbital) / (2 * j) if j else 0.0

    def __str__(self) -> str:
        return f"{2 * self.spin + 1:g}{ORBITALS[self.orbital]}{Fraction(self.j)}"


def parse_terms(given: object) -> tuple[Term, Term]:
    """The lower and the upper level, from a pair of terms or from a text such as "5P2 - 5D2"."""
    match re.split("->|[,–—−→-]", given) if isinstance(given, str) else given:
        case [str(lower), str(upper)]:
            return Term.parse(lower), Term.parse(upper)
    raise ValueError(
        f"terms: should be those of the lower and the upper level, as in 5P2, 5D2 (got {given!r})"
    )
