"""The state of a workspace's items."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from stokestui.display.text import duration, facts, plain, table
from stokestui.workspace import State, Status

COLOURS = {State.DONE: "green", State.STALE: "yellow", State.MISSING: "dim"}


def state_text(state: State) -> Text:
    return plain(state, COLOURS[state])


def status_table(statuses: Iterable[Status]) -> Table:
    rows = ((s.name, s.section, state_text(s.state), "\n".join(_notes(s))) for s in statuses)
    return table(("Name", "Section", "State", "Notes"), rows, left=4)


def status_facts(status: Status) -> Table:
    rows: list[tuple[str, object]] = [("Name", f"{status.section}.{status.name}")]
    rows += [("State", state_text(status.state)), *(("Because", r) for r in status.reasons)]
    if record := status.record:
        when = record.finished.astimezone().strftime("%Y-%m-%d %H:%M")
        rows += [("Made", f"{when} on {record.host}, in {duration(record.seconds)}")]
        rows += [("Data", "simulated")] * record.simulated
    return facts(rows)


def _notes(status: Status) -> list[str]:
    return status.reasons or ["simulated data"] * bool(status.record and status.record.simulated)
