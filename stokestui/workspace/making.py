"""One step from claim to publication."""

import socket
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from stokestui import __version__
from stokestui.errors import InputError
from stokestui.files import write_toml
from stokestui.parallel import Progress
from stokestui.workspace.plan import State, Survey
from stokestui.workspace.records import RECORD, Recipe, Record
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
    with stage.claimed(waiting=lambda: progress(0, 0)):
        survey = workspace.survey()  # only now: another run may have made it in the meantime
        if survey.status(name).state == State.DONE and not force:
            return False
        recipe, started = _recipe(survey, name), datetime.now(UTC)
        for source in recipe.inputs:
            if (workspace.root / source).resolve().is_relative_to(stage.published.resolve()):
                raise InputError(f"{source}: is an input, inside the folder that {name} replaces")
        stage.prepare(f"{__version__} {recipe.digest}")
        task = Task(workspace, name, stage.new, stage.checkpoint, recipe, resources, progress, {})
        simulated = make(item, task)
        try:
            if _recipe(workspace.survey(), name) != recipe:
                raise InputError(f"an input of {name} changed while it was being made")
        except InputError:
            stage.discard_checkpoint()
            raise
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
        stage.publish()
        for file in files:
            hashes.moved(file, stage.published / file.name)
        hashes.save()
    return True


def _recipe(survey: Survey, name: str) -> Recipe:
    recipe = survey.recipe(name)
    for need in map(survey.status, recipe.needs):
        if need.state != State.DONE:
            why = "; ".join(need.reasons) or "it has not been made"
            raise InputError(f"{name} needs {need.name}, which is {need.state} now: {why}")
    return recipe
