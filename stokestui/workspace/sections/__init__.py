"""One module for each section of workspace.toml: its keys, what it needs, and its step.

Every command loads these modules, so each imports its science inside the step that uses it.
"""

from stokestui.workspace.sections.base import Item
from stokestui.workspace.sections.comparisons import ComparisonItem
from stokestui.workspace.sections.models import ModelItem
from stokestui.workspace.sections.observations import ObservationItem
from stokestui.workspace.sections.regions import RegionItem
from stokestui.workspace.sections.residuals import ResidualItem
from stokestui.workspace.sections.results import ResultItem
from stokestui.workspace.sections.studies import StudyItem
from stokestui.workspace.sections.surrogates import SurrogateItem
from stokestui.workspace.sections.tables import TableItem

# In the order in which they are listed and offered.
KINDS: tuple[type[Item], ...] = (
    ObservationItem,
    ResultItem,
    ModelItem,
    ComparisonItem,
    ResidualItem,
    RegionItem,
    StudyItem,
    TableItem,
    SurrogateItem,
)
