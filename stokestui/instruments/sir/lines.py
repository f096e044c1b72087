"""Atomic parameters: LINES files."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from stokestui.atmospheres.lte.opacity import BOHR_RADIUS, cross_section_of, require_atomic_data
from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, write_text
from stokestui.instruments.sir.records import entries_in, numbers_of
from stokestui.settings.files import expanded
from stokestui.settings.lines import CATALOGUE, Line, LineChoice, find_lines, line_in_file
from stokestui.settings.notation import ORBITALS, Ion, parse_terms

# SIR has letters for half an odd L as well, which stand for the K of a level in jK coupling.
LETTERS = {letter: float(orbital) for orbital, letter in enumerate(ORBITALS)} | {
    letter: index + 0.5 for index, letter in enumerate("pfhkmortuvw")
}
SAME_LINE = 0.1  # Å
_ENTRY = re.compile(r"\s*(\d{1,9})\s*=\s*([A-Za-z]+\s*\w*)(.*)")
_LEVEL = r"(\d+)\s*([A-Za-z]|\[\s*\d+/2\s*\])\s*(\d*\.\d*|\d+)"
_TRANSITION = re.compile(rf"(?<![\d.]){_LEVEL}\s*-\s*{_LEVEL}(?!\S)")


class _Level(NamedTuple):
    multiplicity: int
    orbital: float
    j: float

    @property
    def lande(self) -> float:
        spin, orbital, j = (x * (x + 1) for x in ((self.multiplicity - 1) / 2, *self[1:]))
        return 1.5 + (spin - orbital) / (2 * j) if j else 0.0

    @property
    def letter(self) -> str:
        return next(letter for letter, orbital in LETTERS.items() if orbital == self.orbital)


class LineFile(dict[int, Line]):
    """Lines by their index. `faults` says why any of the file's is not among them."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.faults: dict[int, str] = {}

    def __missing__(self, index: int) -> Line:
        raise InputError(self.faults.get(index, f"{self.path}: has no line {index!r}"))


def read_lines(path: PathLike) -> LineFile:
    """The lines of a LINES file. One that cannot be used is refused only when it is asked for."""
    found = LineFile(expanded(str(path)))
    for number, (index, ion, rest) in entries_in(found.path, _ENTRY):
        if int(index) not in found.keys() | found.faults:  # SIR takes the first
            try:
                found[int(index)] = _line(re.sub("(?i)^XX", "Fe", ion), rest)
            except ValueError as error:
                found.faults[int(index)] = f"{found.path}, line {number}: {error}"
    if not (found or found.faults):
        raise InputError(f"{found.path}: has no row of a LINES file, such as `1=FE 1 6302.49 ...`")
    return found


def _line(ion: str, text: str) -> Line:
    transition = _TRANSITION.search(text)
    if not transition or len(numbers := numbers_of(text[: transition.start()])) != 4:
        raise ValueError(
            "needs the wavelength, enhancement of the damping, excitation and log gf, and then"
            " terms such as 5P 1.0- 5D 0.0"
        )
    wavelength, enhancement, excitation, log_gf = numbers
    levels = _level(*transition.groups()[:3]), _level(*transition.groups()[3:])
    keys = {"wavelength": wavelength, "ion": ion, "excitation": excitation, "log_gf": log_gf}
    line = Line(**keys, **_zeeman_keys(wavelength, levels))
    broadening = numbers_of(text[transition.end() :])
    alpha, sigma, *_ = *broadening, 0.0, 0.0
    if alpha and len(broadening) == 1:
        raise ValueError("has α, but no number for σ")
    if not (alpha and sigma):
        if enhancement == 1:
            return line
        # The factor scales Unsöld's damping, which is that of a cross-section too.
        sigma, alpha = cross_section_of(line)
        sigma = max(sigma * enhancement, BOHR_RADIUS**2)
    area = sigma if sigma >= 1 else sigma / BOHR_RADIUS**2  # some files keep Barklem's own unit
    return Line(**line.part(Line) | {"collisions": {"sigma": area, "alpha": alpha}})


def _level(multiplicity: str, letter: str, j: str) -> _Level:
    if letter.startswith("["):
        return _Level(int(multiplicity), int(letter[1:].partition("/")[0]) / 2, float(j))
    if letter not in LETTERS:
        raise ValueError(f"the term {multiplicity}{letter} has no known angular momentum")
    return _Level(int(multiplicity), LETTERS[letter], float(j))


def _zeeman_keys(wavelength: float, levels: tuple[_Level, _Level]) -> dict[str, object]:
    """Outside LS coupling, the catalogue's Landé factors, or else SIR's by the same formula."""
    terms = [f"{level.multiplicity}{level.letter}{level.j:g}" for level in levels]
    with suppress(ValueError):
        return {"terms": [str(term) for term in parse_terms(terms)]}
    j = tuple(level.j for level in levels)
    for known in CATALOGUE.values():
        if known.j == j and abs(known.wavelength - wavelength) < SAME_LINE:
            return {"j": j, "g": known.g}
    return {"j": j, "g": [level.lande for level in levels]}


def chosen_lines(choice: LineChoice, catalogue: Mapping[str, Line] = CATALOGUE) -> dict[str, Line]:
    """Like `find_lines`, and a name such as "data/LINES:200" is that line of that file."""
    if isinstance(choice, Mapping | Line) or not isinstance(choice, Iterable):
        return find_lines(choice, catalogue)
    given = [choice] if isinstance(choice, str) else list(choice)
    known = dict(catalogue)
    for place, name in enumerate(given):
        if isinstance(name, str) and name not in catalogue and (found := line_in_file(name)):
            file, index = found
            given[place] = name = f"{Path(file).name}:{index}"
            line = read_lines(file)[index]
            if known.setdefault(name, line) != line:
                raise InputError(f"`lines` has two lines named {name}; rename one of the files")
    return find_lines(given, known)


def write_lines(path: PathLike, lines: Mapping[int, Line]) -> None:
    require_atomic_data({str(line.wavelength): line for line in lines.values()})
    write_text(path, "".join(_entry(index, line) for index, line in lines.items()))


def _entry(index: int, line: Line) -> str:
    """SIR finds the terms by counting characters from their dash."""
    symbol, stage = Ion.parse(line.ion or "")
    terms = "-".join(f"{each.multiplicity:2}{each.letter}{each.j:4.1f}" for each in _levels(line))
    sigma, alpha = cross_section_of(line)  # SIR's form of Unsöld's formula differs for ions
    return (
        f"{index:4}={symbol.upper()} {stage + 1} {line.wavelength:11.4f}  1.0"
        f" {line.excitation:7.4f} {line.log_gf:7.3f}  {terms}  {alpha:.4f}  {sigma:.5e}\n"
    )


def _levels(line: Line) -> list[_Level]:
    """SIR takes Landé factors only from terms, so a line without any gets the nearest."""
    if line.terms:
        return [_Level(round(2 * s + 1), orbital, j) for s, orbital, j in parse_terms(line.terms)]
    terms = list(product(range(1, 10), LETTERS.values()))
    return [
        min((_Level(*term, j) for term in terms), key=lambda level: abs(level.lande - g))
        for j, g in zip(line.j, line.g, strict=True)
    ]
