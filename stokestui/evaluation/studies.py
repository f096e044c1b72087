"""The two studies of Liu et al. (2020): cross-validation, and transfer between active regions."""

import csv
import gzip
import io
import json
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, NamedTuple

import stokestui
from stokestui.base.checkpoint import label_of
from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, replacing
from stokestui.base.parallel import Progress, Spread, silent
from stokestui.data.labels import maps_label, observation_label
from stokestui.settings import CompareSettings, Kind, StudySettings

if TYPE_CHECKING:
    from stokestui.networks.examples import Source

    Sets = Mapping[str, Sequence[Source]]

Run = dict[str, Any]  # model, train, test, image, fold and metrics
PARTS = 100  # of the progress, for each model
FINISHED = "runs.json.gz"  # in a checkpoint; gzip has a checksum


class Experiment(NamedTuple):
    """One model to train, and what to score it on."""

    model: Kind
    train: tuple[str, ...]
    fold: int | None
    tests: list[tuple[str, int]]  # a set, and which of its images


def experiments(
    settings: StudySettings, train: Sequence[str], test: Mapping[str, int]
) -> Iterator[Experiment]:
    """`test` gives the number of images in each set."""
    for model in settings.models:
        if settings.kind == "cross-validation":
            for name in train:
                for fold in range(settings.folds):
                    yield Experiment(
                        model, (name,), fold, [(t, fold % size) for t, size in test.items()]
                    )
            continue
        for size in range(1, len(train) + 1):
            for names in combinations(train, size):
                tests = [(t, image) for t in test if t not in names for image in range(test[t])]
                if tests and not (size == 1 and names[0] in settings.never_alone):
                    yield Experiment(model, names, None, tests)


def study(
    train: "Sets",
    test: "Sets | None" = None,
    *,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
    spread: Spread | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """The content of study.json, from named sets of (observation, maps) pairs.

    The settings are the keys of a study in workspace.toml. Each model is trained once. With a
    `checkpoint` folder, the same call resumes an interrupted one.
    """
    checked, folder = StudySettings.parse(settings), Path(checkpoint) if checkpoint else None
    checked.check_sets(list(train), list(test or ()))
    sizes = {name: len(images) for name, images in _tested(train, test).items()}
    planned = list(experiments(checked, list(train), sizes))
    if not planned:
        raise InputError("there is nothing to study: no test set lies outside a training set")
    label = _label(checked, train, test or {}) if folder else ""
    finished = finished_runs(folder, label) if folder else []

    def here(remaining: Sequence[Experiment]) -> Iterator[list[Run]]:
        for experiment in remaining:
            yield run_experiment(
                experiment,
                train,
                test,
                checked,
                scratch(),
                threads=threads,
                device=device,
                progress=advance,
            )

    def scratch() -> Path | None:
        return folder / f"model{len(finished)}" if folder else None

    def advance(done: int, total: int) -> None:
        progress(len(finished) * PARTS + PARTS * done // max(total, 1), len(planned) * PARTS)

    for runs in (spread or here)(planned[len(finished) :]):
        used = scratch()
        finished.append(runs)
        if folder and used:
            with replacing(folder / FINISHED) as partial:
                partial.write_bytes(gzip.compress(json.dumps([label, finished]).encode()))
            shutil.rmtree(used, ignore_errors=True)
        advance(0, 1)
    simulated = any(
        pair[0].simulated for pairs in (*train.values(), *(test or {}).values()) for pair in pairs
    )
    return {"kind": checked.kind, "simulated": simulated, **summarised(finished)}


def _label(settings: StudySettings, *sides: "Sets") -> str:
    labels = [
        {
            name: [label_of(observation_label(o), maps_label(m)) for o, m in sets[name]]
            for name in sets
        }
        for sets in sides
    ]
    return label_of(settings, labels)


def _tested(train: "Sets", test: "Sets | None") -> "Sets":
    return test or {name: sources[:1] for name, sources in train.items()}


def run_experiment(
    experiment: Experiment,
    train: "Sets",
    test: "Sets | None",
    settings: StudySettings,
    checkpoint: Path | None = None,
    progress: Progress = silent,
    **resources: Any,
) -> list[Run]:
    model = stokestui.train(
        [source for name in experiment.train for source in train[name]],
        without_fold=None if experiment.fold is None else (experiment.fold, settings.folds),
        checkpoint=checkpoint,
        progress=progress,
        **resources,
        **settings.training(experiment.model),
    )
    runs = []
    for name, image in experiment.tests:
        observation, reference = _tested(train, test)[name][image]
        maps = stokestui.invert(observation, model, progress=lambda *_: progress(1, 1), **resources)
        metrics = stokestui.compare(maps, reference, **settings.part(CompareSettings))
        about = {"model": experiment.model, "train": "+".join(experiment.train), "test": name}
        runs.append(about | {"image": image, "fold": experiment.fold, "metrics": metrics})
    return runs


def finished_runs(checkpoint: Path, label: str | None = None) -> list[list[Run]]:
    """The runs of each model that has been trained and scored so far, under any or one label."""
    with suppress(OSError, ValueError, EOFError, zlib.error):
        saved, runs = json.loads(gzip.decompress((checkpoint / FINISHED).read_bytes()))
        if isinstance(saved, str) and label in (None, saved):
            return list(runs)
    return []


def summarised(finished: Sequence[Sequence[Run]]) -> dict[str, Any]:
    """The runs, and every metric's mean and standard deviation over folds or images."""
    runs, groups = [run for runs in finished for run in runs], defaultdict(list)
    for run in runs:
        groups[run["test"], run["train"], run["model"]].append(run["metrics"])

    def over(group: list[Any], statistic: Any, least: int) -> dict[str, Any]:
        def of(values: list[float | None]) -> float | None:
            known = [value for value in values if value is not None]
            return statistic(known) if len(known) >= least else None

        return {
            q: {key: of([m[q][key] for m in group]) for key in row} for q, row in group[0].items()
        }

    summary = [
        {"test": test, "train": train, "model": model, "runs": len(group)}
        | {"mean": over(group, fmean, 1), "std": over(group, stdev, 2)}
        for (test, train, model), group in sorted(groups.items(), key=lambda pair: pair[0][0])
    ]
    return {"summary": summary, "runs": runs}


def runs_csv(runs: Sequence[Run]) -> str:
    text, keys = io.StringIO(), ["model", "train", "test", "image", "fold"]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*keys, "quantity", *runs[0]["metrics"]["B"]])
    for run in runs:
        writer.writerows(
            [*map(run.get, keys), q, *row.values()] for q, row in run["metrics"].items()
        )
    return text.getvalue()
