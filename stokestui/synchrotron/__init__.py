"""Coefficients of polarised synchrotron transfer: exact, tabulated and learnt."""

from typing import TYPE_CHECKING

from stokestui.lazy import exports

if TYPE_CHECKING:
    from stokestui.settings.synchrotron import COEFFICIENTS as COEFFICIENTS
    from stokestui.synchrotron.calculation import exact as exact
    from stokestui.synchrotron.rays import ray_test as ray_test
    from stokestui.synchrotron.sampling import make_table as make_table
    from stokestui.synchrotron.scaling import rotate as rotate
    from stokestui.synchrotron.summary import summarise as summarise
    from stokestui.synchrotron.surrogate import Surrogate as Surrogate
    from stokestui.synchrotron.surrogate import load as load
    from stokestui.synchrotron.tables import Table as Table
    from stokestui.synchrotron.tables import read_table as read_table
    from stokestui.synchrotron.training import train as train
    from stokestui.synchrotron.transfer import integrate as integrate

__all__, __getattr__, __dir__ = exports(
    {
        "COEFFICIENTS": "settings.synchrotron",
        "Surrogate": "synchrotron.surrogate",
        "Table": "synchrotron.tables",
        "exact": "synchrotron.calculation",
        "integrate": "synchrotron.transfer",
        "load": "synchrotron.surrogate",
        "make_table": "synchrotron.sampling",
        "ray_test": "synchrotron.rays",
        "read_table": "synchrotron.tables",
        "rotate": "synchrotron.scaling",
        "summarise": "synchrotron.summary",
        "train": "synchrotron.training",
    }
)
