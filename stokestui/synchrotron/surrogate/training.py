"""From a table to a trained surrogate."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike, Paths
from stokestui.base.parallel import Progress, silent
from stokestui.learning.learner import Learner, Schedule
from stokestui.learning.optimising import Dataset, optimise, seeded
from stokestui.settings.synchrotron import COEFFICIENTS, MappingName, SurrogateSettings, check_names
from stokestui.synchrotron.surrogate.description import SurrogateDescription
from stokestui.synchrotron.surrogate.forward import Layers, activation
from stokestui.synchrotron.surrogate.mappings import Input, Output, features_of, terms_of, unbounded
from stokestui.synchrotron.surrogate.model import Surrogate
from stokestui.synchrotron.surrogate.scoring import Errors, errors_on, scores_of
from stokestui.synchrotron.tables.table import Table, read_table

MIN_ROWS = 50
DEFAULT_PASSES, MAX_DEFAULT_EPOCHS = 25_000_000, 1000  # rows shown in all
BENT_GAIN = 4  # on the features: there is fine detail around a bend, such as the ripples of ρ_Q


class Dense(Learner):
    """Dense layers. The biases are each matrix's last column, so that SOAP sees them interact."""

    schedule = Schedule(batch=1024, rate=1e-2, decays=True, soap=True)

    def __init__(
        self, inputs: int, settings: SurrogateSettings, spread: np.ndarray, gain: int
    ) -> None:
        super().__init__()
        sizes = [inputs, *[settings.width] * settings.layers, 8]
        self.matrices = nn.ParameterList(nn.Linear(a + 1, b).weight for a, b in pairwise(sizes))
        self.spread, self.gain = torch.from_numpy(spread).float(), gain

    def forward(self, values: Tensor) -> Tensor:
        for index, matrix in enumerate(self.matrices):
            given = activation(values, torch.sqrt) if index else self.gain * values
            values = torch.addmm(matrix[:, -1], given, matrix[:, :-1].T)
        return values * self.spread

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        """The mean relative error. Targets are (row, 16): eight numbers, then their weights."""
        wanted, weights = targets.chunk(2, dim=1)
        return ((self(features) - wanted).abs() * weights).mean()

    def layers(self) -> Layers:
        matrices = [matrix.detach().numpy().copy() for matrix in self.matrices]
        matrices[0][:, :-1] *= self.gain
        matrices[-1] *= self.spread.numpy()[:, None]
        return [(own[:, :-1], own[:, -1]) for own in matrices]


@checked_keywords
def train(
    table: Table | Paths,
    *,
    mappings: Mapping[str, MappingName] | None = None,
    width: int = 64,
    layers: int = 3,
    epochs: int | None = None,
    validation: float = 0.05,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> Surrogate:
    """Train a surrogate on a table, or on the files of one.

    The network has `layers` hidden layers of `width` units. `mappings` names, by coefficient, the
    scale on which it is learnt; by default that is chosen from its values, and `epochs` from the
    table's size. The share `validation` of the pairs of s and θ is held out. With a `checkpoint`
    folder, the same call resumes from its last epoch.
    """
    checked = SurrogateSettings.from_arguments(locals())
    table = table if isinstance(table, Table) else read_table(table)
    check_names(checked.mappings, COEFFICIENTS, complete=False)
    whole, held = _split(table, checked)
    parameters = {name: values[whole] for name, values in table.parameters.items()}
    inputs = _inputs(table, parameters)
    features = features_of(inputs, parameters)
    terms, values = terms_of(features), unbounded(table.coefficients[whole], parameters["theta"])
    outputs, targets = {}, np.full(values.shape, np.nan, np.float32)
    weights = np.zeros_like(targets)
    for index, name in enumerate(COEFFICIENTS):
        if np.nan_to_num(values[index]).any():
            outputs[name] = Output.of(name, values[index], terms, checked.mappings.get(name))
            targets[index] = outputs[name].to_target(values[index], terms)
            weights[index] = outputs[name].weight(targets[index], terms)
    if not outputs:
        raise InputError("the table has no physical values to learn from")

    weighted = np.nan_to_num(np.vstack([targets, np.where(np.isnan(targets), 0, weights)]))
    examples = [
        torch.from_numpy(part.T.astype(np.float32, order="C")) for part in (features, weighted)
    ]
    learnt, kept = (Dataset(*(part[rows] for part in examples)) for rows in (~held, held))
    epochs = checked.epochs or min(math.ceil(DEFAULT_PASSES / len(held)), MAX_DEFAULT_EPOCHS)
    gain = BENT_GAIN if any(output.bend for output in outputs.values()) else 1
    with seeded(checked.seed, threads=1):
        network = Dense(len(features), checked, np.nan_to_num(targets).std(axis=1), gain)
        history = optimise(network, learnt, kept, epochs, checked.seed, checkpoint, progress)
    unused = len(table) - np.isfinite(targets).sum(axis=1)
    description = SurrogateDescription(
        distribution=table.origin.distribution,
        rows=len(table),
        held_out=int(held.sum()),
        epochs=epochs,
        inputs=inputs,
        outputs=outputs,
        unused=dict(zip(COEFFICIENTS, unused.tolist(), strict=True)),
    )
    errors = held_out_errors(Surrogate(description, network.layers()), table, checked)
    scores = scores_of(errors)
    return Surrogate(description.model_copy(update={"errors": scores}), network.layers(), history)


def held_out_errors(surrogate: Surrogate, table: Table, settings: SurrogateSettings) -> Errors:
    whole, held = _split(table, settings)
    return errors_on(surrogate, table, np.flatnonzero(whole)[held])


def _split(table: Table, settings: SurrogateSettings) -> tuple[np.ndarray, np.ndarray]:
    """The rows with all their parameters, and which of those are held out, by their s and θ."""
    whole = np.isfinite(sum(table.parameters.values()))
    place = table.parameters["s"][whole] + 1j * table.parameters["theta"][whole]
    pairs, pair_of = np.unique(place, return_inverse=True)
    if len(place) < MIN_ROWS or len(pairs) < 2:
        raise InputError(f"training needs {MIN_ROWS} rows and several s, and has {len(place)} rows")
    rank = np.random.default_rng(settings.seed).permutation(len(pairs))
    return whole, rank[pair_of] < settings.validation * len(pairs)


def _inputs(table: Table, parameters: Mapping[str, np.ndarray]) -> dict[str, Input]:
    """The network's inputs, over the ranges that were sampled, or else those that the rows span."""
    stated = table.origin.ranges or {}
    return {
        name: Input(
            range=stated.get(name, (float(values.min()), float(values.max()))),
            log=name == "s" or table.scales[name] == "log",
        )
        for name, values in parameters.items()
    }
