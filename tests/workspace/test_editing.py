# ruff: noqa: E501
import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from stokestui import InputError, Workspace
from stokestui.workspace.edit.proposals import in_folder
from stokestui.workspace.edit.typed import as_typed, parse_typed

TEXT = """\
# The top.
[observations.a]  # the first
path = "a.fits"   # from the archive
exclude = [
  [1, 2],
]

# About b.
[results.b]
observation = "a"

[results.b.bounds]
eta0 = [1, 50]

# About c.
[observations."c [1]"]
path = "c.fits"
"""


@pytest.fixture(params=["\n", "\r\n"], ids=["lf", "crlf"])
def commented(tmp_path, request):
    (tmp_path / "workspace.toml").write_text(TEXT, newline=request.param)
    yield Workspace(tmp_path)
    assert (b"\r\n" in (tmp_path / "workspace.toml").read_bytes()) == (request.param == "\r\n")


def test_a_change_touches_only_its_keys(commented):
    commented.change("observations", "a", path="new.fits", stride=2)
    expected = TEXT.replace('"a.fits"', '"new.fits"').replace("\n]\n", "\n]\nstride = 2\n")
    assert commented.file.read_text() == expected
    commented.change("result", "b", bounds={"b": (0, 9)})
    assert (commented.item("b").bounds.b, commented.item("b").bounds.eta0) == ((0, 9), (0.1, 120))
    commented.change("result", "b", bounds=None)
    assert "bounds" not in commented.file.read_text()
    assert "# About c." in commented.file.read_text()


def test_removing_keeps_the_next_items_comment(commented):
    with pytest.raises(InputError, match="a is needed by b"):
        commented.remove("observations", "a")
    commented.remove("results", "b")
    assert list(commented.config.items) == ["a", "c [1]"]
    assert commented.file.read_text().endswith(
        '# About c.\n[observations."c [1]"]\npath = "c.fits"\n'
    )


def test_adding_appends(commented):
    commented.add("result", "B [G]", observation="c [1]", bounds={"eta0": (1, 50)})
    assert commented.file.read_text().startswith(TEXT)
    assert commented.item("B [G]").bounds.eta0 == (1, 50)


def test_an_edit_that_would_break_the_file_is_refused(commented):
    with pytest.raises(InputError, match="already taken"):
        commented.add("results", "b", observation="a")
    with pytest.raises(InputError, match="there is no 'none'"):
        commented.change("results", "b", observation="none")
    with pytest.raises(InputError, match="already exists"):
        Workspace.create(commented.root)
    assert commented.file.read_text() == TEXT


def test_an_item_with_no_header_is_left_to_the_editor(tmp_path):
    (tmp_path / "workspace.toml").write_text('[observations]\na = { path = "a.fits" }\n')
    with pytest.raises(InputError, match="in an editor"):
        Workspace(tmp_path).change("observations", "a", stride=2)


def test_values_need_little_punctuation():
    typed = {"noise": "1e-3, 2e-3", "crop": "x = [1, 2]", "lines": "a, b", "path": "[/data]", "model": "2024", "stride": "", "simulate.seed": "3", "select.reference.B": "1,2"}  # fmt: skip
    assert parse_typed(typed) == {
        "noise": [1e-3, 2e-3], "crop": {"x": [1, 2]}, "lines": ["a", "b"], "path": "[/data]",
        "model": "2024", "stride": None, "simulate.seed": 3, "select.reference.B": [1, 2],
    }  # fmt: skip


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('ab1 ,[]"=Å', min_size=1), min_size=1), st.sampled_from(["train", "path"]))
def test_a_form_shows_what_it_reads_back(names, key):
    assert parse_typed({key: as_typed(names, key)})[key] in (names, *names[:1] * (len(names) == 1))


@pytest.mark.parametrize("key", ["path", "train", "lines", "psf"])
@pytest.mark.parametrize("name", [" ", " a", "a ", "my line", "a, b"])
def test_a_name_with_spaces_reads_back(key, name):
    for value in name, [name]:
        assert parse_typed({key: as_typed(value, key)})[key] in (name, [name])


GRID = "start = 6302, stop = 6303"
OFF = "slope = false, wavelength = false, crosstalk = false, cavity = false, mirrored = false"


