import json

import pytest

from stokestui import InputError, Workspace, synchrotron
from tests.tui.driving import opened, piloted

POINT = "nu=1e10", "B=30", "n_e=2", "theta=1"


def test_the_commands_from_a_table_to_a_ray(command):
    ranges = "--range", "s=50:500", "--range", "p=2:4"
    command("synchrotron", "table", "power-law", "-o", "set", "--rows", 1500, *ranges)
    assert json.loads(command("synchrotron", "summarise", "set", "--json").out)["rows"] == 1500
    assert "neg_log" in command("synchrotron", "train", "set", "-o", "net", "--epochs", 80).out
    exact, learnt = (
        json.loads(command("synchrotron", "evaluate", source, *POINT, "p=3", "--json").out)
        for source in ("power-law", "net")
    )
    assert exact["j_I"] == synchrotron.exact("power-law", nu=1e10, B=30, n_e=2, theta=1, p=3)[0]
    assert learnt == pytest.approx(exact, rel=0.02, abs=0)
    assert "rho_U" in command("synchrotron", "evaluate", "net", *POINT, "p=2,3", "--psi", 1).out
    assert "outside 2 to 4" in command("synchrotron", "evaluate", "net", *POINT, "p=6", code=2).err
    assert "give nu" in command("synchrotron", "evaluate", "thermal", "theta_e=1", code=2).err
    assert abs(json.loads(command("synchrotron", "ray", "net", "--json").out)["error"]["Q"]) < 0.02


@piloted
async def test_the_example_and_a_foreign_table_in_the_application(tmp_path, table):
    workspace = Workspace.create(tmp_path, "synchrotron")
    workspace.change("table", "pl", rows=2500)
    workspace.change("surrogate", "pl_net", epochs=5)
    table.write(tmp_path / "theirs")
    workspace.add("table", "theirs", path="theirs")
    assert sorted(workspace.run()) == ["pl", "pl_net", "theirs"]
    assert synchrotron.load(workspace.output("pl_net")).description.rows == 2500
    assert list(workspace.fits("pl_net")) == list(synchrotron.COEFFICIENTS)
    async with opened(tmp_path) as user:
        await user.waits_for("pl_net", "done")
        await user.press("enter", "2,500, at 500 pairs")
        await user.press("escape end enter", "Rows unused")
        await user.press("tab", "validation")
        await user.press("tab m", "lognormal", "alpha_I")

    (tmp_path / "theirs" / "more.txt").write_text(table.text())
    assert workspace.status()["theirs"].reasons == ["input added: theirs/more.txt"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rows": 1e15}, "rows"),
        ({"ranges": {"theta": [3, 80]}}, "in radians"),
        ({"distribution": "thermal", "ranges": {"p": [2, 3]}}, "no 'p' here"),
        ({"path": "theirs", "rows": 5}, "not computed"),
    ],
)
def test_bad_tables_in_a_workspace(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        Workspace.create(tmp_path).add("table", "bad", **settings)
