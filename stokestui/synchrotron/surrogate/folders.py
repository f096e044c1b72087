"""The files of a surrogate's folder, ours or neurosynchro's, by their names alone."""

from pathlib import Path

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike
from stokestui.learning.history import WEIGHTS
from stokestui.settings.files import expanded
from stokestui.settings.synchrotron import ORIGIN

DESCRIPTION, NN_CONFIG = "surrogate.toml", "nn_config.toml"
# What neurosynchro has a network for, each in NAME.h5.
RESULTS = (
    "j_I", "alpha_I", "rho_Q", "rho_V",
    "j_frac_pol", "alpha_frac_pol", "j_V_share", "alpha_V_share", "rho_Q_sign",
)  # fmt: skip


def describing_file(path: PathLike, root: Path = Path()) -> Path:
    """The surrogate.toml or else the nn_config.toml of a folder, or whichever of them is named."""
    path = root / expanded(str(path))
    if not path.exists():
        raise InputError(f"{path}: no such folder")
    for name in DESCRIPTION, NN_CONFIG:
        if (file := path if path.name == name else path / name).is_file():
            return file
    raise InputError(f"{path}: is not a folder with {DESCRIPTION} or neurosynchro's {NN_CONFIG}")


def surrogate_files(path: PathLike, root: Path = Path()) -> list[Path]:
    """Those that are there, of the files that make up a surrogate."""
    first = describing_file(path, root)
    ours, theirs = [WEIGHTS, "history.csv"], [*(f"{name}.h5" for name in RESULTS), ORIGIN]
    others = map(first.with_name, ours if first.name == DESCRIPTION else theirs)
    return [first, *filter(Path.is_file, others)]
