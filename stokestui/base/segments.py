"""The files (segments) of one record of an HMI product, known by their names alone."""

import os
import re
from pathlib import Path
from typing import NamedTuple

_SHARED = ("conf_disambig", "bitmap", "magnetogram", "continuum")
# The first three of each are needed.
ON_CCD = (
    *("field", "inclination", "azimuth", "field_err", "inclination_err", "azimuth_err"),
    *("vlos_mag", "alpha_mag", "disambig", *_SHARED),
)
ON_CEA = ("Br", "Bt", "Bp", "Br_err", "Bt_err", "Bp_err", *_SHARED)
_UNREAD = (
    "confid_map", "info_map", "conv_flag", "chisq", "dop_width", "eta_0", "damping",
    "src_continuum", "src_grad", "Dopplergram",
)  # fmt: skip
_SPELLINGS = {name.lower(): name for name in (*ON_CCD, *ON_CEA, *_UNREAD)}
_WORDS = "|".join(sorted(_SPELLINGS, key=len, reverse=True))
_JSOC = re.compile(rf"(hmi\.(?:.*\.)?)({_WORDS}|\w+_err)(\.fits(?:\.gz)?)", re.I)
_SEGMENT = re.compile(rf"(?<![a-z])({_WORDS})(?![a-z])(?=.*\.(fits?|fts)(\.gz)?$)", re.I)


class SegmentName(NamedTuple):
    before: str
    segment: str  # as JSOC spells it
    after: str

    def beside(self, path: Path, segment: str) -> Path:
        """Another segment of the record, in the spelling that exists, or else in JSOC's."""
        plain = self.after.removesuffix(".gz")
        choices = [
            path.with_name(self.before + spelling + after)
            for after in dict.fromkeys((self.after, plain, f"{plain}.gz"))
            for spelling in dict.fromkeys((segment, segment.lower(), segment.upper()))
        ]
        return next(filter(os.path.exists, choices), choices[0])

    def found(self, path: Path, segments: tuple[str, ...]) -> int:
        """How many of the needed segments exist."""
        return sum(os.path.exists(self.beside(path, segment)) for segment in segments[:3])


def segment_name(path: Path) -> SegmentName | None:
    """The parts of a name such as hmi.B_720s.TIME.field.fits, Br.fits or ar11158_bp_v2.fits."""
    if match := _JSOC.fullmatch(path.name):
        return SegmentName(match[1], _SPELLINGS.get(match[2].lower(), match[2]), match[3])
    for match in _SEGMENT.finditer(path.name):
        before, after = path.name[: match.start()], path.name[match.end() :]
        name = SegmentName(before, _SPELLINGS[match[1].lower()], after)
        # One field.fits alone may be anything, even maps of ours.
        if name.found(path, _segments_of(name, path)) > 1:
            return name
    return None


def hmi_product(path: Path) -> dict[str, Path]:
    """Where the segments of a record would be, given any of its files. The first stands for it."""
    if not (name := segment_name(path)):
        return {}
    return {segment: name.beside(path, segment) for segment in _segments_of(name, path)}


def record_of(path: Path) -> Path:
    """The one file that stands for the record that this one is of, or else itself."""
    return next(iter(hmi_product(path).values()), path)


def _segments_of(name: SegmentName, path: Path) -> tuple[str, ...]:
    if (name.segment in ON_CEA) != (name.segment in ON_CCD):
        return ON_CEA if name.segment in ON_CEA else ON_CCD
    return ON_CEA if "_cea_" in name.before or name.found(path, ON_CEA) else ON_CCD
