"""The edits that move outputs. They wait for the jobs that know an item by its name."""

from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.jobs.board import Board
from stokestui.jobs.reports import ACTIVE
from stokestui.workspace import Workspace
from stokestui.workspace.edit import renaming
from stokestui.workspace.edit.history import last_edit
from stokestui.workspace.edit.references import dependents


def rename(workspace: Workspace, section: str, name: str, new: str) -> None:
    _check_no_job(workspace, name)
    workspace.rename(section, name, new)


def undo(root: Path) -> str:
    if renamed := last_edit(root / WORKSPACE_FILE).renamed:
        _check_no_job(Workspace(root), renamed[1])
    return renaming.undo(root)


def _check_no_job(workspace: Workspace, name: str) -> None:
    affected = dependents(workspace.config, name)
    for job in Board(workspace).jobs():
        for step, report in job.steps.items():
            if report.state in ACTIVE and step.partition("/")[0] in affected:
                raise InputError(f"{step} is {report.state}; wait for it, or cancel it")
