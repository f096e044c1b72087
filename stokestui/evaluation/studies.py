"""The two studies of Liu et al. (2020): cross-validation, and transfer between active regions."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, product
from statistics import fmean, stdev
from typing import Literal, NamedTuple, TypedDict

from stokestui.base.checkpoint import Checkpoint, label_of
from stokestui.base.csvtext import csv_text
from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import PathLike
from stokestui.base.parallel import Progress, Spread, silent
from stokestui.data.labels import maps_label, observation_label
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation
from stokestui.evaluation.metrics import Metrics, compare
from stokestui.settings import Kind, MetricSettings, StudySettings

Sets = Mapping[str, Sequence[tuple[Observation, Maps]]]  # by name
PARTS = 100  # of the progress, for each model
FINISHED = "runs"  # in a checkpoint: the runs of each model so far, as JSON


class Run(TypedDict):
    """One model's scores on one image of a test set."""

    model: Kind
    train: str  # the names of the sets, joined by +
    test: str
    image: int
    fold: int | None
    epochs: int
    metrics: Metrics


class Summary(TypedDict):
    """The runs that differ only in their fold or image."""

    test: str
    train: str
    model: Kind
    runs: int
    mean: Metrics
    std: Metrics


class Findings(TypedDict):
    summary: list[Summary]
    runs: list[Run]


class Study(Findings):
    """The content of study.json."""

    kind: str
    simulated: bool


class Experiment(NamedTuple):
    """One model to train, and what to score it on."""

    model: Kind
    train: tuple[str, ...]
    fold: int | None
    tests: list[tuple[str, int]]  # a set, and which of its images


def experiments(
    settings: StudySettings, train: Sequence[str], test: Mapping[str, int]
) -> Iterator[Experiment]:
    """The models that a study trains, in order. `test` gives the number of images in each set."""
    if settings.kind == "cross-validation":
        for model, name, fold in product(settings.models, train, range(settings.folds)):
            yield Experiment(model, (name,), fold, [(t, fold % size) for t, size in test.items()])
    else:
        for model, size in product(settings.models, range(1, len(train) + 1)):
            for names in combinations(train, size):
                tests = [(t, image) for t in test if t not in names for image in range(test[t])]
                if tests and not (size == 1 and names[0] in settings.never_alone):
                    yield Experiment(model, names, None, tests)


