import pytest

from stokestui import InputError, Workspace

ME = 'observation = "spot"'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lines =", "line =", "observations.spot: unknown key 'line'; did you mean 'lines'"),
        ("seed", "sed", "observations.fake.simulate: unknown key 'sed'; did you mean 'seed'"),
        ("[comparisons.", "[comparison.", "did you mean 'comparisons'"),
        ("FeI-15648", "FeI-15468", "observations.spot.lines: .* did you mean 'FeI-15648'"),
        (ME, 'observation = "spt"', "results.spot_me.observation: .* did you mean 'spot'"),
        (ME, 'observation = "fake_me"', "'fake_me' is in results, not in observations"),
        (ME, "", "results.spot_me: give an `observation`"),
        (ME, f'{ME}\npath = "a.fits"\nmodel = "m"', "take no model"),
        (ME, f'{ME}\nmodel = "m"\n[models.m]\ntrain = "spot_me"', "cycle: .*m needs spot_me"),
        ('reference = "fake"', 'reference = "spot"', "only a simulated one has maps"),
        ('reference = "fake"', "", "comparisons.score.reference: is missing"),
        ("results.spot_me", "results.Spot", "already taken by observations.spot"),
        ("results.spot_me", 'results."../x"', "cannot be a folder"),
        ("[12, 20]", "[12, 1000000]", r"size\[1\]: should be less than or equal to 4096"),
        ("seed = 1", "seed = true", "seed: should be a valid integer"),
        ('path = "cube.fits"', "", "one of `path`, `series` and `simulate`"),
        ('path = "cube.fits"', "path = cube.fits", "line 3"),
        ("# A comment", "format = 2 #", "reads format 1, not 2"),
        ("# A comment", "[lines.x]\nwavelength = 5000\nj = [0, 2]\ng = [1, 1] #", "not a dipole"),
    ],
)
def test_a_fault_names_its_file_and_key(edit, old, new, message):
    with pytest.raises(InputError, match=f"workspace.toml: .*{message}"):
        edit(old, new)


def test_a_file_saved_on_windows(workspace):
    workspace.file.write_text(workspace.file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Workspace(workspace.root).config.items == workspace.config.items
