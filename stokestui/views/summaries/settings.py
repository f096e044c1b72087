"""An item's settings."""

from rich.table import Table

from stokestui.base.validation import Model
from stokestui.views.summaries.text import facts
from stokestui.workspace.typed import as_typed


def settings_facts(item: Model, defaults: bool = False) -> Table:
    settings = item.model_dump(mode="json", exclude_none=True, exclude_unset=not defaults)
    return facts((key, as_typed(value)) for key, value in settings.items())
