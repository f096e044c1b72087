"""Folders as neurosynchro leaves them, with networks small enough to work out by hand."""

import json
from math import exp, log, log10, pi, sqrt, tanh

import h5py
import numpy as np
import pytest
import tomlkit

from stokestui import InputError, Workspace, synchrotron
from stokestui.synchrotron.surrogate.keras import read_stack
from stokestui.workspace.edit.proposals import in_folder
from tests.synchrotron.reference import at
from tests.tui.driving import opened, piloted

PARAMS = {"s": ("log", 10, 1e5), "theta": ("direct", 0, pi / 2), "p": ("direct", 1.5, 7)}
RESULTS = {  # the map type and its mean
    "j_I": ("log", -50),
    "alpha_I": ("log", -10),
    "rho_Q": ("abs_log", -8),
    "rho_V": ("log", -6),
    "j_frac_pol": ("logit", 1),
    "alpha_frac_pol": ("logit", 2),
    "j_V_share": ("logit", -2),
    "alpha_V_share": ("logit", -1),
    "rho_Q_sign": ("direct", 0.5),
}
POINT = at(1000, 1.2) | {"p": 3}
# There, each network gives relu(1 + 0.1 − 0.6) − relu(−0.5) − 0.25 = 0.25.


def dense(kernel, bias, activation="linear"):
    settings = {"units": len(kernel[0]), "activation": activation, "use_bias": bias is not None}
    return "Dense", settings, [kernel] if bias is None else [kernel, bias]


LAYERS = [dense([[1, -1], [1, -1], [-0.6, 0.6]], [0, 0], "relu"), dense([[1], [-1]], [-0.25])]


def write_network(path, layers=LAYERS, old=True, model="NSModel"):
    """Keras 2.1 lists the layers and names weights in bytes. Later versions do neither."""
    with h5py.File(path, "w") as file:
        listed = []
        for index, (kind, settings, weights) in enumerate(layers):
            group = file.create_group(f"model_weights/{(name := f'layer_{index}')}")
            names = [f"{name}/kernel:0", f"{name}/bias:0"][: len(weights)]
            group.attrs["weight_names"] = np.array(names, "S") if old else names
            for own, values in zip(names, weights, strict=True):
                group[own] = np.array(values, np.float32)
            listed.append({"class_name": kind, "config": settings | {"name": name}})
        text = json.dumps({"class_name": model, "config": listed if old else {"layers": listed}})
        file.attrs["model_config"] = np.bytes_(text) if old else text


def configure(folder, **changes):
    def column(name, maptype, mean, low, high):
        sizes = {"x_mean": mean, "x_std": 2, "phys_min": low, "phys_max": high}
        rest = {"norm_min": -1, "norm_max": 0.1, "trainer": "generic"}
        own = {"name": name, "maptype": maptype, **sizes, **rest} | changes.get(name, {})
        return {key: value for key, value in own.items() if value is not None}

    config = {
        "params": [column(name, kind, 1, *ends) for name, (kind, *ends) in PARAMS.items()],
        "results": [column(name, kind, mean, 0, 1) for name, (kind, mean) in RESULTS.items()],
    }
    (folder / "nn_config.toml").write_text(tomlkit.dumps(config))
    return folder


@pytest.fixture
def nn(tmp_path):
    (folder := tmp_path / "nn").mkdir()
    for name in RESULTS:
        write_network(folder / f"{name}.h5")
    return configure(folder)


def share(logit):
    return 1 / (1 + exp(-logit))


def test_the_nine_results_become_our_eight_coefficients(nn):
    j, alpha = 10**-49.5, 10**-9.5  # the first is below what float32 holds
    j_p, alpha_p, j_v, alpha_v = j * share(1.5), alpha * share(2.5), share(-1.5), share(-0.5)
    q = -j_p * sqrt(1 - j_v**2), -alpha_p * sqrt(1 - alpha_v**2)
    unit = np.array([j, alpha, *q, j_p * j_v, alpha_p * alpha_v, -(10**-7.5), 10**-5.5])
    np.testing.assert_allclose(synchrotron.load(nn).coefficients(**POINT), unit, 1e-5)
    scaled = POINT | {"nu": 1e9, "B": POINT["B"] * 1e9, "n_e": 2, "theta": pi - 1.2}
    factors = [2e9, 2e-9, 2e9, 2e-9, -2e9, -2e-9, 2e-9, -2e-9]
    np.testing.assert_allclose(synchrotron.load(nn).coefficients(**scaled), unit * factors, 1e-5)
    other = synchrotron.load(nn / "nn_config.toml", rho_q="symphony").coefficients(**POINT)
    np.testing.assert_allclose(other, unit * [1, 1, 1, 1, 1, 1, -1, 1], 1e-5)


