"""Every feature through every interface, on one pixel and on five million.

python -m tests.benchmarks.features [SIDE]. The spectra are simulated, with a line, a grid, a noise
and a range of fields that nothing was tuned on.
"""

import io
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console

import stokestui
from stokestui import synchrotron
from stokestui.views.opening import view_of
from stokestui.views.page import laid_out
from tests.benchmarks.common import announce, command

GRID = {"start": 5249.9, "stop": 5250.5, "points": 25}
SCENE = {"instrument": "generic", "grid": GRID, "noise": 3e-3}


def seconds(function):
    start = time.monotonic()
    try:
        function()
    except stokestui.InputError:  # too few pixels for this feature
        return np.nan
    return time.monotonic() - start


def in_application(workspace, name):
    """The application starts the job that `run` does, and then draws the item's first page."""
    waited, console = (
        command("run", workspace.root, name)[0],
        Console(file=io.StringIO(), width=200),
    )

    def draw():
        view = view_of(workspace, name)
        page = next(iter(view.pages(view.choices[0]).values()))
        laid_out(page, console, console.options, 45)

    return waited + seconds(draw)


def features(workspace, model):
    """The name, item, call and command of each."""
    cube, fitted = (workspace.outputs / path for path in ("scene/spectra.fits", "fit/maps.fits"))
    out, fit = workspace.root / "out.fits", {"observation": "scene"}

    def invert(*given, **settings):
        return lambda: stokestui.invert(stokestui.read(cube), *given, output=out, **settings)

    words = "invert", cube, "-o", out
    yield "Fit", ("result", "fit", fit), invert(), words
    yield (
        "Quick look",
        ("result", "quick", fit | {"quick": True}),
        invert(quick=True),
        (*words, "--quick"),
    )
    yield (
        "Network",
        ("result", "learnt", fit | {"model": "net"}),
        invert(model),
        (*words, "--model", model),
    )
    yield (
        "Disambiguate",
        ("result", "resolved", {"path": str(fitted), "disambiguate": True}),
        lambda: stokestui.disambiguate(fitted, output=out),
        ("disambiguate", fitted, "-o", out),
    )
    truth = cube.with_name("maps.fits")
    yield (
        "Compare",
        ("comparison", "score", {"result": "fit", "reference": "scene"}),
        lambda: stokestui.compare(fitted, truth),
        ("compare", fitted, truth),
    )
    yield (
        "Residuals of a map",
        ("residuals", "laws", {"path": str(fitted), "column": "VLOS"}),
        lambda: stokestui.residuals.fit_file(fitted, column="VLOS"),
        ("residuals", fitted, "--column", "VLOS"),
    )


def plain_limits(workspace):
    """What any Python program would need for the imports, and to read and write these files."""
    imports = [sys.executable, "-c", "import astropy.io.fits, numba, pydantic, typer"]
    cube, maps = (workspace.outputs / path for path in ("scene/spectra.fits", "fit/maps.fits"))

    def pass_through():
        with cube.open("rb") as file:
            while file.read(2**22):
                pass
        shutil.copyfile(maps, workspace.root / "copy.fits")

    waited = min(seconds(partial(subprocess.run, imports, check=True)) for _ in range(3))
    print(f"  Imports alone: {waited:.2f} s; files alone: {seconds(pass_through):.2f} s")


def main(side="2236"):
    announce()
    print(f"{'seconds':28}{'Python':>9}{'command':>9}{'MB':>7}{'application':>13}")
    for size in 1, int(side):
        with tempfile.TemporaryDirectory() as scratch:
            workspace = stokestui.Workspace.create(scratch)
            drawn = SCENE | {"size": [size, size], "scene": "region" if size > 1 else "random"}
            workspace.add("observation", "scene", simulate=drawn, lines="FeI-5250")
            workspace.add(
                "model", "net", simulate=SCENE | {"size": [200, 200]}, lines="FeI-5250", epochs=5
            )
            print(
                f"{size**2:,} pixels, simulated in {seconds(partial(workspace.run, 'scene')):.1f} s"
            )
            workspace.run("net")
            for title, (section, name, keys), call, words in features(
                workspace, workspace.output("net")
            ):
                if size == 1 and np.isnan(seconds(call)):  # which also loads the kernels
                    continue
                workspace.add(section, name, **keys)
                shown, (waited, peak) = in_application(workspace, name), command(*words)
                print(
                    f"  {title:26}{seconds(call):9.2f}{waited:9.2f}{peak:7.0f}{shown:13.2f}",
                    flush=True,
                )
            plain_limits(workspace)
    for rows in 1, 100_000:
        with tempfile.TemporaryDirectory() as scratch:
            workspace = stokestui.Workspace.create(scratch)
            workspace.add("table", "kappa", distribution="kappa", rows=rows)
            shown = in_application(workspace, "kappa")
            waited, peak = command(
                "synchrotron", "table", "kappa", "--rows", rows, "-o", Path(scratch, "t")
            )
            own = min(
                seconds(lambda n=rows: synchrotron.make_table("kappa", rows=n)) for _ in range(2)
            )
            print(f"{f'A table of {rows:,}':28}{own:9.2f}{waited:9.2f}{peak:7.0f}{shown:13.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
