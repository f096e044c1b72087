import pytest

from stokestui import synchrotron

RANGES = {"s": (20, 2e4), "theta": (0.2, 1.55), "p": (2, 4)}


@pytest.fixture(scope="session")
def table():
    return synchrotron.make_table(rows=4000, ranges=RANGES)


@pytest.fixture(scope="session")
def surrogate(table):
    return synchrotron.train(table, epochs=150, width=32)
