"""How opaque lines are against each other in a Milne-Eddington atmosphere."""

from collections.abc import Sequence

from stokestui.settings.lines import Line
from stokestui.settings.notation import Ion

THETA = 5040 / 6000  # lines are compared at 6000 K

# log10 of the atoms and of the ions in one ground state, for 1e12 of hydrogen, in the solar gas of
# the LTE atmosphere at 6000 K and 1e5 dyn/cm².
POPULATIONS = {
    "Li": (-2.31, 1.05), "C": (7.45, 5.88), "N": (7.22, 2.90), "O": (7.74, 4.19),
    "Ne": (7.93, -2.29), "Na": (2.67, 6.24), "Mg": (5.82, 7.29), "Al": (3.58, 6.45),
    "Si": (5.64, 6.69), "P": (4.65, 3.73), "S": (6.13, 5.32), "K": (0.78, 5.03),
    "Ca": (3.20, 5.96), "Sc": (-0.63, 1.75), "Ti": (1.01, 3.16), "V": (0.01, 2.23),
    "Cr": (2.51, 4.72), "Mn": (2.85, 4.50), "Fe": (4.55, 5.81), "Co": (2.16, 3.43),
    "Ni": (3.62, 5.09), "Cu": (2.72, 4.12), "Zn": (4.08, 4.08), "Sr": (-0.61, 2.50),
    "Y": (-1.72, 0.95), "Zr": (-1.46, 0.86), "Ba": (-2.04, 1.47),
}  # fmt: skip


def relative_strengths(lines: Sequence[Line]) -> list[float]:
    """The opacity of each line, over that of the first.

    A line without a `strength` takes it from its atomic data, by comparison with the nearest line
    that has both a strength and a `log_gf`. If none has, the first line without a strength has 1.
    """
    anchors = [line for line in lines if line.strength and line.log_gf is not None]
    anchors = anchors or [line for line in lines if line.strength is None][:1]

    def strength(line: Line) -> float:
        if line.strength:
            return line.strength
        anchor = min(anchors, key=lambda other: abs(other.wavelength - line.wavelength))
        return (anchor.strength or 1) * _opacity_ratio(line, anchor)

    return [strength(line) / strength(lines[0]) for line in lines]


def _opacity_ratio(line: Line, other: Line) -> float:
    """What is not known of both lines is taken to be the same in both."""
    pairs = (
        (1, line.log_gf, other.log_gf),
        (-THETA, line.excitation, other.excitation),
        (1, _population(line), _population(other)),
    )
    exponent = sum(scale * (a - b) for scale, a, b in pairs if a is not None and b is not None)
    return 10**exponent * (line.wavelength / other.wavelength) ** 2


def _population(line: Line) -> float | None:
    ion = Ion.parse(line.ion) if line.ion else None
    return POPULATIONS[ion.symbol][ion.stage] if ion and ion.symbol in POPULATIONS else None
