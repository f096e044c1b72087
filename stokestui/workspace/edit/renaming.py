"""Renaming an item together with its outputs, and undoing that or any other edit."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from stokestui.base.errors import InputError
from stokestui.base.files import write_text, write_toml
from stokestui.base.finding import WORKSPACE_FILE
from stokestui.workspace.edit import editing
from stokestui.workspace.edit.history import last_edit, remembered, take_back
from stokestui.workspace.edit.references import dependents, step_named, with_name
from stokestui.workspace.records import RECORD, Recipe, Record, read_record, scans_in
from stokestui.workspace.run.staging import Stage, refuse_links
from stokestui.workspace.sections import Item
from stokestui.workspace.store import Store


def rename(root: Path, section: str, name: str, new: str) -> None:
    """An instrument or a line has no outputs, and those that hold its name go stale."""
    workspace, label = Store(root), f"the renaming of {name} to {new}"
    if name not in workspace.config.items or workspace.item(name).section != section:
        with remembered(workspace.file, label):
            editing.rename(workspace.file, section, name, new)
        return
    move = _Move.checked(workspace, name, new)
    with remembered(workspace.file, label, (name, new)):
        editing.rename(workspace.file, section, name, new)
    try:
        move.carry_out(Store(root))
    except (InputError, OSError):
        with suppress(InputError, OSError):
            undo(root)
        raise


def undo(root: Path) -> str:
    """Take back the last edit, even one that broke the file, and return its label."""
    edit = last_edit(file := root / WORKSPACE_FILE)
    move = _Move.checked(Store(root), *edit.renamed[::-1], back=True) if edit.renamed else None
    take_back(file)
    if move:
        move.carry_out(Store(root))
    return edit.label


class _Move(NamedTuple):
    """What must follow a new name under outputs/.

    A record names what it was made from, and holds the identity of that one's record. So the
    records of all that depend on the item are written again, each after those that it needs.
    """

    old: str
    new: str
    series: dict[str, str]  # the identity of each, which no record on disk has
    unfinished: dict[str, Recipe]  # of the steps that have a checkpoint

    @classmethod
    def checked(cls, workspace: Store, old: str, new: str, back: bool = False) -> "_Move":
        """From the workspace as it is before the edit."""
        workspace.item(old)
        _check_place(workspace, old, new, back)
        survey, names = workspace.survey(), dependents(workspace.config, old)
        unfinished = {}
        for step in (step for name in names for step in workspace.steps.each(name)):
            if (stage := Stage(workspace.outputs, step)).folder.exists():
                _check_idle(stage, step)
            if stage.has_saved_work:
                with suppress(InputError):  # its inputs are gone, and it cannot resume
                    unfinished[step] = survey.recipe(step)
        records = {n: survey.status(n).record for n in names if n in workspace.config.series}
        return cls(old, new, {n: r.identity for n, r in records.items() if r}, unfinished)

    def carry_out(self, workspace: Store) -> None:
        """In the workspace as it is after the edit."""
        workspace.item(self.new)
        self._move_folders(workspace)
        survey, identities = workspace.survey(), dict[str, str]()
        for name in dependents(workspace.config, self.new):
            item, whole = workspace.item(name), workspace.outputs / name
            for folder in whole, *scans_in(whole):
                if (record := read_record(folder)) and record.recipe.section == item.section:
                    recipe = self._followed(item, record.recipe, identities)
                    followed = Record.parse(record.part(Record) | {"recipe": recipe})
                    identities[record.identity] = followed.identity
                    if recipe != record.recipe:
                        refuse_links(workspace.outputs, folder / RECORD)
                        write_toml(folder / RECORD, followed)
            before = self.series.get(self.old if name == self.new else name)
            if before and (together := survey.status(name).record):
                identities[before] = together.identity
        for step, recipe in self.unfinished.items():
            name = step_named(step, self.old, self.new)
            label = Stage(workspace.outputs, name).label
            digest = self._followed(workspace.item(name), recipe, identities).digest
            refuse_links(workspace.outputs, label)
            write_text(label, label.read_text().replace(recipe.digest, digest))
        with suppress(OSError):  # by which an open application knows to look at the records again
            os.utime(workspace.outputs)

    def _move_folders(self, workspace: Store) -> None:
        old, new = (Stage(workspace.outputs, name) for name in (self.old, self.new))
        if os.path.lexists(old.published):
            files = [file.relative_to(old.published) for file in old.published.rglob("*")]
            old.published.rename(new.published)
            for file in files:  # so that none is hashed again
                workspace.fingerprints.moved(old.published / file, new.published / file)
            workspace.fingerprints.save()
        if old.folder.exists():
            refuse_links(workspace.outputs, new.folder)
            if not _are_one(old.folder, new.folder):
                shutil.rmtree(new.folder, ignore_errors=True)  # what a removed item left
            old.folder.rename(new.folder)

    def _followed(self, item: Item, recipe: Recipe, identities: Mapping[str, str]) -> Recipe:
        settings = recipe.settings
        with suppress(InputError):  # settings that are no longer valid stay stale
            settings = with_name(item.parse(settings), settings, item.section, self.old, self.new)
        needs = {
            step_named(need, self.old, self.new): identities.get(identity, identity)
            for need, identity in recipe.needs.items()
        }
        return recipe.model_copy(update={"settings": settings, "needs": needs})


def _check_place(workspace: Store, old: str, new: str, back: bool) -> None:
    source, target = workspace.outputs / old, workspace.outputs / new
    for name, item in workspace.config.items.items():
        for path in (*item.paths(), *filter(None, [getattr(item, "series", None)])):
            if Path(os.path.normpath(workspace.root / path)).is_relative_to(source):
                raise InputError(f"{name} reads {path}, which would move; copy it elsewhere first")
    # The edit itself refuses a name that is taken, or that cannot be a folder.
    is_free = new not in workspace.config.items and target.parent == workspace.outputs
    is_left_over = is_free and not new.startswith(".") and os.path.lexists(target)
    if is_left_over and not _are_one(source, target) and (source.exists() or not back):
        raise InputError(
            f"{target}: holds the outputs of an earlier {new}; move or delete that folder, or"
            " choose another name"
        )


def _are_one(first: Path, second: Path) -> bool:
    """As when they differ in case, on a disk that ignores it."""
    return first.exists() and second.exists() and first.samefile(second)


def _check_idle(stage: Stage, name: str) -> None:
    attempts = count()

    def waiting() -> None:
        if next(attempts):
            raise InputError(f"{name} is being made; wait for it, or cancel it")

    with stage.claimed(waiting):
        pass
