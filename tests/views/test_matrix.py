import io

import pytest
from rich.console import Console

from stokestui.evaluation.studies import experiments, summarised
from stokestui.plots.figures import figure_of
from stokestui.settings import StudySettings
from stokestui.views.page import laid_out
from stokestui.views.sections.studies import matrices, notes

SETS = ["d1", "d2", "d3", "d4"]


def run(experiment, test):
    mae = 10 * len(experiment.train) + int(test[1])
    b = {"mae": mae, "strong_mae": 100 + mae, "strong_pixels": 9, "strong_gauss": 500}
    about = {"model": "paper-cnn", "train": "+".join(experiment.train), "test": test, "epochs": 6}
    return about | {"metrics": {"B": b}}


PLANNED = experiments(
    StudySettings(kind="transfer", never_alone="d4"), SETS, dict.fromkeys(SETS, 1)
)
STUDY = summarised([[run(each, test) for test, _ in each.tests] for each in PLANNED])


@pytest.mark.parametrize(("encoding", "colours"), [("ascii", None), ("utf-8", "truecolor")])
def test_25_experiments_fit_a_small_terminal(encoding, colours):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    console = Console(file=file, width=78, color_system=colours, no_color=False)
    drawn = laid_out([*matrices(STUDY, "B"), *notes(STUDY)], console, console.options, 20)
    lines = ["".join(part.text for part in line) for line in drawn]
    assert len(lines) <= 20
    assert all(map(str.isascii, lines))
    assert lines[2].split()[1:5] == SETS
    row = next(line for line in lines if line.startswith("d1+d3 "))
    cells = [cell.rstrip("_:+*#") for cell in row.split()]
    assert cells == ["d1+d3", "-", "22.0", "-", "24.0", "d1+d3", "-", "122", "-", "124"]
    assert "paper-cnn had 6 epochs, where Liu et al. (2020) took 50" in lines[-1]


def test_the_figure_names_its_sets():
    axes = figure_of(matrices(STUDY, "B"), []).axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == SETS
    assert axes.get_yticklabels()[4].get_text() == "d1+d3"
    assert {t.get_position(): t.get_text() for t in axes.texts}[3, 4] == "24.0"