@pytest.mark.parametrize(
    ("change", "rho_v"),
    [
        ({"maptype": "direct"}, -5.5),
        ({"maptype": "neg_log"}, -(10**-5.5)),
        ({"maptype": "ninth_root"}, -(5.5**9)),
        ({"maptype": "sign"}, -1),
        ({"out_of_sample": "clip"}, 10**-5.8),
        ({"out_of_sample": "nan"}, np.nan),
        ({"out_of_sample": "nan", "norm_max": 1}, 10**-5.5),
    ],
)
def test_each_mapping_of_a_result(nn, change, rho_v):
    found = synchrotron.load(configure(nn, rho_V=change)).coefficients(**POINT)
    np.testing.assert_allclose(found[7], rho_v, 1e-5)


@pytest.mark.parametrize(
    ("maptype", "p", "mapped"),
    [
        ("abs_log", -4, log10(4)),
        ("neg_log", -4, log10(4)),
        ("logit", 0.8, log(4)),
        ("ninth_root", -512, -2),
        ("sign", -4, -1),
    ],
)
def test_each_mapping_of_a_parameter(nn, maptype, p, mapped):
    configure(nn, p={"maptype": maptype, "phys_min": p, "phys_max": p + 0.1})
    found = synchrotron.load(nn).coefficients(**POINT | {"p": p})
    assert log10(found[7]) == pytest.approx(-6 + 2 * (1.1 - 0.3 * (mapped - 1) - 0.25), abs=1e-5)


@pytest.mark.parametrize(
    ("activation", "value"),
    [
        ("sigmoid", share(-2)),
        ("tanh", tanh(-2)),
        ("elu", exp(-2) - 1),
        ("softplus", log(1 + exp(-2))),
        ("swish", -2 * share(-2)),
    ],
)
def test_the_layers_of_a_later_keras(tmp_path, activation, value):
    layers = [("InputLayer", {}, []), dense([[2]], None), ("Dropout", {"rate": 0.5}, [])]
    layers.append(("Activation", {"activation": activation}, []))
    write_network(tmp_path / "a.h5", layers, old=False, model="Sequential")
    found = read_stack(tmp_path / "a.h5", 1).predict(np.full((600, 1), -1.0))
    np.testing.assert_allclose(found, value, 1e-6)


def test_a_layer_of_keras_1(tmp_path):
    layer = "Dense", {"output_dim": 1, "activation": "linear"}, [[[2]], [3]]
    write_network(tmp_path / "a.h5", [layer])
    assert read_stack(tmp_path / "a.h5", 1).predict(np.ones((1, 1))).tolist() == [5]


def test_points_out_of_range_are_handled_as_ours_are(nn):
    surrogate = synchrotron.load(configure(nn, p={"out_of_sample": "clip"}))
    given = POINT | {"p": [7, 9, np.nan]}
    found, flags = surrogate.evaluate(**given)
    assert flags.tolist() == np.isnan(found).all(axis=1).tolist() == [False, True, True]
    np.testing.assert_allclose(surrogate.coefficients(outside="clip", **given)[1], found[0], 1e-6)
    with pytest.raises(InputError, match=r"p = 9 is outside 1\.5 to 7"):
        surrogate.coefficients(outside="raise", **given)
    assert not surrogate.coefficients(**POINT | {"B": 0}).any()


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"layers": [*LAYERS, ("Lambda", {"function": "x"}, [])]}, "Lambda layer, which is code"),
        ({"layers": [("Conv1D", {}, [])]}, "'Conv1D' layer"),
        ({"layers": [dense([[1]] * 3, [0], "mine")]}, "activation 'mine'"),
        ({"layers": [dense([[1]] * 4, [0])]}, "do not take 3 inputs"),
        ({"layers": [dense([[np.nan]] * 3, [0])]}, "not finite"),
        ({"layers": LAYERS[:1]}, "gives 2 numbers"),
        ({"model": "Functional"}, "not a Sequential"),
    ],
)
def test_a_foreign_network_is_refused(nn, network, message):
    write_network(nn / "rho_V.h5", **network)
    with pytest.raises(InputError, match=rf"rho_V\.h5: .*{message}"):
        synchrotron.load(nn)


