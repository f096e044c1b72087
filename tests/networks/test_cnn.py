import numpy as np
import pytest
import torch

import stokestui
from stokestui import Flag, InputError, Maps
from stokestui.networks.baselines import paper_cnn
from stokestui.networks.examples import choose_pixels
from stokestui.settings import TrainSettings
from tests import samples

GRID = samples.INFRARED_GRID


def observed(stokes, wavelength=GRID, lines="FeI-15648"):
    return stokestui.from_array(stokes, wavelength, lines, continuum=1, noise=1e-3)


@pytest.fixture(scope="module")
def source():
    """One polarity and a quarter of the azimuths: the symmetries must supply the rest."""
    truth = samples.atmospheres((100, 100), seed=5)
    truth["INCLINATION"] = 90 - abs(truth["INCLINATION"] - 90)
    truth["AZIMUTH"] /= 4
    observation = observed(samples.noisy(truth))
    return observation, stokestui.invert(observation)


@pytest.fixture(scope="module")
def model(source):
    return stokestui.train(source, epochs=20)


def test_it_learns_the_inversion_of_unseen_atmospheres(model, spectra, maps):
    inferred = stokestui.invert(observed(spectra), model)
    metrics = stokestui.compare(inferred, maps)
    assert metrics["B"]["mae"] < 20
    assert metrics["INCLINATION"]["mae"] < 1
    assert metrics["AZIMUTH"]["mae"] < 2
    assert abs(inferred["VLOS"] - maps["VLOS"]).mean() < 0.1
    assert np.median(inferred["CHI2"]) < 10


def test_the_symmetries_are_those_of_the_synthesis(model, truth):
    turned = truth | {"AZIMUTH": truth["AZIMUTH"] + 37}
    mirrored = truth | {"AZIMUTH": -truth["AZIMUTH"], "INCLINATION": 180 - truth["INCLINATION"]}
    a, b, c = (
        stokestui.invert(observed(samples.noisy(t, noise=0)), model)
        for t in (truth, turned, mirrored)
    )
    np.testing.assert_allclose([b["BZ"], -c["BZ"]], [a["BZ"]] * 2, atol=0.5)
    assert samples.azimuth_gap(b["AZIMUTH"], a["AZIMUTH"] + 37).max() < 0.05
    assert samples.azimuth_gap(c["AZIMUTH"], -a["AZIMUTH"]).max() < 0.05


def test_refining_reaches_the_fit(model, spectra):
    refined, fitted = (
        stokestui.invert(observed(spectra), m, refine=bool(m)) for m in (model, None)
    )
    np.testing.assert_allclose(refined["CHI2"], fitted["CHI2"], rtol=2e-3)
    assert "B_ERR" in refined


def test_it_flags_what_it_cannot_explain(model, truth, spectra):
    stokes = spectra.copy()
    stokes[0] = samples.noisy(truth | {"VLOS": 12})[0]
    stokes[1, 0] = np.nan
    flags = stokestui.invert(observed(stokes), model)["FLAGS"]
    assert (flags[0] & Flag.NOT_TRUSTED).all()
    assert flags[1, 0] == Flag.NO_DATA
    assert np.mean(flags[2:] & Flag.NOT_TRUSTED > 0) < 0.03


