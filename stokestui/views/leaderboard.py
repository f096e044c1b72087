"""Every model's held-out errors, with the settings in which the models differ."""

from collections.abc import Mapping
from typing import Any

from stokestui.base.errors import InputError
from stokestui.networks.description import read_description
from stokestui.views.text import Sheet, figure, table
from stokestui.workspace import Status, Workspace
from stokestui.workspace.edit.typed import as_typed


def leaderboard(
    workspace: Workspace, statuses: Mapping[str, Status], column: int = 1, descending: bool = False
) -> Sheet:
    settings = {
        name: item.model_dump(mode="json") for name, item in workspace.config.models.items()
    }
    first = next(iter(settings.values()), {})
    keys = [key for key in first if any(other[key] != first[key] for other in settings.values())]
    rows: list[list[Any]] = [
        [
            name,
            *_errors(workspace, name),
            statuses[name].state if name in statuses else "",
            *map(own.get, keys),
        ]
        for name, own in settings.items()
    ]
    headings = ["Model", "B (G)", "Incl. (deg)", "Azim. (deg)", "State", *keys]
    column %= len(headings)
    headings[column] += " ▼" if descending else " ▲"
    known = sorted(
        (row for row in rows if row[column] is not None),
        key=lambda row: as_typed(row[column]) if isinstance(row[column], dict) else row[column],
        reverse=descending,
    )
    return table(
        headings,
        (
            [
                row[0],
                *map(figure, row[1:4]),
                *("default" if v is None else as_typed(v) for v in row[4:]),
            ]
            for row in known + [row for row in rows if row[column] is None]
        ),
    )


def _errors(workspace: Workspace, name: str) -> list[float | None]:
    try:
        return list(read_description(workspace.output(name)).training.validation_mae.values())
    except InputError:
        return [None] * 3
