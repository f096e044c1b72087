"""A folder with a workspace.toml, and the outputs made from it."""

from stokestui.workspace.plan import State, Status
from stokestui.workspace.workspace import Outcome, Workspace

__all__ = ["Outcome", "State", "Status", "Workspace"]
