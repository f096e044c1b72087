import json
import os
import subprocess
import sys

import numpy as np
import pytest

import stokestui


def in_new_process(*words, **environment):
    arguments = [sys.executable, "-X", "importtime", "-m", "stokestui", *map(str, words)]
    return subprocess.run(arguments, capture_output=True, check=True, env=os.environ | environment)


def test_from_an_empty_folder_to_a_metric_table(command, cube):
    command("init", "work")
    for item in (
        ("observation", "spot", "path=cube.fits", "lines=FeI-15648", "crop.x=[0, 18]"),
        ("result", "B [G]", "observation=spot"),
        ("model", "net", "train=B [G]", "epochs=2", "variants=0"),
        ("result", "inferred", "observation=spot", "model=net"),
        ("comparison", "score", "result=inferred", "reference=B [G]"),
    ):
        command("add", "-w", "work", *item)
    assert len(json.loads(command("run", "work", "--dry-run", "--json").out)) == 5
    assert "PPMCC" in command("run", "work").out
    assert command("run", "work") == ("", "Everything is up to date.\n")
    assert "B [G]" in command("status", "work").out
    expected = {"spot": "12 rows × 18", "B [G]": "Median", "net": "Held-out", "score": "PPMCC"}
    for name, words in expected.items():
        assert words in command("show", "work", name).out
        assert json.loads(command("show", "work", name, "--json").out)
    assert "net" in command("models", "work").out
    assert "made" in command("jobs", "work").out
    assert "score made in" in command("jobs", "work", "--log").out
    for words in ["score", "--of", "BZ"], ["B [G]", "--pixel", "3,4"], ["net"], ["spot"]:
        assert all(map(os.path.getsize, command("export", "work", *words).out.splitlines()))
    metrics = json.loads(
        command("compare", "work/outputs/inferred", "work/outputs/B [G]", "--json").out
    )
    assert metrics == stokestui.Workspace("work").metrics("score")
    command("invert", cube, "--lines", "FeI-15648", "--model", "work/outputs/net", "--refine")
    assert np.median(stokestui.read_maps("maps.fits")["CHI2"]) < 1.1


def test_options_mean_what_the_keys_do(command, cube):
    options = "--lines FeI-15648 --noise 2e-3 --continuum 1 --crop 2:12,0:6 --stride 2"
    command("invert", cube, *options.split(), "--exclude", "15650:15651", "--bounds", "B=0:900")
    observation = stokestui.read(
        cube, "FeI-15648", noise=2e-3, continuum=1, crop={"x": (2, 12), "y": (0, 6)}, stride=2,
        exclude=[(15650, 15651)],
    )  # fmt: skip
    expected = stokestui.invert(observation, bounds={"b": (0, 900)})
    np.testing.assert_equal(dict(stokestui.read_maps("maps.fits")), dict(expected))
    assert "already exists" in command("invert", cube, code=2).err
    lines = command("compare", "maps.fits", "maps.fits", "--csv").out.splitlines()
    assert lines[0].startswith("quantity,unit,mae,pa,r2,ppmcc,outlier_difference,pixels,")
    assert lines[1].startswith("B,G,0.0,100.0,")


def test_inspect(command, cube, maps):
    printed = command("inspect", cube).out
    for words in "generic", "60, from 15645.564 to 15651.464 Å, 0.1 Å apart", "┊FeI-15648":
        assert words in printed
    noise = json.loads(command("inspect", cube, "--json").out)["noise"]
    assert noise == pytest.approx([1e-3] * 4, rel=0.15)
    maps.write("maps.fits")
    assert "INCLINATION" in command("inspect", "maps.fits").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run", "has no workspace.toml"),
        ("open", "needs a terminal"),
        ("init --example dem", "did you mean 'demo'"),
        ("invert [/data]", "[/data]: no such file"),
        ("invert cube.fits", "needs `lines`"),
        ("invert cube.fits --crop 1:2", "--crop"),
        ("invert cube.fits --noise x", "--noise"),
        ("invert cube.fits --lines FeI-15648 -o absent/maps.fits", "absent: no such folder"),
        ("invert cube.fits --lines FeI-15648 --model absent", "model.toml: No such file"),
        ("compare cube.fits cube.fits", "holds no maps"),
    ],
)
def test_a_mistake_exits_with_2(command, cube, words, message):
    assert message in command(*words.split(), code=2).err


def test_a_step_that_finds_bad_input(command):
    command("init")
    command("add", "observation", "lost", "path=absent.fits")
    command("add", "observation", "fake", "simulate.size=[4, 4]")
    assert json.loads(command("run", "--json", code=2).out)["fake"]["state"] == "skipped"
    printed = command("run", "--keep-going", "--json", code=2)
    assert [step["state"] for step in json.loads(printed.out).values()] == ["failed", "made"]
    assert "Error in lost" in printed.err
    assert json.loads(command("status", "--json").out)["lost"]["state"] == "failed"
    command("remove", "observation", "lost")
    command("change", "observation", "fake", "stride=2")
    assert "stride changed from 1 to 2" in command("status").out
    assert "stokestui run . fake" in command("run", "fake", code=2).err


def test_light_commands_import_nothing_heavy(tmp_path, cube):
    def imported(*words):
        log = in_new_process(*words).stderr.decode()
        return {line.rsplit("|", 1)[-1].strip() for line in log.splitlines()}

    workspace = stokestui.Workspace.create(tmp_path)
    workspace.add("observations", "spot", path="cube.fits", lines="FeI-15648")
    workspace.add("results", "me", observation="spot")
    workspace.run()
    assert imported("invert", cube, "--lines", "FeI-15648", "-o", tmp_path / "a.fits") & {
        "numba",
        "torch",
    } == {"numba"}
    for words in ["--help"], ["status", tmp_path], ["run", tmp_path]:
        assert not imported(*words) & {"torch", "numba", "scipy", "astropy", "numpy"}


def test_a_locale_without_utf8_gets_ascii(cube):
    printed = in_new_process("inspect", cube, LC_ALL="C").stdout
    assert printed.isascii()
    assert b"12 rows x 20 columns" in printed
    assert b"?" not in printed


def test_residuals_of_a_file(command, tmp_path):
    values = stokestui.residuals.LognormalMixture(2, 0.5).rvs(3000, seed=0)
    np.savetxt("a.txt", np.c_[values, np.arange(3000) % 2], header="$F[/x] craft")
    words = "residuals", "a.txt", "--column", "$F[/x]", "--group", "craft", "--sensor-noise", 0.3
    printed = command(*words, "--figure", "a.png").out
    for part in (
        "$F[/x] (1)",
        "Not Gaussian",
        "Textbook p",
        "99% within",
        "times its 0.300",
        "* lognormal",
    ):
        assert part in printed
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    fits = json.loads(command(*words, "--json").out)
    assert fits["$F[/x] (0)"]["likelihood"] == stokestui.residuals.fit(values[::2])["likelihood"]
