import re
import time

import pytest

from stokestui.jobs import Board
from tests.terminal import Terminal

ODD_NAMES = ["B [G]", "Ångström", "[red]x", "磁場"]


def browse(terminal, keys_and_texts):
    for keys, text in keys_and_texts:
        terminal.send(keys)
        terminal.expect(text)
        terminal.drain(0.3)


@pytest.fixture
def odd(workspace, cube):
    """With brackets in its names, and an escape sequence in a header and in a path."""
    card = b"DATE-OBS= '\x1b[2J\x1b]0;owned\x07[/b]'".ljust(80)
    cube.write_bytes(cube.read_bytes().replace(b"END".ljust(160), card + b"END".ljust(80), 1))
    workspace.add("observations", "lost", path="[/data]/\x1b]0;owned\x07")
    for name in ODD_NAMES:
        workspace.add("results", name, observation="spot")
    workspace.run("B [G]")
    return workspace


TOUR = [("", "Wavelengths"), ("jj", "[/data]"), ("r", "no such file"), ("jjj", "Median"), ("\r", "fitted"), ("?", "Zoom in"), ("\x1b", "fitted"), ("\x10red", "Go to [red]x")]  # fmt: skip # noqa: E501


def test_users_text_stays_text(odd):
    with Terminal("open", odd.root, size=(120, 40)) as terminal:
        browse(terminal, TOUR)
    assert all(name.encode() in terminal.received for name in ODD_NAMES)
    assert b"\x1b]0;owned" not in terminal.received


@pytest.mark.parametrize(("words", "locale"), [(["--ascii"], "C.UTF-8"), ([], "C")])
def test_every_byte_is_ascii(odd, words, locale):
    with Terminal("open", odd.root, *words, LC_ALL=locale, size=(120, 40)) as terminal:
        browse(terminal, TOUR)
    assert terminal.received.isascii()
    assert b"Angstrom" in terminal.received


@pytest.mark.parametrize("environment", [{"NO_COLOR": "1"}, {"TERM": "xterm", "COLORTERM": ""}])
def test_few_colours_or_none(odd, environment):
    with Terminal("open", odd.root, size=(120, 40), **environment) as terminal:
        browse(terminal, TOUR)
    codes = {
        int(n)
        for run in re.findall(rb"\x1b\[([\d;]+)m", terminal.received)
        for n in run.split(b";")
    }
    assert not codes & {38, 48}
    assert bool(codes & {*range(30, 38), *range(40, 48)}) != ("NO_COLOR" in environment)
    assert b"@@" in terminal.received  # the map and its scale are in characters


@pytest.mark.parametrize("ignoring_hangup", [False, True])
def test_a_job_outlives_the_terminal_and_the_application_does_not(workspace, ignoring_hangup):
    workspace.add("models", "net", train="spot_me", epochs=100_000, variants=0)
    workspace.run("spot_me")
    with Terminal("open", workspace.root, ignoring_hangup=ignoring_hangup) as terminal:
        browse(terminal, [("", "missing"), ("jjjj", "models.net")])
        terminal.send("r")
        terminal.expect("pixels/s")
        terminal.hang_up()
        assert terminal.process.wait(20) != 0
    (before,) = Board(workspace).jobs()
    time.sleep(1)
    assert Board(workspace).jobs()[0].steps["net"].done > before.steps["net"].done
    with Terminal("open", workspace.root) as terminal:
        terminal.expect("pixels/s")
