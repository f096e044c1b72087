"""Renaming an item together with its outputs, and undoing that or any other edit."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel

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

MOVE = ".move"  # in outputs/, while they follow a new name


def rename(root: Path, section: str, name: str, new: str) -> None:
    """An instrument or a line has no outputs, and those that hold its name go stale."""
    workspace, label = Store(root), f"the renaming of {name} to {new}"
    if name not in workspace.config.items or workspace.item(name).section != section:
        with remembered(workspace.file, label):
            editing.rename(workspace.file, section, name, new)
        return
    move = _Move.checked(workspace, name, new)
    with move.announced(workspace.outputs):
        with remembered(workspace.file, label, (name, new)):
            editing.rename(workspace.file, section, name, new)
        try:
            move.carry_out(Store(root))
        except (InputError, OSError):
            with suppress(InputError, OSError):
                back = _Move.checked(Store(root), new, name, back=True)
                take_back(workspace.file)
                back.carry_out(Store(root))
            raise


def undo(root: Path) -> str:
    """Take back the last edit, even one that broke the file, and return its label."""
    edit = last_edit(file := root / WORKSPACE_FILE)
    if not edit.renamed:
        take_back(file)
        return edit.label
    finish_move(workspace := Store(root))
    move = _Move.checked(workspace, *edit.renamed[::-1], back=True)
    with move.announced(workspace.outputs):
        take_back(file)
        move.carry_out(Store(root))
    return edit.label


def finish_move(workspace: Store) -> None:
    """Let the outputs follow a rename whose process was stopped."""
    path, items = workspace.outputs / MOVE, workspace.config.items
    with suppress(OSError, ValueError):  # there is none, or its process still lives
        refuse_links(workspace.outputs, path)
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with suppress(ValueError):  # it is damaged
                move = _Move.model_validate_json(path.read_bytes())
                is_folder = "/" not in move.old and move.old[:1] not in ("", ".")
                if is_folder and move.new in items and move.old not in items:
                    move.carry_out(workspace)
            path.unlink()


class _Move(BaseModel, defer_build=True):
    """What must follow a new name under outputs/.

    A record names what it was made from, and holds the identity of that one's record. So the
    records of all that depend on the item are written again, each after those that it needs.
    """

    old: str
    new: str
    before: dict[str, str]  # the identity that each step and series had, by its new name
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
        for whole in (workspace.outputs / name for name in names):
            for folder in whole, *scans_in(whole):
                if record := read_record(folder):
                    records.setdefault(folder.relative_to(workspace.outputs).as_posix(), record)
        before = {step_named(n, old, new): r.identity for n, r in records.items() if r}
        return cls(old=old, new=new, before=before, unfinished=unfinished)

    @contextmanager
    def announced(self, outputs: Path) -> Iterator[None]:
        """Keep it on disk until the block ends, for `finish_move` in case of a kill or Ctrl+C."""
        if not outputs.is_dir():
            yield
            return
        refuse_links(outputs, path := outputs / MOVE)
        with path.open("wb") as file:
            with suppress(OSError):  # a disk without locks
                fcntl.flock(file, fcntl.LOCK_EX)
            file.write(self.model_dump_json().encode())
            file.flush()
            try:
                yield
            except Exception:
                path.unlink(missing_ok=True)
                raise
            path.unlink(missing_ok=True)

    def carry_out(self, workspace: Store) -> None:
        """In the workspace as it is after the edit. It may be done again, from any point."""
        workspace.item(self.new)
        self._move_folders(workspace)
        survey, identities = workspace.survey(), dict[str, str]()
        for name in dependents(workspace.config, self.new):
            item, whole = workspace.item(name), workspace.outputs / name
            for folder in whole, *scans_in(whole):
                if (record := read_record(folder)) and record.recipe.section == item.section:
                    recipe = self._followed(item, record.recipe, identities)
                    followed = Record.parse(record.part(Record) | {"recipe": recipe})
                    step = folder.relative_to(workspace.outputs).as_posix()
                    identities[self.before.get(step, record.identity)] = followed.identity
                    if recipe != record.recipe:
                        refuse_links(workspace.outputs, folder / RECORD)
                        write_toml(folder / RECORD, followed)
            before = self.before.get(name) if name in workspace.config.series else None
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
