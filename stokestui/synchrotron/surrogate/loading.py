"""A surrogate from its folder, whichever program trained it."""

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.synchrotron.surrogate.folders import NN_CONFIG, describing_file
from stokestui.synchrotron.surrogate.model import Surrogate, read_surrogate
from stokestui.synchrotron.surrogate.neurosynchro import Neurosynchro


def load(folder: PathLike, rho_q: str | None = None) -> Surrogate | Neurosynchro:
    """The surrogate that `Surrogate.save` wrote to a folder, or that neurosynchro trained in it.

    For the latter, `rho_q` says whose sign its training set had; rimphony's by default.
    """
    file = describing_file(folder)
    if file.name == NN_CONFIG:
        return Neurosynchro(file.parent, rho_q)
    if rho_q:
        raise InputError(f"{file.parent}: is not neurosynchro's, so its sign of rho_Q is known")
    return read_surrogate(file.parent)
