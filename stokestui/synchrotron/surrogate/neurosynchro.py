"""The nine networks of a folder that neurosynchro trained, as one surrogate."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.synchrotron.surrogate.approximator import Approximator
from stokestui.synchrotron.surrogate.folders import RESULTS
from stokestui.synchrotron.surrogate.keras import read_stack
from stokestui.synchrotron.surrogate.nn_config import NeurosynchroDescription, read_nn_config


class Neurosynchro(Approximator):
    description: NeurosynchroDescription

    def __init__(self, folder: Path, rho_q: str | None = None) -> None:
        self.description = read_nn_config(folder, rho_q)
        files = {name: folder / f"{name}.h5" for name in RESULTS}
        if missing := [file.name for file in files.values() if not file.exists()]:
            raise InputError(f"{folder}: lacks {', '.join(missing)}; all nine must be trained")
        inputs = len(self.description.params)
        self._networks = {name: read_stack(file, inputs) for name, file in files.items()}

    @np.errstate(all="ignore")  # a network may leave its mapping's domain, which gives NaN
    def unit_coefficients(self, parameters: Mapping[str, np.ndarray]) -> np.ndarray:
        inputs = np.column_stack(
            [c.normalised(parameters[c.name]) for c in self.description.params]
        )
        found = {
            own.name: own.physical(self._networks[own.name].predict(inputs))
            for own in self.description.results
            if own.name in RESULTS
        }
        (j_q, j_v), (alpha_q, alpha_v) = (
            _q_and_v(found[f"{x}_I"] * found[f"{x}_frac_pol"], found[f"{x}_V_share"])
            for x in ("j", "alpha")
        )
        # As in neurosynchro, the sign is a factor that is not rounded to ±1.
        rho_q = found["rho_Q"] * found["rho_Q_sign"] * self.description.origin.rho_q_factor
        return np.column_stack(
            [found["j_I"], found["alpha_I"], j_q, alpha_q, j_v, alpha_v, rho_q, found["rho_V"]]
        )


def _q_and_v(polarised: np.ndarray, v_share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return -np.sqrt(1 - v_share**2) * polarised, v_share * polarised