@checked_keywords
def study(
    train: Sets,
    test: Sets | None = None,
    *,
    kind: Literal["cross-validation", "transfer"] = "cross-validation",
    models: Kind | Sequence[Kind] = ("cnn",),
    samples: int = 1_000_000,
    epochs: int | Mapping[Kind, int] | None = None,
    folds: int = 10,
    never_alone: str | Sequence[str] = (),
    seed: int = 0,
    azimuth: Literal["circular", "linear"] = "circular",
    agreement_gauss: float = 200,
    agreement_degrees: float = 10,
    outlier_gauss: float = 500,
    outlier_degrees: float = 20,
    strong_gauss: float = 500,
    mask: Mapping[str, float | Sequence[float]] | None = None,
    include_trained: bool = False,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
    spread: Spread | None = None,
) -> Study:
    """The content of study.json, from named sets of (observation, maps) pairs.

    "cross-validation" trains each of the `models` on each training set `folds` times, without one
    part of its pixels. "transfer" trains on each combination of the sets, but not on one of
    `never_alone` by itself, and tests on the other sets. `samples`, `epochs` and `seed` are as in
    `train`; `azimuth`, the limits in G and degrees, `mask` and `include_trained` as in `compare`.
    With a `checkpoint` folder, the same call resumes an interrupted one.
    """
    checked = StudySettings.from_arguments(locals())
    checked.check_sets(list(train), list(test or ()))
    sizes = {name: len(images) for name, images in _tested(train, test).items()}
    planned = list(experiments(checked, list(train), sizes))
    if not planned:
        raise InputError("there is nothing to study: no test set lies outside a training set")
    saved = Checkpoint(checkpoint, _label(checked, train, test or {})) if checkpoint else None
    finished = finished_runs(saved) if saved else []

    def advance(done: int, total: int) -> None:
        progress(len(finished) * PARTS + PARTS * done // max(total, 1), len(planned) * PARTS)

    remaining = planned[len(finished) :]
    # Each training has a label of its own, so they can take turns in the study's folder.
    here = (
        run_experiment(experiment, train, test, checked, checkpoint, advance, threads, device)
        for experiment in remaining
    )
    for runs in spread(remaining) if spread else here:
        finished.append(runs)
        if saved:
            saved.save(FINISHED, json.dumps(finished).encode())
        advance(0, 1)
    simulated = any(
        pair[0].simulated for pairs in (*train.values(), *(test or {}).values()) for pair in pairs
    )
    return {"kind": checked.kind, "simulated": simulated, **summarised(finished)}


def _label(settings: StudySettings, *sides: Sets) -> str:
    labels = [
        {name: [(observation_label(o), maps_label(m)) for o, m in sets[name]] for name in sets}
        for sets in sides
    ]
    return label_of(settings, labels)


def _tested(train: Sets, test: Sets | None) -> Sets:
    return test or {name: sources[:1] for name, sources in train.items()}


def run_experiment(
    experiment: Experiment,
    train: Sets,
    test: Sets | None,
    settings: StudySettings,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
    threads: int | None = None,
    device: str = "auto",
) -> list[Run]:
    """Train the experiment's model, and score it on each of its images."""
    # These load numba and torch, which a view of a study does without.
    from stokestui.inversion.inverting import invert
    from stokestui.networks import training

    model = training.train(
        [source for name in experiment.train for source in train[name]],
        without_fold=None if experiment.fold is None else (experiment.fold, settings.folds),
        checkpoint=checkpoint,
        threads=threads,
        device=device,
        progress=progress,
        **settings.training(experiment.model),
    )
    runs = []
    for name, image in experiment.tests:
        observation, reference = _tested(train, test)[name][image]
        maps = invert(
            observation, model, threads=threads, device=device, progress=lambda *_: progress(1, 1)
        )
        runs.append(
            Run(
                model=experiment.model,
                train="+".join(experiment.train),
                test=name,
                image=image,
                fold=experiment.fold,
                epochs=model.description.training.epochs,
                metrics=compare(maps, reference, **settings.part(MetricSettings)),
            )
        )
    return runs


def finished_runs(saved: Checkpoint) -> list[list[Run]]:
    """The runs of each model that has been trained and scored so far."""
    return json.loads(saved.load(FINISHED) or "[]")


def summarised(finished: Sequence[Sequence[Run]]) -> Findings:
    """The runs, and every metric's mean and standard deviation over folds or images."""
    runs, groups = [run for runs in finished for run in runs], defaultdict(list)
    for run in runs:
        groups[run["test"], run["train"], run["model"]].append(run["metrics"])
    summary = [
        Summary(
            test=test,
            train=train,
            model=model,
            runs=len(group),
            mean=_over(group, fmean, 1),
            std=_over(group, stdev, 2),
        )
        for (test, train, model), group in sorted(groups.items(), key=lambda pair: pair[0][0])
    ]
    return {"summary": summary, "runs": runs}


def _over(group: list[Metrics], statistic: Callable[[list[float]], float], least: int) -> Metrics:
    """A statistic of each metric, or None where fewer than `least` runs have a value."""

    def of(quantity: str, metric: str) -> float | None:
        scored = (run[quantity][metric] for run in group if quantity in run)
        known = [value for value in scored if value is not None]
        return statistic(known) if len(known) >= least else None

    return {q: {metric: of(q, metric) for metric in row} for q, row in group[0].items()}


def runs_csv(runs: Sequence[Run]) -> str:
    """A line for each run and quantity."""
    return csv_text(
        [
            {key: value for key, value in run.items() if key not in ("metrics", "epochs")}
            | {"quantity": q, **row, "epochs": run["epochs"]}
            for run in runs
            for q, row in run["metrics"].items()
        ]
    )
