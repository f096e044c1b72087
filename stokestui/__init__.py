"""Turn Stokes spectra into vector magnetic fields."""

from typing import TYPE_CHECKING

from stokestui.lazy import exports

__version__ = "0.1.0"

if TYPE_CHECKING:
    from stokestui import jobs as jobs
    from stokestui import residuals as residuals
    from stokestui import synchrotron as synchrotron
    from stokestui.errors import InputError as InputError
    from stokestui.errors import StaleWarning as StaleWarning
    from stokestui.evaluation import compare as compare
    from stokestui.instruments import from_array as from_array
    from stokestui.instruments import read as read
    from stokestui.instruments import read_maps as read_maps
    from stokestui.inversion import disambiguate as disambiguate
    from stokestui.inversion import fitted as fitted
    from stokestui.inversion import invert as invert
    from stokestui.lines import Line as Line
    from stokestui.maps import Maps as Maps
    from stokestui.milne.simulator import simulate as simulate
    from stokestui.milne.synthesis import synthesize as synthesize
    from stokestui.networks.model import load_model as load_model
    from stokestui.networks.training import train as train
    from stokestui.observation import Observation as Observation
    from stokestui.quantities import Flag as Flag
    from stokestui.studies import study as study
    from stokestui.views.report import report as report
    from stokestui.workspace import Workspace as Workspace

_HOMES = {
    "Flag": "quantities",
    "InputError": "errors",
    "Line": "lines",
    "Maps": "maps",
    "Observation": "observation",
    "StaleWarning": "errors",
    "Workspace": "workspace",
    "compare": "evaluation",
    "disambiguate": "inversion",
    "fitted": "inversion",
    "from_array": "instruments",
    "invert": "inversion",
    "jobs": "jobs",
    "load_model": "networks.model",
    "read": "instruments",
    "read_maps": "instruments",
    "report": "views.report",
    "residuals": "residuals",
    "study": "studies",
    "simulate": "milne.simulator",
    "synchrotron": "synchrotron",
    "synthesize": "milne.synthesis",
    "train": "networks.training",
}
__all__, __getattr__, __dir__ = exports(_HOMES)
