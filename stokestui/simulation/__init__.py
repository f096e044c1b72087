"""Simulated observations, with the atmospheres that they came from."""
