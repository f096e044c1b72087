"""The settings and the state of a workspace's items and jobs."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from stokestui.base.validation import Model
from stokestui.jobs import Entry, Job, Step
from stokestui.views.text import duration, facts, figure, plain, table
from stokestui.workspace.edit.typed import as_typed

COLOURS = {
    **dict.fromkeys(("done", "made", "up to date"), "green"),
    **dict.fromkeys(("stale", "cancelled", "skipped"), "yellow"),
    **dict.fromkeys(("running", "queued"), "cyan"),
    **dict.fromkeys(("failed", "lost"), "red"),
}


def settings_facts(item: Model, defaults: bool = False) -> Table:
    settings = item.model_dump(mode="json", exclude_none=True, exclude_unset=not defaults)
    if defaults and "simulate" in settings and "atmosphere" in settings:  # which is then drawn
        settings["simulate"]["atmosphere"] = settings["atmosphere"]
    return facts((key, as_typed(value)) for key, value in settings.items())


def state_text(state: str) -> Text:
    return plain(state, COLOURS.get(state, ""))


def reasons(entry: Entry) -> list[str]:
    """Why an item is not done."""
    if entry.state == "lost":
        return ["its process died; running it again resumes it"]
    if entry.step and entry.step.error:
        return [entry.step.error]
    own = entry.status.reasons if entry.status else []
    cancelled = entry.step and entry.step.state == "cancelled"
    return [cancellation(entry), *own] if cancelled else own


def cancellation(entry: Entry) -> str:
    """How far a cancelled step came, and what running it again does."""
    how_far = f"cancelled {_reached(entry.step)}".rstrip() if entry.step else "cancelled"
    if entry.resumable:
        return f"{how_far}; run it again, unchanged, and it resumes"
    return f"{how_far}, with no saved work to resume from"


def _reached(step: Step) -> str:
    return f"at {step.done / step.total:.0%}" if step.total else ""


def entry_table(entries: Iterable[Entry]) -> Table:
    def notes(entry: Entry) -> str:
        if entry.step and entry.state == "running":
            return progress_text(entry.step)
        record = entry.status and entry.status.record
        return "\n".join(reasons(entry)) or (
            "simulated data" if record and record.simulated else ""
        )

    rows = ((e.name, e.section, state_text(e.state), notes(e)) for e in entries)
    return table(("Name", "Section", "State", "Notes"), rows, left=4)


def entry_facts(entry: Entry) -> Table:
    rows: list[tuple[str, object]] = [("Name", f"{entry.section}.{entry.name}")]
    rows += [("State", state_text(entry.state)), *(("Because", why) for why in reasons(entry))]
    if record := entry.status and entry.status.record:
        when = record.finished.astimezone().strftime("%Y-%m-%d %H:%M")
        rows += [("Made", f"{when} on {record.host}, in {duration(record.seconds)}")]
        if record.simulated:
            rows.append(("Data", "simulated"))
    return facts(rows)


def progress_text(step: Step) -> str:
    if step.notice:
        return step.notice
    if not step.total:
        return step.note if step.watching else "starting"
    share = f"{step.done / step.total:.0%}"
    if step.seconds_left is None:
        return share
    rate = f", {figure(float(f'{step.rate:.3g}'))} {step.unit}/s" if step.unit else ""
    return f"{share}{rate}, {duration(step.seconds_left)} left"


def progress_line(name: str, step: Step, bar: int = 0) -> Text:
    line = plain(f"{name}: ")
    if step.state != "running":
        return line + state_text(step.state)
    if bar:
        filled = bar * step.done // max(step.total, 1)
        line.append("█" * filled, "cyan").append("─" * (bar - filled) + " ", "dim")
    return line.append(progress_text(step))


def job_table(jobs: Iterable[Job]) -> Table:
    def notes(step: Step) -> str:
        if step.state == "running":
            return progress_text(step)
        if step.state == "cancelled" and step.total:
            return f"{_reached(step)}; a new run resumes what was saved"
        return step.error or (duration(step.seconds) if step.state == "made" else "")

    rows = (
        (name, state_text(step.state), f"{job.host}:{job.pid}", notes(step))
        for job in jobs
        for name, step in job.steps.items()
    )
    return table(("Step", "State", "Process", "Notes"), rows, left=4)
