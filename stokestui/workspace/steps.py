"""What each section's step does. Each imports its own science, so a fit never loads torch."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial, singledispatch
from typing import TYPE_CHECKING

import stokestui
from stokestui.base.errors import InputError
from stokestui.base.files import write_text
from stokestui.base.finding import find_files
from stokestui.data.maps import Maps
from stokestui.evaluation.flux import unsigned_flux
from stokestui.evaluation.metrics import write_metrics
from stokestui.evaluation.studies import runs_csv, study
from stokestui.instruments.formats.generic import write_generic
from stokestui.residuals.sources.files import open_table
from stokestui.residuals.sources.geomagnetic import simulate_satellite
from stokestui.residuals.sources.images import comparison_table, spectra_table
from stokestui.residuals.sources.table import ColumnSource
from stokestui.settings import (
    CompareSettings,
    InvertSettings,
    StudySettings,
    TrainSettings,
)
from stokestui.settings.synchrotron import SurrogateSettings, TableSettings
from stokestui.workspace import remote
from stokestui.workspace.items import (
    ComparisonItem,
    Item,
    ModelItem,
    ObservationItem,
    ResidualItem,
    ResultItem,
    StudyItem,
    SurrogateItem,
    TableItem,
)
from stokestui.workspace.tasks import Task

if TYPE_CHECKING:
    from stokestui.workspace.workspace import Workspace

TILES_A_TASK = 8  # about a tenth of a second, beside which a message costs little


@singledispatch
def make(item: Item, task: Task) -> bool:
    """Write the item's files, and return whether they stem from simulated data."""
    raise NotImplementedError(item.section)


@make.register
def _observe(item: ObservationItem, task: Task) -> bool:
    if item.simulate:
        simulated, truth = task.simulation(item, item.simulate)
        write_generic(simulated.cube, task.folder / "spectra.fits", task.threads, task.progress)
        observation = task.workspace.observation(task.name, task.folder)
        observation.aligned(truth, task.name).write(task.folder / "maps.fits")
    else:
        observation = task.workspace.observation(task.name)
    task.calibration.update(observation.calibration())
    write_text(task.folder / "observation.json", json.dumps(observation.summary()))
    return observation.simulated


@make.register
def _invert(item: ResultItem, task: Task) -> bool:
    workspace, output = task.workspace, task.folder / "maps.fits"
    if item.path is None:
        assert item.observation is not None
        model = workspace.output(item.model) if item.model else None
        options = item.part(InvertSettings) | task.options() | task.processors()
        observation = workspace.observation(item.observation)
        task.calibration.update(observation.calibration())
        spread = task.spread(partial(remote.invert_tiles, task.order), TILES_A_TASK)
        options.update(spread=spread, disambiguate=False)
        invert = partial(stokestui.invert, observation, model, **options)
        maps = _resolved(item, task, invert) if item.disambiguate else invert(output=output)
        if "/" in task.name:
            write_text(task.folder / "flux.json", json.dumps(unsigned_flux(maps)) + "\n")
        return maps.simulated
    maps = stokestui.read_maps(find_files(item.path, workspace.root))
    if item.observation:
        maps = workspace.observation(item.observation).aligned(maps, item.path)
    if item.disambiguate:
        maps = stokestui.disambiguate(
            maps, item.method, trust_frame=item.trust_frame, threads=task.threads
        )
    maps.write(output)
    return maps.simulated


def _resolved(item: ResultItem, task: Task, invert: Callable[..., Maps]) -> Maps:
    """The fit waits in the checkpoint, so that a stop during the ambiguity does not cost it."""
    fitted, note = task.checkpoint / "fitted.fits", task.checkpoint / "fitted.sha256"
    digest = partial(task.workspace.fingerprints.of, fitted)
    if not (note.is_file() and fitted.is_file() and note.read_bytes() == digest().encode()):
        fitted.unlink(missing_ok=True)
        invert(output=fitted)
        write_text(note, digest())
    return stokestui.disambiguate(
        fitted,
        item.method,
        trust_frame=item.trust_frame,
        output=task.folder / "maps.fits",
        threads=task.threads,
        progress=lambda *_: task.progress(0, 0),
    )


@make.register
def _train(item: ModelItem, task: Task) -> bool:
    sources = task.workspace.sources(item.train or ())
    if item.simulate:
        sources = [task.simulation(item, item.simulate)]
    model = stokestui.train(
        sources, **task.processors(), **item.part(TrainSettings), **task.options()
    )
    model.save(task.folder)
    return model.description.training.simulated


@make.register
def _compare(item: ComparisonItem, task: Task) -> bool:
    result, reference = map(task.workspace.maps, (item.result, item.reference))
    write_metrics(stokestui.compare(result, reference, **item.part(CompareSettings)), task.folder)
    return result.simulated or reference.simulated


@make.register
def _study(item: StudyItem, task: Task) -> bool:
    options = item.part(StudySettings) | task.options() | task.processors()
    spread = task.spread(partial(remote.study_runs, task.order))
    found = study(*task.workspace.study_sets(item), spread=spread, **options)
    write_text(task.folder / "study.json", json.dumps(found) + "\n")
    write_text(task.folder / "study.csv", runs_csv(found["runs"]))
    return bool(found["simulated"])


@make.register
def _fit_residuals(item: ResidualItem, task: Task) -> bool:
    from stokestui.residuals.sources.analysis import fit_table

    fits = fit_table(_residual_table(item, task.workspace), item, task.progress)
    write_text(task.folder / "fit.json", json.dumps(fits) + "\n")
    return any(fit["simulated"] for fit in fits.values())


@make.register
def _tabulate(item: TableItem, task: Task) -> bool:
    if item.path:
        table = task.workspace.table(task.name)
    else:
        from stokestui.synchrotron.tables.sampling import table_part

        settings = item.part(TableSettings)
        options = settings | task.options()
        options["spread"] = task.spread(partial(table_part, TableSettings(**settings)))
        table = stokestui.synchrotron.make_table(
            output=task.folder, threads=task.threads, **options
        )
    write_text(task.folder / "table.json", json.dumps(stokestui.synchrotron.summarise(table)))
    return False


@make.register
def _learn(item: SurrogateItem, task: Task) -> bool:
    from stokestui.synchrotron.surrogate.training import held_out_errors

    synchrotron, table = stokestui.synchrotron, task.workspace.table(item.table)
    surrogate, fits = synchrotron.train(table, **item.part(SurrogateSettings), **task.options()), {}
    surrogate.save(task.folder)
    for name, errors in held_out_errors(surrogate, table, item).items():
        with suppress(InputError):  # a small table has too few held-out rows for a fit
            fits[name] = stokestui.residuals.fit(100 * errors) | {"unit": "%", "simulated": False}
    write_text(task.folder / "fit.json", json.dumps(fits) + "\n")
    with suppress(InputError):  # only a known distribution has exact values to set against it
        write_text(task.folder / "ray.json", json.dumps(synchrotron.ray_test(surrogate)) + "\n")
    return False


def _residual_table(item: ResidualItem, workspace: "Workspace") -> ColumnSource:
    if item.path:
        return open_table(find_files(item.path, workspace.root), item)
    if item.simulate:
        return simulate_satellite(item.simulate)
    if item.result:
        return spectra_table(
            workspace.observation(item.result), workspace.maps(item.result), item.normalise
        )
    result, reference = (
        workspace.maps(need.name) for need in workspace.item(str(item.comparison)).needs()
    )
    return comparison_table(result, reference, item.normalise)
