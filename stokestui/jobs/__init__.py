"""Runs as detached processes, which report through files and outlive the terminal."""

from stokestui.jobs.board import Board, Entry, entries
from stokestui.jobs.launching import follow, start, watch
from stokestui.jobs.reports import Job, Step

__all__ = ["Board", "Entry", "Job", "Step", "entries", "follow", "start", "watch"]
