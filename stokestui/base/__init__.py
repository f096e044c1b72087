"""Errors, files, units and threads: what every package needs, with no numerical library."""
