import io

import numpy as np
import pytest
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
