"""Plots: in text for a terminal, and as matplotlib figures."""
