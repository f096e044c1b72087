"""One step from claim to publication."""

import os
import socket
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.files import Stamp, stamp_of, stamps_of, write_toml, writing_to
from stokestui.base.parallel import Progress
from stokestui.base.version import PROGRAM, __version__
from stokestui.workspace.plan import State, Survey
from stokestui.workspace.records import RECORD, Recipe, Record, digest_of
from stokestui.workspace.run.cluster import Order, spread
from stokestui.workspace.run.leftovers import check_replaceable, clear_for_scans
from stokestui.workspace.run.resources import Resources
from stokestui.workspace.run.staging import Stage
from stokestui.workspace.sections.base import Task
from stokestui.workspace.store import Store


def make_item(
    workspace: Store, name: str, force: bool, resources: Resources, progress: Progress
) -> bool:
    """Make one item or scan whose needs are done. False if it already is."""
    item, stage = workspace.item(name), Stage(workspace.outputs, name)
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
        order = Order(workspace.root, name, recipe.digest, resources.device)
        address = resources.scheduler
        task = Task(
            workspace=workspace.quiet(),
            name=name,
            instrument=workspace.config.instrument_of(item, workspace.root),
            folder=stage.new,
            checkpoint=stage.checkpoint,
            threads=resources.threads,
            device=resources.device,
            progress=progress,
            spread=partial(spread, workspace, order, address, progress) if address else None,
        )
        try:
            outcome = item.make(task)
        finally:  # a changed input is also the likeliest cause of a failure, and spoils the rest
            _check_unchanged(workspace, name, stage, recipe, read, stamps)
        files = stage.files()
        record = Record(
            program=PROGRAM,
            host=socket.gethostname(),
            started=started,
            finished=datetime.now(UTC),
            simulated=outcome.simulated,
            calibration=outcome.calibration,
            recipe=recipe,
            outputs={file.name: workspace.fingerprints.of(file) for file in files},
        )
        write_toml(stage.new / RECORD, record)
        if "/" in name:
            clear_for_scans(workspace, name.partition("/")[0])
        stage.publish()
        for file in files:
            workspace.fingerprints.moved(file, stage.published / file.name)
        workspace.fingerprints.save()
    return True


def _sources(workspace: Store, survey: Survey, name: str) -> tuple[list[Path], list[Path]]:
    """The inputs of the step and of all that it needs, and the outputs of what it needs."""
    needed = workspace.steps.with_needs([name])
    steps = [step for need in needed if need != name for step in workspace.steps.each(need)]
    records = {step: record for step in steps if (record := survey.status(step).record)}
    recipes = survey.recipe(name), *(record.recipe for record in records.values())
    return (
        [workspace.root / file for recipe in recipes for file in recipe.inputs],
        [workspace.outputs / step / file for step in records for file in records[step].outputs],
    )


def _stamps(root: Path, files: Sequence[Path]) -> list[Stamp]:
    """The stamps of files and of the links to them, which show even a change that was undone."""
    ways = {part for file in files for part in (file, *file.parents)} - {root, *root.parents}
    links = sorted(stamp_of(part.lstat()) for part in ways if os.path.islink(part))
    return stamps_of(files) + links


def _check_unchanged(
    workspace: Store,
    name: str,
    stage: Stage,
    recipe: Recipe,
    read: Sequence[Path],
    stamps: list[Stamp],
) -> None:
    try:
        if _recipe(workspace.survey(), name) != recipe or _stamps(workspace.root, read) != stamps:
            raise InputError(f"an input of {name} changed while it was being made")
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
