"""One step from claim to publication."""

import os
import socket
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from stokestui.base.errors import InputError
from stokestui.base.files import Stamp, stamp_of, stamps_of, write_toml, writing_to
from stokestui.base.parallel import Progress
from stokestui.base.version import __version__
from stokestui.workspace.leftovers import check_replaceable, clear_for_scans
from stokestui.workspace.plan import State, Survey, with_needs
from stokestui.workspace.records import RECORD, Recipe, Record, digest_of
from stokestui.workspace.resources import Resources
from stokestui.workspace.staging import Stage
from stokestui.workspace.steps import make
from stokestui.workspace.tasks import Task

if TYPE_CHECKING:
    from stokestui.workspace.workspace import Workspace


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
        inputs, made = _sources(workspace, survey, name)
        check_replaceable(workspace, name, inputs)
        read = [*inputs, *made]
        stamps = _stamps(workspace.root, read)
        # A killed step never checked its inputs, so the next one does that by this label.
        stage.prepare(f"{__version__} {recipe.digest} {digest_of({'stamps': stamps})}")
        task = Task(
            workspace.quiet(), name, stage.new, stage.checkpoint, recipe, resources, progress, {}
        )
        try:
            simulated = make(item, task)
        finally:  # a changed input is also the likeliest cause of a failure, and spoils the rest
            _check_unchanged(task, stage, read, stamps)
        files = stage.files()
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


def _sources(workspace: "Workspace", survey: Survey, name: str) -> tuple[list[Path], list[Path]]:
    """The inputs of the step and of all that it needs, and the outputs of what it needs."""
    needed = with_needs(workspace.config, workspace.steps, [name])
    steps = [step for need in needed if need != name for step in workspace.steps.each(need)]
    records = {step: record for step in steps if (record := survey.status(step).record)}
    recipes = survey.recipe(name), *(record.recipe for record in records.values())
    return (
        [workspace.root / file for recipe in recipes for file in recipe.inputs],
        [workspace.outputs / step / file for step in records for file in records[step].outputs],
    )


def _stamps(root: Path, files: Sequence[Path]) -> list[Stamp]:
    """These also tell of a file or a link that was changed and changed back, as no hash does."""
    ways = {part for file in files for part in (file, *file.parents)} - {root, *root.parents}
    links = sorted(stamp_of(part.lstat()) for part in ways if os.path.islink(part))
    return stamps_of(files) + links


def _check_unchanged(task: Task, stage: Stage, read: Sequence[Path], before: list[Stamp]) -> None:
    try:
        recipe = _recipe(task.workspace.survey(), task.name)
        if recipe != task.recipe or _stamps(task.workspace.root, read) != before:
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
