import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stokestui import InputError, Workspace
from stokestui.workspace.proposals import in_folder
from stokestui.workspace.typed import as_typed, parse_typed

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
    typed = {"noise": "1e-3, 2e-3", "crop": "x = [1, 2]", "lines": "a, b", "path": "[/data]", "model": "2024", "stride": "", "simulate.seed": "3", "select.reference.B": "1,2"}  # fmt: skip # noqa: E501
    assert parse_typed(typed) == {
        "noise": [1e-3, 2e-3], "crop": {"x": [1, 2]}, "lines": ["a", "b"], "path": "[/data]",
        "model": "2024", "stride": None, "simulate": {"seed": 3}, "select": {"reference.B": [1, 2]},
    }  # fmt: skip


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('ab1 ,[]"=Å', min_size=1), min_size=1), st.sampled_from(["train", "path"]))
def test_a_form_shows_what_it_reads_back(names, key):
    assert parse_typed({key: as_typed(names, key)})[key] in (names, *names[:1] * (len(names) == 1))


def test_fits_files_are_found_and_slits_are_grouped(tmp_path):
    (tmp_path / "raw").mkdir()
    for name in "SP3D20120704_01.fits", "SP3D20120704_02.fits", "cals.fts", "notes.txt":
        (tmp_path / "raw" / name).touch()
    found = [proposal.settings["path"] for proposal in in_folder(tmp_path, None)]
    assert found == ["raw/SP3D20120704*.fits", "raw/cals.fts"]
