"""A folder with a workspace.toml, and the outputs made from it."""

from stokestui.workspace.plan import State, Status
from stokestui.workspace.workspace import Workspace

__all__ = ["State", "Status", "Workspace"]
