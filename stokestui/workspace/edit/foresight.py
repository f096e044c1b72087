"""What a form can know of an item before it is made."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.finding import find_files
from stokestui.base.validation import Keys
from stokestui.settings import ReadSettings
from stokestui.settings.atmospheres import MILNE_EDDINGTON
from stokestui.workspace.scans import find_scans
from stokestui.workspace.schema import Config
from stokestui.workspace.sections import ObservationItem

# The keys that choose an observation's frame, or pixels of it.
FRAME_KEYS = {"crop", "binning", "path", "series", "simulate", "axes", "scan", "instrument"}


def atmosphere_of(config: Config, settings: Keys) -> str:
    """The atmosphere that an item with these keys has, or where it comes from if that is unread."""
    if isinstance(named := settings.get("atmosphere"), str):
        return named
    if isinstance(simulated := settings.get("simulate"), Mapping):
        return atmosphere_of(config, dict(simulated))
    if source := settings.get("model") or settings.get("train"):
        item = config.items.get(str(source[0] if isinstance(source, list) else source))
        if not item:
            return "that of the model" if settings.get("model") else "that of the results"
        return atmosphere_of(config, item.model_dump(mode="json", exclude_unset=True))
    is_imported = settings.get("path") or settings.get("series")
    return "that of the file" if is_imported else MILNE_EDDINGTON


def check_frame(root: Path, config: Config, name: str, settings: Keys) -> None:
    """Refuse a crop or a binning that the frame of an observation has no room for."""
    from stokestui.data.selection import select  # NumPy and astropy are behind it

    item, shape = None, None
    with suppress(InputError):  # the edit reports a wrong key, and the run a wrong file
        item = ObservationItem.parse({k: v for k, v in settings.items() if v is not None})
        if item.crop.x or item.crop.y or item.binning > 1:
            shape = item.simulate.size if item.simulate else _frame_in_files(root, config, item)
    if item and shape:
        select(shape, item.crop, item.binning, item.stride, f"observations.{name}")


def _frame_in_files(root: Path, config: Config, item: ObservationItem) -> tuple[int, int] | None:
    """Of a series, that of its first scan."""
    from stokestui.instruments.layers import completed
    from stokestui.instruments.opening import open_cube

    paths = item.path or next(iter(find_scans(str(item.series), root).values()), None)
    if not paths:
        return None
    described = config.instrument_of(item, root)
    settings = completed(ReadSettings.parse(item.anchored(root).part(ReadSettings)), described)
    return open_cube(find_files(paths, root), settings, described.instrument.like).shape
