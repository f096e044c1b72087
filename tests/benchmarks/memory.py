"""Peak memory at ten times the pixels, the memory of whole frames, and a report of many results.

python -m tests.benchmarks.memory, on Linux. The spectra are simulated.
"""

import math
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import stokestui
from stokestui.networks.examples import choose_pixels
from stokestui.settings import TrainSettings
from tests.benchmarks.common import announce, command, cpu_seconds
from tests.benchmarks.features import SCENE

SIDES = 720, 2277
MANY = 500


def peaks(workspace):
    """Of commands, in MB."""
    fit, truth = (workspace.output(name) / "maps.fits" for name in ("fit", "scene"))
    workspace.add("residuals", "laws", comparison="score")
    workspace.add("residuals", "misfit", result="fit")
    lines = {
        "compare": ("compare", fit, truth),
        "residuals of a map": ("residuals", fit, "--column", "VLOS"),
        "residuals of two maps": ("residuals", fit, "--reference", truth),
        "report": ("report", workspace.root),
    }
    found = {title: command(*words)[1] for title, words in lines.items()}
    return found | {
        f"the step {name}": apart(step, workspace.root, name) for name in ("laws", "misfit")
    }


def apart(function, *arguments):
    """In a new process, which has no freed memory to use again."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def status(key):
    return 1024 * int(re.search(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def step(root, name):
    stokestui.Workspace(root).run(name)
    return status("VmHWM") / 1e6


def whole_frame(root, work):
    """The pixels of some work that holds them all, and the bytes that it adds at its peak."""
    workspace = stokestui.Workspace(root)
    observation, maps, before = workspace.observation("fit"), workspace.maps("fit"), status("VmRSS")
    if work == "CEA grid":
        maps = stokestui.to_cea(root / "energy.fits", pixel=7 / maps.shape[0])
    elif work == "training's masks":
        choose_pixels([(observation, maps)], TrainSettings(), np.random.default_rng(0))
    else:
        stokestui.disambiguate(maps, work, trust_frame=True, output=root / f"{work}.fits")
    return math.prod(maps.shape), status("VmHWM") - before


def many_results(folder):
    workspace = stokestui.Workspace.create(folder)
    workspace.add("observation", "scene", simulate={"size": [24, 24], "scene": "region"})
    with (folder / "workspace.toml").open("a") as file:
        file.writelines(f'\n[results.r{n}]\nobservation = "scene"\n' for n in range(MANY))
    (workspace := stokestui.Workspace(folder)).run()
    _, seconds = cpu_seconds(lambda: stokestui.report(workspace))
    print(f"A first report of {MANY} results: {seconds:.1f} s of CPU")


def main():
    announce()
    for side in SIDES:
        with tempfile.TemporaryDirectory() as scratch:
            workspace = stokestui.Workspace.create(scratch)
            drawn = SCENE | {"size": [side, side], "scene": "region"}
            workspace.add("observation", "scene", simulate=drawn, lines="FeI-5250")
            workspace.add("result", "fit", observation="scene", quick=True)
            workspace.add("comparison", "score", result="fit", reference="scene")
            workspace.run()
            print(f"{side} × {side}")
            for title, peak in peaks(workspace).items():
                print(f"  {title:24}{peak:7.0f} MB", flush=True)
            for work in "potential", "energy", "CEA grid", "training's masks":
                pixels, added = apart(whole_frame, workspace.root, work)
                print(f"  {work:24}{added / 1e6:+7.0f} MB for {pixels:,} pixels", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        many_results(Path(scratch))


if __name__ == "__main__":
    main()