def test_a_saved_model_gives_the_same_maps(tmp_path, model, spectra):
    model.save(tmp_path)
    loaded, live = (stokestui.invert(observed(spectra), m) for m in (tmp_path, model))
    np.testing.assert_equal(dict(loaded), dict(live))
    (tmp_path / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(InputError, match=r"model.safetensors: is missing or damaged"):
        stokestui.load_model(tmp_path)


def test_another_grid_is_resampled(model, truth):
    wavelength = 15648.53 + 0.06 * np.arange(-35, 50)
    maps = stokestui.invert(observed(samples.noisy(truth, wavelength), wavelength), model)
    assert abs(maps["B"] - truth["B"]).mean() < 20


@pytest.mark.parametrize("kept", [slice(22, 40), slice(None, None, 3)], ids=["narrow", "coarse"])
def test_a_grid_that_lacks_the_line_is_refused(model, spectra, kept):
    with pytest.raises(InputError, match="the model needs"):
        stokestui.invert(observed(spectra[..., kept], GRID[kept]), model)


def test_another_line_is_refused(model):
    with pytest.raises(InputError, match=r"model is for FeI-15648, but .* has FeI-6301"):
        stokestui.invert(stokestui.simulate("hinode-sp", size=(4, 4)).observation, model)


def test_training_is_seeded(source):
    first, again, other = (
        stokestui.train(source, epochs=1, samples=2000, variants=0, seed=seed).network.head.weight
        for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_validation_takes_whole_blocks(source):
    (choice,) = choose_pixels([source], TrainSettings(samples=5000), np.random.default_rng(0))
    blocks = choice.validation[:96, :96].reshape(12, 8, 12, 8).mean(axis=(1, 3))
    assert set(blocks.flat) == {0, 1}
    assert choice.training.sum() == 5000
    assert not (choice.validation & (choice.training | (choice.variants > 0))).any()


def test_a_product_with_only_the_field_can_be_the_labels(source):
    observation, maps = source
    halved = Maps(
        {"B": maps["B"] / 2, "INCLINATION": maps["INCLINATION"], "AZIMUTH": maps["AZIMUTH"]}
    )
    inferred = stokestui.invert(observation, stokestui.train((observation, halved), epochs=15))
    assert np.median(inferred["B"] / maps["B"]) == pytest.approx(0.5, abs=0.03)


def test_too_few_or_mismatched_labels(source, maps):
    with pytest.raises(InputError, match="cannot label"):
        stokestui.train((source[0], maps))
    with pytest.raises(InputError, match="needs 100 pixels"):
        stokestui.train(stokestui.simulate(size=(5, 5)))


def test_only_flagged_pixels_are_refitted(model, truth, spectra):
    stokes = spectra.copy()
    stokes[0] = samples.noisy(truth | {"VLOS": 12})[0]
    inferred, mended = (
        stokestui.invert(observed(stokes), model, refine=way) for way in (False, "flagged")
    )
    trusted = inferred["FLAGS"] & Flag.NOT_TRUSTED == 0
    np.testing.assert_array_equal(mended["B"][trusted], inferred["B"][trusted])
    np.testing.assert_allclose(mended["VLOS"][0], 12, atol=0.1)
    assert not (mended["FLAGS"] & Flag.NOT_TRUSTED).any()


def test_the_error_bars_hold_the_truth_as_often_as_they_claim(model):
    truth = samples.atmospheres((50, 60), seed=9)
    maps = stokestui.invert(observed(samples.noisy(truth)), model)
    for name in "B", "INCLINATION", "VLOS":
        assert np.mean(abs(maps[name] - truth[name]) < maps[f"{name}_ERR"]) == pytest.approx(
            0.68, abs=0.05
        )


def test_the_published_network_has_its_parameter_count():
    assert sum(parameter.numel() for parameter in paper_cnn(60).parameters()) == 5_368_259


@pytest.mark.parametrize("kind", ["mlp", "svr"])
def test_a_baseline_learns_the_field_and_has_the_rest_fitted(tmp_path, source, kind):
    observation, fitted = source
    stokestui.train(source, kind=kind, epochs=8).save(tmp_path)
    inferred = stokestui.invert(observation, tmp_path)
    assert stokestui.compare(inferred, fitted)["B"]["ppmcc"] > 0.95
    assert np.median(abs(inferred["VLOS"] - fitted["VLOS"])) < 0.3
    assert (inferred["CHI2"] >= 0.999 * fitted["CHI2"]).all()


def test_an_untrained_network_is_not_trusted(source, spectra):
    model = stokestui.train(source, kind="paper-cnn", epochs=1, samples=100, validation=0.01)
    assert np.mean(stokestui.invert(observed(spectra), model)["FLAGS"] & Flag.NOT_TRUSTED > 0) > 0.9


def test_a_model_needs_no_observations(workspace):
    grid = {"start": GRID[0].item(), "stop": GRID[-1].item(), "points": 60}
    scene = {"instrument": "niris", "grid": grid, "size": (150, 150)}
    workspace.add("models", "drawn", simulate=scene, lines="FeI-15648", epochs=10)
    workspace.add("results", "inferred", observation="spot", model="drawn")
    workspace.run("inferred", "spot_me")
    assert stokestui.compare(*map(workspace.maps, ("inferred", "spot_me")))["B"]["ppmcc"] > 0.995


@pytest.mark.parametrize("noise", [3e-3, 1e-2, 3e-2])
def test_on_noisier_spectra_no_wrong_answer_passes(model, noise):
    truth = samples.atmospheres((30, 30), seed=9)
    stokes = samples.noisy(truth, noise=noise)
    maps = stokestui.invert(stokestui.from_array(stokes, GRID, "FeI-15648"), model)
    error, trusted = abs(maps["B"] - truth["B"]), maps["FLAGS"] & Flag.NOT_TRUSTED == 0
    assert np.mean(trusted & (error > 3 * maps["B_ERR"])) < 0.02
    bz = truth["B"] * np.cos(np.radians(truth["INCLINATION"]))
    assert np.mean(trusted[(error < 30) & (abs(maps["BZ"] - bz) < 30)]) > 0.9


@pytest.mark.parametrize("noise", [1e-4, 2e-5])
def test_on_cleaner_spectra_good_answers_are_trusted(model, truth, noise):
    stokes = samples.noisy(truth, noise=noise)
    stokes[0] = samples.noisy(truth | {"VLOS": 12}, noise=noise)[0]
    maps = stokestui.invert(stokestui.from_array(stokes, GRID, "FeI-15648"), model)
    assert (maps["FLAGS"][0] & Flag.NOT_TRUSTED).all()
    assert np.mean(maps["FLAGS"][1:] & (Flag.NOT_TRUSTED | Flag.POOR_FIT) > 0) < 0.05


def test_inference_leaves_the_threads_of_torch(model, spectra):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    stokestui.invert(observed(spectra), model)
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 3


def test_a_mirrored_frame_is_refused_as_by_the_fit(model, spectra):
    with pytest.raises(InputError, match="Q and U may be swapped"):
        stokestui.invert(observed(spectra[:, :, [0, 2, 1, 3]]), model)
