import pytest

from stokestui import Workspace

TEXT = """\
# A comment that edits must keep.
[observations.spot]
path = "cube.fits"
lines = ["FeI-15648"]

[observations.fake]
simulate = { size = [12, 20], seed = 1 }

[results.spot_me]
observation = "spot"

[results.fake_me]
observation = "fake"

[comparisons.score]
result = "fake_me"
reference = "fake"
"""


@pytest.fixture
def workspace(tmp_path, cube):
    (tmp_path / "workspace.toml").write_text(TEXT)
    return Workspace(tmp_path)


@pytest.fixture
def edit(workspace):
    def replace(old, new):
        text = workspace.file.read_text()
        assert old in text
        workspace.file.write_text(text.replace(old, new))
        return Workspace(workspace.root)

    return replace
