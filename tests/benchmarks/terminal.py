"""The application's start, key latency and idling (Linux): python -m tests.benchmarks.terminal"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from stokestui import Workspace
from tests.benchmarks.common import announce
from tests.terminal import Terminal

SIZE, IDLE_SECONDS = (200, 50), 20
RIGHT, LEFT, PAN_RIGHT, PAN_LEFT = "\x1b[C", "\x1b[D", "\x1b[1;2C", "\x1b[1;2D"


def prepare(folder):
    text = "[observations.large]\nsimulate = { size = [720, 720] }\n[observations.small]\nsimulate = { size = [8, 8] }\n"  # noqa: E501
    text += '[results.fit]\nobservation = "large"\n'
    text += "".join(
        f'[comparisons.c{i}]\nresult = "small"\nreference = "small"\n' for i in range(997)
    )
    (folder / "workspace.toml").write_text(text)
    Workspace(folder).run()


def latency(terminal, label, keys):
    """Until the first byte of the answer, and until its last."""
    times = []
    for key in keys:
        terminal.drain(0.3)
        start = time.perf_counter()
        terminal.send(key)
        assert terminal.read(5)
        first = last = time.perf_counter()
        while terminal.read(0.3):
            last = time.perf_counter()
        times.append([first - start, last - start])
    (first, last), (slowest, slowest_last) = 1e3 * np.median(times, 0), 1e3 * np.max(times, 0)
    print(f"  {label:16} answers in {first:3.0f} ms (at most {slowest:3.0f}),", end="")
    print(f" complete in {last:3.0f} ms (at most {slowest_last:3.0f})")


def idling(terminal, label):
    def cpu():
        fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    terminal.drain(3)
    before = cpu()
    sent = len(terminal.read(IDLE_SECONDS))
    print(f"Idle on {label}: {(cpu() - before) / IDLE_SECONDS:.1%} of a core, {sent} bytes sent")


def benchmark(folder):
    prepare(folder)
    start = time.perf_counter()
    with Terminal("open", folder, size=SIZE) as terminal:
        terminal.expect("c20")
        print(f"First screen with 1,000 items, at 200×50: {time.perf_counter() - start:.2f} s")
        terminal.expect("done")
        print(f"Their states: {time.perf_counter() - start:.2f} s")
        idling(terminal, "the list")
        spinners = [
            subprocess.Popen([sys.executable, "-c", "while True: pass"])
            for _ in range(os.cpu_count())
        ]
        try:
            print("With every core busy:")
            latency(terminal, "next item", "j" * 12 + "k" * 10)
            latency(terminal, "open a result", "\r")
            terminal.drain(3)
            latency(terminal, "cursor", [RIGHT, LEFT] * 10)
            latency(terminal, "zoom", "+-" * 10 + "+")
            latency(terminal, "pan", [PAN_RIGHT, PAN_LEFT] * 10)
            latency(terminal, "next map", "m" * 20)
        finally:
            for spinner in spinners:
                spinner.kill()
                spinner.wait()
        idling(terminal, "a 720×720 map")


if __name__ == "__main__":
    announce()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(scratch))
