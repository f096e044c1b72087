"""Other people's names stay text, and their files run nothing and read nothing else."""

import csv
import json
import os
import pickle
import re
import subprocess
import sys
from html import escape

import h5py
import numpy as np
import pytest
import tomlkit
from astropy.io import fits

import stokestui
from stokestui import InputError, Workspace, synchrotron
from stokestui.data.fits.images import Writer
from stokestui.networks.model import load_model
from stokestui.views.export import export
from stokestui.views.report import report
from stokestui.views.text import table
from tests import samples
from tests.instruments import scenes, writers

NAME = '=1+1 <script> [red] a_b%& "it\'s" $^$ Åσ'
SPECTRA = scenes.scene(writers.VISP_GRID, "FeI-6302", shape=(2, 3))[1]


class Trap:
    """Makes a folder if it is unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_names_in_the_report_and_the_terminal(tmp_path, cube, command):
    line, instrument, column, fit = (f"{NAME} {kind}" for kind in ("l", "i", "c", "f"))
    with (tmp_path / "a.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([["n", column], *enumerate(np.sin(np.arange(99)))])
    content = {
        "lines": {line: {"wavelength": 15648.514, "j": [1, 1], "g": [3, 3]}},
        "instruments": {instrument: {"lines": [line]}},
        "observations": {NAME: {"path": cube.name, "instrument": instrument}},
        "results": {fit: {"observation": NAME}},
        "residuals": {"errors": {"path": "a.csv", "column": column, "components": 1}},
    }
    (tmp_path / "workspace.toml").write_text(tomlkit.dumps(content), encoding="utf-8")
    (workspace := Workspace(tmp_path)).run()
    page = report(workspace).read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(escape(name) in page for name in (line, instrument, column, fit))
    assert "[red]" in command("status").out
    assert fit in json.loads(command("status", "--json").out)
    assert "<script>" in fits.getval(tmp_path / "outputs" / fit / "maps.fits", "LINES")


@pytest.mark.parametrize("name", [NAME, "@SUM(A1)", "\t+1", "=\n1"])
def test_names_in_csv(tmp_path, name):
    path, _ = export([[table((name,), [(name,)])]], tmp_path, name)
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [[f"'{name}"]] * 2


def test_names_in_latex(tmp_path):
    _, path = export([[table(("Name",), [(r"[a_b%&] \input{x} $σ|",)])]], tmp_path, "a")
    cell = r"{[a\_b\%\&] \textbackslash{}input\{x\} \$$\sigma$\textbar{}} \\"
    assert cell in path.read_text(encoding="utf-8")


def test_a_name_in_a_header_survives_being_copied(tmp_path):
    spelt = [NAME + "\nEND" + "'" * 90]
    for _ in range(2):
        with (tmp_path / "a.fits").open("wb") as file:
            Writer(file).add("PRIMARY", (), "u1", {"OBJECT": spelt[-1]})
        spelt.append(fits.getval(tmp_path / "a.fits", "OBJECT"))
    assert spelt[1] == spelt[2]
    assert spelt[1].encode().decode("unicode_escape") == spelt[0]


@pytest.mark.parametrize(("save", "name"), [(np.save, "a.npy"), (np.savez, "a.npz")])
def test_arrays_are_not_unpickled(tmp_path, save, name):
    save(tmp_path / name, np.array([Trap(tmp_path / "ran")]))
    with pytest.raises(InputError, match="Python objects"):
        stokestui.read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_weights_are_not_unpickled(tmp_path, spectra, maps):
    observation = stokestui.from_array(spectra, samples.INFRARED_GRID, "FeI-15648")
    stokestui.train([(observation, maps)], epochs=1, variants=0).save(tmp_path)
    synchrotron.train(synchrotron.make_table(rows=300), epochs=1, width=8).save(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    for load in load_model, synchrotron.load:
        with pytest.raises(InputError, match="damaged"):
            load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_job_imports_nothing_from_the_folder(workspace):
    for module in "numpy", "tomli", "sitecustomize":
        (workspace.root / f"{module}.py").write_text("open('ran', 'w')")
    # -P leaves the folder out of the path, as the installed command does.
    words = [sys.executable, "-P", "-m", "stokestui", "run", ".", "spot"]
    subprocess.run(words, cwd=workspace.root, check=True, capture_output=True)
    assert not (workspace.root / "ran").exists()


def test_an_index_runs_no_python(tmp_path):
    tree = f"dataset: !!python/object/apply:os.mkdir ['{tmp_path / 'ran'}']"
    (tmp_path / "a.asdf").write_text(f"#ASDF 1.0.0\n%YAML 1.1\n---\n{tree}\n...\n")
    with pytest.raises(InputError, match=r"a\.asdf"):
        stokestui.read(tmp_path / "a.asdf")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (rb"source: 0", b"source: ../b.asdf", "keeps an array in ../b.asdf"),
        (rb"VISP_0_0_I", b"../VISP_0_0_I", "outside its folder"),
    ],
)
def test_an_index_reads_only_its_folder(tmp_path, old, new, message):
    (index,) = writers.write_visp(tmp_path, [SPECTRA]).glob("*.asdf")
    index.write_bytes(re.sub(old, new, index.read_bytes(), count=1))
    with pytest.raises(InputError, match=message):
        scenes.read(tmp_path)


@pytest.mark.parametrize("way", ["link", "raw", "virtual"])
def test_hdf5_reads_no_other_file(tmp_path, way):
    other, shape = writers.write_hazel2(tmp_path / "b.h5", SPECTRA, writers.VISP_GRID), (6, 50, 4)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["stokes"] = h5py.ExternalLink(other, "stokes")
        elif way == "raw":
            file.create_dataset("stokes", shape, "f4", external=[(other, 0, 4800)])
        else:
            layout = h5py.VirtualLayout(shape, "f4")
            layout[:] = h5py.VirtualSource(other, "stokes", shape)
            file.create_virtual_dataset("stokes", layout)
    with pytest.raises(InputError, match="in other files"):
        scenes.read(tmp_path / "a.h5", "FeI-6302")


def test_a_header_names_no_file_to_read(tmp_path, spectra):
    optics = json.dumps({"calibrate": {"cavity": str(tmp_path / "absent.fits")}})
    path = samples.write_cube(tmp_path / "a.fits", spectra, SIMULATE=True, OPTICS=optics)
    assert stokestui.read(path, "FeI-15648").corrections.cavity is None
