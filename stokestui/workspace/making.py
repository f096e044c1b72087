"""One step from claim to publication."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from stokestui import __version__
from stokestui.errors import InputError
from stokestui.files import write_toml, writing_to
from stokestui.parallel import Progress
from stokestui.workspace.leftovers import check_replaceable, clear_for_scans
from stokestui.workspace.plan import State, Survey, with_needs
from stokestui.workspace.records import RECORD, Recipe, Record
from stokestui.workspace.resources import Resources
from stokestui.workspace.staging import Stage
from stokestui.workspace.steps import make
from stokestui.workspace.tasks import Task

if TYPE_CHECKING:
    from stokestui.workspace.workspace import Workspace

Stamps = dict[Path, tuple[int, int]]


def make_item(
    workspace: "Workspace", name: str, force: bool, resources: Resources, progress: Progress
) -> bool:
    item, stage, hashes = (
        workspace.item(name),
        Stage(workspace.outputs, name),
        workspace.fingerprints,
    )
    with stage.claimed(waiting=lambda: progress(0, 0)), writing_to(stage.published):
        survey = workspace.survey()  # only now: another run may have made it in the meantime
        if survey.status(name).state == State.DONE and not force:
            return False
        recipe, started = _recipe(survey, name), datetime.now(UTC)
        sources = _sources(workspace, survey, name)
        check_replaceable(workspace, name, sources)
        stage.prepare(f"{__version__} {recipe.digest}")
        task = Task(workspace, name, stage.new, stage.checkpoint, recipe, resources, progress, {})
        stamps = _stamps(sources)
        try:
            simulated = make(item, task)
        finally:  # a changed input is also the likeliest cause of a failure, and spoils the rest
            _check_unchanged(task, stage, stamps)
        files = sorted(stage.new.iterdir())
        record = Record(
            program=f"stokestui {__version__}",
            host=socket.gethostname(),
            started=started,
            finished=datetime.now(UTC),
            simulated=simulated,
            calibration=task.calibration or None,
            recipe=recipe,
            outputs={file.name: hashes.of(file) for file in files},
        )
        write_toml(stage.new / RECORD, record)
        if "/" in name:
            clear_for_scans(workspace, name.partition("/")[0])
        stage.publish()
        for file in files:
            hashes.moved(file, stage.published / file.name)
        hashes.save()
    return True


def _sources(workspace: "Workspace", survey: Survey, name: str) -> list[Path]:
    """The inputs of the step, and of all that it needs."""
    needed = with_needs(workspace.config, workspace.steps, [name])
    steps = [step for need in needed if need != name for step in workspace.steps.each(need)]
    recipes = [record.recipe for step in steps if (record := survey.status(step).record)]
    return [
        workspace.root / file for each in (survey.recipe(name), *recipes) for file in each.inputs
    ]


def _stamps(files: Iterable[Path]) -> Stamps:
    """These also tell of a file that was changed and changed back, as its hash does not."""
    stamps: Stamps = {}
    for file in files:
        with suppress(OSError):
            stamps[file] = (stat := file.stat()).st_ino, stat.st_mtime_ns
    return stamps


def _check_unchanged(task: Task, stage: Stage, before: Stamps) -> None:
    try:
        if _recipe(task.workspace.survey(), task.name) != task.recipe or _stamps(before) != before:
            raise InputError(f"an input of {task.name} changed while it was being made")
    except InputError:
        stage.discard_checkpoint()
        raise


def _recipe(survey: Survey, name: str) -> Recipe:
    recipe = survey.recipe(name)
    for need in map(survey.status, recipe.needs):
        if need.state != State.DONE:
            why = "; ".join(need.reasons) or "it has not been made"
            raise InputError(f"{name} needs {need.name}, which is {need.state} now: {why}")
    return recipe
