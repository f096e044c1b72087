"""What a step finds in the place of its output, and must not destroy."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.workspace.records import RECORD, read_record, scans_in
from stokestui.workspace.store import Store


def check_replaceable(workspace: Store, name: str, inputs: Iterable[Path]) -> None:
    """Publishing deletes the folder, so it may hold neither scans nor anything that is read."""
    if not (folder := workspace.outputs / name).exists():
        return
    if scans := scans_in(folder):
        raise InputError(
            f"{folder}: holds {len(scans)} finished scans, and {name} is not a series now;"
            " move or delete that folder, or choose another name"
        )
    made, precious = _made_in(folder), set(map(Path.resolve, inputs))
    if not (folder.is_dir() and made.issuperset(folder.iterdir())):  # rare, and slow to look into
        precious |= _all_inputs(workspace) - set(map(Path.resolve, made))
    place = folder.resolve()
    for file in precious:
        if file.is_relative_to(place):
            raise InputError(f"{file}: is an input, inside the folder that {name} replaces")


def clear_for_scans(workspace: Store, series: str) -> None:
    """Remove the output from before the item became a series, or it would pass for current."""
    folder = workspace.outputs / series
    if not (folder / RECORD).is_file():
        return
    inputs = _all_inputs(workspace)
    # The record goes last, since it lists the others.
    for file in sorted(_made_in(folder), key=lambda file: file.name == RECORD):
        if file.resolve() not in inputs and not file.is_dir():
            file.unlink(missing_ok=True)


def _made_in(folder: Path) -> set[Path]:
    record = read_record(folder)
    return {folder / file for file in (RECORD, *(record.outputs if record else ()))}


def _all_inputs(workspace: Store) -> set[Path]:
    found = set[Path]()
    for name in workspace.config.items:
        with suppress(InputError):  # which that item reports when it is made
            for step in workspace.steps.each(name):
                with suppress(InputError):
                    found.update(map(Path.resolve, workspace.item(step).inputs(workspace.root)))
    return found
