"""Milne-Eddington physics: synthesis, the solver, and simulated active regions."""
