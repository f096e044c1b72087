"""Changing workspace.toml: what to add, values as people type them, and the edit itself."""