def test_a_damaged_folder_is_refused(nn):
    def refused(message):
        with pytest.raises(InputError, match=message):
            synchrotron.load(nn)

    with h5py.File(path := nn / "j_I.h5", "r+") as file:
        del file[name := "model_weights/layer_1/layer_1/bias:0"]
        file[name] = h5py.ExternalLink(nn / "rho_V.h5", name)
    refused("in other files")
    path.write_bytes(path.read_bytes()[:2000])
    refused("j_I.h5: cannot be read: it is damaged")
    h5py.File(path, "w").close()
    refused("describes no Keras model")
    path.unlink()
    refused("lacks j_I.h5")
    (nn / "nn_config.toml").unlink()
    refused("is not a folder with surrogate.toml or neurosynchro's nn_config.toml")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"s": {"x_mean": None}}, "lock-domain-range"),
        ({"j_I": {"maptype": "cube"}}, r"results\[0\].maptype"),
        ({"j_I": {"name": "j"}}, "results must have j_I once"),
        ({"p": {"name": "nu"}}, "nu cannot be"),
        ({"p": {"x_std": 0}}, "x_std of p"),
    ],
)
def test_a_bad_configuration_is_refused(nn, changes, message):
    with pytest.raises(InputError, match=rf"nn_config\.toml: .*{message}"):
        synchrotron.load(configure(nn, **changes))


def test_the_commands(nn, command):
    point = [f"{name}={value}" for name, value in POINT.items()]
    for more, sign in ([], -1), (["--surrogate-rho-q", "symphony"], 1):
        found = json.loads(command("synchrotron", "evaluate", nn, *point, *more, "--json").out)
        assert found["rho_Q"] == pytest.approx(sign * 10**-7.5, rel=1e-5)
    assert "unknown" in command("synchrotron", "ray", nn, code=2).err
    assert "not those" in command("synchrotron", "ray", nn, "--distribution", "kappa", code=2).err
    assert "Error (% of I)" in command("synchrotron", "ray", nn, "--distribution", "power-law").out


@piloted
async def test_in_a_workspace(nn, tmp_path):
    assert [(p.section, p.settings) for p in in_folder(tmp_path, None)] == [
        ("surrogates", {"path": "nn"})
    ]
    workspace = Workspace.create(tmp_path)
    workspace.add("table", "pl", rows=10, ranges={"s": [100, 1e4]})
    workspace.add("surrogate", "tested", path="nn", table="pl")
    workspace.add("surrogate", "other", path="nn", rho_q="symphony")
    workspace.run()
    for name, sign in ("tested", -1), ("other", 1):
        found = synchrotron.load(workspace.output(name)).coefficients(**POINT)
        assert found[6] == pytest.approx(sign * 10**-7.5, rel=1e-5)
    scores = workspace.read_json("tested", "errors.json")["errors"]
    assert scores["j_I"]["median"] == pytest.approx(1)  # its j_I is far too small
    async with opened(tmp_path) as user:
        await user.waits_for("other", "done")
        await user.press("end enter", "neurosynchro, on symphony's sign", "alpha_frac_pol")
        await user.press("escape up enter", "Error (%) on pl", "Ray")
    write_network(nn / "j_I.h5", old=False)
    assert workspace.status()["other"].reasons == ["input changed: nn/j_I.h5"]


def test_one_of_our_own_by_its_path(tmp_path, surrogate, command):
    surrogate.save(tmp_path / "net")
    workspace = Workspace.create(tmp_path)
    workspace.add("surrogate", "kept", path="net")
    workspace.run()
    assert synchrotron.load(workspace.output("kept")).description == surrogate.description
    assert "Rows unused" in command("show", tmp_path, "kept").out


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "give a `table`"), ({"path": "nn", "epochs": 3}, "is not trained")],
)
def test_bad_surrogates_in_a_workspace(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        Workspace.create(tmp_path).add("surrogate", "bad", **settings)
