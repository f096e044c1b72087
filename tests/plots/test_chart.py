import io

import numpy as np
import pytest
from rich.color import Color
from rich.console import Console

from stokestui.plots.chart import Chart, Series
from stokestui.views.text import plain


def drawn(chart, encoding="utf-8", width=48):
    console = Console(file=io.TextIOWrapper(io.BytesIO(), encoding), width=width)
    with console.capture() as capture:
        console.print(chart)
    return capture.get().splitlines()


@pytest.mark.parametrize("log_y", [False, True])
def test_a_peak_stands_above_its_tick(log_y):
    x = np.linspace(-10, 30, 401)
    lines = drawn(
        Chart([Series(x, 1 / (1 + abs(x - 0.2)))], "G", "share", 12, log_y=log_y), "ascii"
    )
    assert len(lines) == 12
    assert "\n".join(lines).isascii()
    assert lines[1].index("*") == pytest.approx(lines[-1].index(" 0 ") + 1, abs=1)


def test_bars_fill_up_to_their_value():
    lines = drawn(Chart([Series([0, 1], [1, 4], kind="bars")], "x", "y", 7, y_range=(0, 4)))
    assert [line.count("█") for line in lines[1:5]] == [20, 20, 20, 40]


def test_control_characters_are_spelt_out():
    assert plain("[/data] \x1b[2J\x07").plain == r"[/data] \x1b[2J\x07"


@pytest.mark.parametrize("colours", [None, "truecolor"])
def test_a_mark_leaves_no_hole_in_a_bar(colours):
    series = [
        Series([0, 1], [1, 4], kind="bars", colour="blue"),
        Series([0, 1], [2.5, 2.5], mark="g", colour="red"),
    ]
    console = Console(file=io.StringIO(), width=48, color_system=colours, no_color=False)
    line = console.render_lines(Chart(series, "x", "y", 7, y_range=(0, 4)))[2]
    cells = [(mark, part.style and part.style.bgcolor) for part in line for mark in part.text]
    assert set(cells[8:28]) == {("g", None)}
    assert set(cells[28:]) == {("g", Color.parse("blue")) if colours else ("█", None)}
