"""Whether a cube's wavelengths are in air or in vacuum, and their conversion to air.

Files are labelled loosely, so the spectrum decides. The two scales are 82 km/s apart, and mostly
only one of them puts a known line on an absorption. But Fe I 15648 in vacuum lies 1.6 km/s from
Fe I 15652 in air.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.cube import Cube, describe_range
from stokestui.instruments.choosing import LINE_REACH, covered_lines
from stokestui.settings.lines import LIGHT_SPEED, Line

CUTS, CUT_PIXELS = 7, 50  # how many cuts through the frame are read, and their least size
EDGE = 2  # km/s; a line nearer than this to the end of a scan cannot be seen as one
FLANK = 45  # km/s from a line, within which its continuum is sought
SHALLOWEST = 0.02  # of the continuum
CLEARLY = 2  # times as deep
BENEFIT = 0.8  # km/s by which the expected scale may match worse than the other


class Sighting(NamedTuple):
    """What the spectrum shows where one of the scales puts a line."""

    name: str
    place: float  # Å, on the file's scale
    depth: float  # 0 if there is no line
    speed: float  # km/s from the place to the centre of the absorption


def in_air(
    cube: Cube, catalogue: Mapping[str, Line], named: Mapping[str, Line] | None = None
) -> Cube:
    """The cube with air wavelengths. `named` are the lines that the user asked for, if any."""
    named = named or {name: catalogue[name] for name in cube.lines if name in catalogue}
    known, air = {**catalogue, **named}, air_wavelengths(cube.wavelength)
    if_vacuum = _places(known, air, cube)
    made_here = cube.cards.get("SIMULATE") and not cube.files
    if cube.to_air or made_here or cube.line_data or not if_vacuum:
        return cube
    wavelength, profile = _typical_profile(cube)
    seen_in_air, seen_in_vacuum = (
        [_sighting(name, place, wavelength, profile) for name, place in places.items()]
        for places in (_places(known, cube.wavelength, cube), if_vacuum)
    )
    if not _is_vacuum(cube, seen_in_air, seen_in_vacuum, named):
        return cube
    lost = covered_lines(dict(named), cube.wavelength).keys() - covered_lines(known, air).keys()
    if lost:
        raise InputError(
            f"{cube.name}: its wavelengths are in vacuum; in air they are {describe_range(air)},"
            f" with {', '.join(if_vacuum)} and without {', '.join(sorted(lost))}. If they are meant"
            " to be in air, their zero is off; correct it with the `wavelength` key"
        )
    return replace(cube, wavelength=air, to_air=float(np.mean(air - cube.wavelength)))


def air_wavelengths(vacuum: np.ndarray) -> np.ndarray:
    """In Å, by the formula of Morton (2000, ApJS 130, 403), which holds from 2000 Å up."""
    squared = np.square(1e4 / np.maximum(vacuum, 2000))
    return vacuum / (1 + 8.34254e-5 + 2.406147e-2 / (130 - squared) + 1.5998e-4 / (38.9 - squared))


def _places(lines: Mapping[str, Line], air: np.ndarray, cube: Cube) -> dict[str, float]:
    """Where the lines would be on the file's scale, if its wavelengths stood for these."""
    moved = 1 + cube.observer_speed / LIGHT_SPEED
    low, high = air.min() * (1 + EDGE / LIGHT_SPEED), air.max() * (1 - EDGE / LIGHT_SPEED)
    return {
        name: float(np.interp(seen, np.sort(air), np.sort(cube.wavelength)))
        for name, line in lines.items()
        if low < (seen := line.wavelength * moved) < high
    }


def _typical_profile(cube: Cube) -> tuple[np.ndarray, np.ndarray]:
    """Ascending wavelengths that have light, and the median I there of the brighter pixels."""
    indices = cube.present or range(cube.shape[cube.axis])
    thickness = 1 + CUT_PIXELS // cube.shape[1 - cube.axis]  # of a cut, as in a list of pixels
    starts = {indices[int((cut + 0.5) * len(indices) / CUTS)] for cut in range(CUTS)}
    cuts = (cube.read(slice(start, start + thickness))[0] for start in sorted(starts))
    intensity = np.ma.masked_invalid(np.hstack([cut.reshape(len(cut), -1) for cut in cuts]))
    brightness = intensity.mean(axis=0, dtype=float).filled(0)
    bright = intensity[
        :, brightness >= max(np.median(brightness), np.quantile(brightness, 0.95) / 2)
    ]
    profile = np.ma.median(bright, axis=1).filled(0)
    order = np.argsort(cube.wavelength)
    lit = order[profile[order] > 0.05 * max(np.median(profile), 0)]
    return cube.wavelength[lit], profile[lit]


def _sighting(name: str, place: float, wavelength: np.ndarray, profile: np.ndarray) -> Sighting:
    """The depth counts from the lower flank, so a slope or another line's wing has none."""
    speed = (wavelength / place - 1) * LIGHT_SPEED
    speed, profile = speed[abs(speed) < FLANK], profile[abs(speed) < FLANK]
    if not (near := np.flatnonzero(abs(speed) < LINE_REACH)).size:
        return Sighting(name, place, 0, 0)
    core = near[profile[near].argmin()]
    flank = min(profile[: core + 1].max(), profile[core:].max())
    if (depth := 1 - profile[core] / flank) < SHALLOWEST:
        return Sighting(name, place, 0, 0)
    fine = np.linspace(speed[0], speed[-1], 1000)
    inner = np.maximum(flank * (1 - depth / 2) - np.interp(fine, speed, profile), 0)
    return Sighting(name, place, depth, float(fine @ inner / (inner.sum() or 1)))


def _apart(one: Sighting, other: Sighting) -> float:
    """In km/s."""
    return abs(one.place / other.place - 1) * LIGHT_SPEED


def _is_vacuum(
    cube: Cube, air: list[Sighting], vacuum: list[Sighting], named: Mapping[str, Line]
) -> bool:
    twins = [
        (a, v) for a in air for v in vacuum if a.depth and v.depth and _apart(a, v) < LINE_REACH
    ]
    either = {sighting for pair in twins for sighting in pair}
    for_air, for_vacuum = (
        max((s.depth for s in seen if s not in either), default=0) for seen in (air, vacuum)
    )
    if max(for_air, for_vacuum) > CLEARLY * min(for_air, for_vacuum):
        return for_vacuum > for_air
    if not twins:
        return cube.medium == "vacuum"
    return _settle(cube, twins, named, lacks_a_line=not all(sighting.depth for sighting in air))


def _settle(
    cube: Cube,
    twins: list[tuple[Sighting, Sighting]],
    named: Mapping[str, Line],
    lacks_a_line: bool,
) -> bool:
    """Whether it is vacuum, where one absorption could be a line in air or another in vacuum."""
    if any(v.name in named for _, v in twins):
        return True
    if any(a.name in named and _apart(a, v) < BENEFIT for a, v in twins):
        return False  # the user gave the line itself in vacuum
    (air, vacuum), air_is_named = twins[0], any(a.name in named for a, _ in twins)
    expected = lacks_a_line or (cube.medium == "vacuum" if cube.medium else not air_is_named)
    if abs(vacuum.speed) < abs(air.speed) + (BENEFIT if expected else -BENEFIT):
        return True
    if (cube.medium == "vacuum" or lacks_a_line) and not air_is_named:
        raise InputError(
            f"{cube.name}: its line may be {vacuum.name} in vacuum, moving at {vacuum.speed:+.1f}"
            f" km/s, or {air.name} in air; name one in `lines`"
        )
    return False
