"""Levenberg-Marquardt for any atmosphere, on the lanes of a CPU and on a GPU."""
