"""Which changes to the catalogue of lines would change what a step has made."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from stokestui.settings.lines import CATALOGUE, LIGHT_SPEED, Line

# km/s. A line that is not fitted is cut out of the spectra, unless it lies on a fitted one. What
# was kept of them does not show where a scan ended before that.
BLENDED, BEYOND_ENDS = 10, 100


def changed_lines(old: Mapping[str, Line], new: Mapping[str, Line], folder: Path) -> Iterator[str]:
    """Of the lines that differ, those that bear on the observation or the model in a folder.

    Only the output can tell, since a file names its own instrument and covers some of its lines.
    """
    before, after = CATALOGUE | dict(old), CATALOGUE | dict(new)
    names = [name for name in before | after if before.get(name) != after.get(name)]
    if not names:
        return
    try:
        fitted, grid = _spectra_of(folder)
    except (OSError, ValueError, LookupError, TypeError):  # the damage is a reason of its own
        return

    def is_cut_out(wavelength: float) -> bool:
        doppler = wavelength / LIGHT_SPEED
        margin = BEYOND_ENDS * doppler
        is_blended = any(abs(wavelength - other) < BLENDED * doppler for other in fitted.values())
        return min(grid) - margin < wavelength < max(grid) + margin and not is_blended

    for name in names:
        places = [lines[name].wavelength for lines in (before, after) if name in lines]
        stayed = len(places) == 2 and places[0] == places[1]
        if name in fitted or (not stayed and any(map(is_cut_out, places))):
            yield name


def _spectra_of(folder: Path) -> tuple[dict[str, float], list[float]]:
    """The wavelengths of the fitted lines by name, and those of the spectra."""
    if (path := folder / "observation.json").exists():
        summary = json.loads(path.read_bytes())
        return summary["lines"], summary["wavelength"]
    from stokestui.networks.description import read_description

    grid = read_description(folder).grid
    return {name: line.wavelength for name, line in grid.lines.items()}, list(grid.wavelength)