@pytest.mark.parametrize(
    ("section", "before", "typed", "after"),
    [
        ("observations", "simulate = { size = [8, 8], seed = 1 }", "simulate.seed=2", "simulate = { size = [8, 8], seed = 2 }"),
        ("observations", "simulate.size = [8, 8]\nstride = 2\nsimulate.seed = 1", "simulate.seed= simulate.scan=1", "stride = 2\nsimulate = { size = [8, 8], scan = 1 }"),
        ("observations", "simulate.seed = 1", "simulate.seed=", "simulate = {}"),
        ("observations", "simulate.seed = 1", "simulate.seed= simulate.psf.etalons=[[600,0.9]]", "simulate.psf.etalons = [[600, 0.9]]"),
        ("observations", "simulate.seed = 1", "simulate.scan=2 simulate=noise=0", "simulate = { noise = 0, scan = 2 }"),
        ("observations", f"simulate = {{ seed = 1, grid = {{ {GRID}, points = 9 }} }}", "simulate.grid.points=20", f"simulate = {{ seed = 1, grid = {{ {GRID}, points = 20 }} }}"),
        ("observations", "path = 'a'\nwavelength = [1, 2]", "wavelength.start=6302 wavelength.stop=6303 wavelength.points=9", f"path = 'a'\nwavelength = {{ {GRID}, points = 9 }}"),
        ("observations", "path = 'a'\ncrop = { x = [0, 4] }", "crop.y=1,2", "path = 'a'\ncrop = { x = [0, 4], y = [1, 2] }"),
        ("instruments", "psf = { tuned = [1], fixed = [2] }", "psf.tuned=[3]", "psf = { tuned = [3], fixed = [2] }"),
        ("instruments", "psf = { tuned = [1], fixed = [2] }", "psf.etalons=[[600,0.9]]", "psf = { etalons = [[600, 0.9]] }"),
        ("instruments", "psf = 0.1", "psf.centre=", "psf = 0.1"),
        ("instruments", "calibrate = false", "calibrate.plus_q=90", f"calibrate = {{ {OFF}, observer = false, plus_q = 90 }}"),
        ("instruments", "calibrate = { plus_q = 1 }", "calibrate.plus_q=true", "calibrate = { plus_q = true }"),
        ("instruments", "calibrate = { plus_q = 90 }", "calibrate=true", "calibrate = true"),
        ("instruments", "scan = 0\n[instruments.x.calibrate]\nplus_q = 90", "calibrate.plus_q=", "scan = 0"),
        ("results", "observation = 'a'\nbounds = { B = [0, 9], eta0 = [1, 5] }", "bounds.b= bounds.s0=0,1", "observation = 'a'\nbounds = { eta0 = [1, 5], s0 = [0, 1] }"),
        ("residuals", "path = 'a'\nselect = { a = [0, 1] }", "select.reference.B=1,2", "path = 'a'\nselect = { a = [0, 1], 'reference.B' = [1, 2] }"),
        ("studies", "train = { p = 'b' }\ntest = { q = 'b' }", "train.v1.2=b", "train = { p = 'b', 'v1.2' = ['b'] }\ntest = { q = 'b' }"),
    ],
)  # fmt: skip
def test_a_dotted_key_changes_only_itself(commented, command, section, before, typed, after):
    newline = "\r\n" if b"\r\n" in commented.file.read_bytes() else "\n"
    commented.file.write_text(f"{TEXT}\n[{section}.x]\n{before}\n", newline=newline)
    command("change", section, "x", *typed.split())
    assert tomli.loads(commented.file.read_text())[section]["x"] == tomli.loads(after)
    assert commented.file.read_text().startswith(TEXT)


def test_a_dotted_key_keeps_its_tables_lines(commented):
    commented.change("result", "b", **{"bounds.b": (0, 9)})
    assert commented.file.read_text() == TEXT.replace("[1, 50]\n", "[1, 50]\nb = [0, 9]\n")


def test_deep_keys_are_added_together(commented, command):
    keys = "simulate.grid.start=6302 simulate.grid.stop=6303 simulate.grid.points=9 simulate.seed="
    command("add", "observation", "x", *keys.split())
    grid = Workspace(commented.root).item("x").simulate.grid
    assert (grid.start, grid.stop, grid.points) == (6302, 6303, 9)


@pytest.mark.parametrize(
    ("section", "typed", "written"),
    [
        ("observations", "path=['a','/b','~/c'] psf=p wavelength=w instrument=i.toml calibrate.cavity=c", "path = ['../a', '/b', '~/c']\npsf = '../p'\nwavelength = '../w'\ninstrument = '../i.toml'\ncalibrate.cavity = '../c'"),
        ("observations", "series=ws/a* instrument=hmi psf=0.1 calibrate=cavity='c'", "series = 'a*'\ninstrument = 'hmi'\npsf = 0.1\ncalibrate.cavity = '../c'"),
        ("observations", "simulate=psf='p',instrument='i.toml'", "simulate = { psf = '../p', instrument = '../i.toml' }"),
        ("models", "simulate.psf=p simulate.instrument=i.toml", "simulate = { psf = '../p', instrument = '../i.toml' }"),
        ("instruments", "like=hmi psf=p", "like = 'hmi'\npsf = '../p'"),
        ("residuals", "path=a column=path", "path = '../a'\ncolumn = 'path'"),
    ],
)  # fmt: skip
def test_files_are_named_from_where_they_were_typed(tmp_path, command, section, typed, written):
    workspace = Workspace.create(tmp_path / "ws")
    for action in "add", "change":
        command(action, "-w", "ws", section, "x", *typed.split())
        assert tomli.loads(workspace.file.read_text())[section]["x"] == tomli.loads(written)


def test_fits_files_are_found_and_slits_are_grouped(tmp_path):
    (tmp_path / "raw").mkdir()
    for name in "SP3D20120704_01.fits", "SP3D20120704_02.fits", "cals.fts", "notes.txt":
        (tmp_path / "raw" / name).touch()
    found = [proposal.settings["path"] for proposal in in_folder(tmp_path, None)]
    assert found == ["raw/SP3D20120704*.fits", "raw/cals.fts"]
