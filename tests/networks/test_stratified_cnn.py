"""A small network for LTE atmospheres, what it can be taught by, and the warm start."""

import numpy as np
import pytest
from astropy.io import fits

import stokestui
from stokestui import Flag, InputError, Workspace
from stokestui.data.strata import planes_of
from stokestui.inversion import warming
from stokestui.settings import TrainSettings
from stokestui.settings.depths import STRATIFIED

SCENE = {"instrument": "crisp", "atmosphere": "lte"}
BRIEFLY = {"samples": 5000, "epochs": 1}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    drawn, folder = (
        stokestui.simulate(**SCENE, scene="random", size=(60, 60)),
        tmp_path_factory.mktemp("net"),
    )
    stokestui.train(drawn, samples=100_000, epochs=2).save(folder)
    return stokestui.load_model(folder)


@pytest.fixture(scope="module")
def region():
    return stokestui.simulate(**SCENE, size=(24, 24), seed=3)


@pytest.mark.parametrize(("noise", "mu"), [(4e-4, 1), (8e-3, 1), (1e-3, 0.4)])
def test_one_model_serves_other_exposures_and_angles(model, noise, mu):
    observation, truth = stokestui.simulate(**SCENE, size=(24, 24), seed=3, noise=noise, mu=mu)
    maps = stokestui.invert(observation, model)
    assert np.median(abs(maps["TEMPERATURE"] - truth["TEMPERATURE"])) < 90
    assert stokestui.compare(maps, truth, depth=-1.5)["BZ"]["ppmcc"] > 0.97
    for name in "TEMPERATURE", "B", "VLOS":
        inside = abs(planes_of(maps, name) - planes_of(truth, name)) < planes_of(
            maps, f"{name}_ERR"
        )
        assert 0.55 < inside.mean() < 0.82
    assert np.mean(maps["FLAGS"] & Flag.NOT_TRUSTED > 0) < 0.05


def test_its_maps_are_those_of_a_fit_and_reproduce_their_chi2(model, region):
    observation = region.observation
    maps, fit = (
        stokestui.invert(observation, model),
        stokestui.invert(observation, atmosphere="lte"),
    )
    assert set(maps) == set(fit)
    misfit = observation.stokes().transpose(2, 3, 0, 1) - stokestui.fitted(observation, maps)
    chi2 = np.square(misfit / observation.noise[:, None]).mean(axis=(2, 3))
    np.testing.assert_allclose(chi2, maps["CHI2"], rtol=2e-3)
    refined = stokestui.invert(observation, model, refine=True)
    assert np.median(refined["CHI2"] / fit["CHI2"]) < 1.02 < np.median(maps["CHI2"] / fit["CHI2"])


def test_the_mirror_image_gets_the_mirrored_answer(model, region):
    stokes = region.observation.stokes().transpose(2, 3, 0, 1)
    given = region.observation.wavelength, "FeI-6173"
    keys = {"instrument": "crisp", "calibrate": False, "continuum": 1, "noise": 1e-3}
    maps, mirrored = (
        stokestui.invert(stokestui.from_array(stokes * np.c_[signs], *given, **keys), model)
        for signs in ([1, 1, 1, 1], [1, 1, -1, -1])
    )
    np.testing.assert_allclose(maps.at_depth(-2)["BZ"], -mirrored.at_depth(-2)["BZ"], atol=0.5)
    turn = (maps["AZIMUTH@-2.0"] + mirrored["AZIMUTH@-2.0"] + 90) % 180 - 90
    np.testing.assert_allclose(turn, 0, atol=0.05)


def test_strange_spectra_are_not_trusted_and_can_be_fitted_instead(model, region):
    stokes = region.observation.stokes().transpose(2, 3, 0, 1).copy()
    stokes[0, 0, 3], stokes[0, 1] = 0.3 * np.cos(np.arange(15) * 2), np.nan
    keys = {"instrument": "crisp", "calibrate": False, "continuum": 1, "noise": 1e-3}
    observation = stokestui.from_array(stokes, region.observation.wavelength, "FeI-6173", **keys)
    maps = stokestui.invert(observation, model, atmosphere="lte", fixed={"vmic": 0.8})
    assert maps["FLAGS"][0, 0] & Flag.NOT_TRUSTED
    assert maps["FLAGS"][0, 1] == Flag.NO_DATA
    assert np.isnan([maps[name][0, 1] for name in maps if name != "FLAGS"]).all()
    assert np.nanmax(abs(planes_of(maps, "VMIC") - 0.8)) < 1e-6
    mended = stokestui.invert(observation, model, refine="flagged")
    assert mended["FLAGS"][0, 0] & Flag.POOR_FIT
    assert not (mended["FLAGS"] & Flag.NOT_TRUSTED).any()


def write_cubes(path, truth, depth_first=False, **units):
    cubes = truth.stratified(np.linspace(1.2, -4, 53))
    cubes["VLOS"] = cubes["VLOS"] * 1e5
    hdus = [fits.PrimaryHDU(), fits.ImageHDU(cubes.pop("LOG_TAU"), name="LOG_TAU")]
    for name, cube in cubes.items():
        cards = fits.Header({"BUNIT": units[name]} if name in units else {})
        hdus.append(fits.ImageHDU(np.moveaxis(cube, 2, 0) if depth_first else cube, cards, name))
    fits.HDUList(hdus).writeto(path)
    return path


@pytest.mark.parametrize("depth_first", [False, True])
def test_another_codes_cubes_are_read(region, tmp_path, depth_first):
    maps = stokestui.read_maps(
        write_cubes(tmp_path / "a.fits", region.truth, depth_first, VLOS="cm/s")
    )
    for name in "TEMPERATURE", "B", "VLOS":
        np.testing.assert_allclose(planes_of(maps, name), planes_of(region.truth, name), 1e-4, 1e-4)
    with pytest.raises(InputError, match="VLOS is over 100 km/s"):
        stokestui.read_maps(write_cubes(tmp_path / "b.fits", region.truth))


def test_sirs_models_are_a_row_of_maps(region, tmp_path):
    cubes = region.truth.stratified(np.linspace(1.2, -4, 53))
    for x in range(11):
        model = {"LOG_TAU": cubes["LOG_TAU"]} | {name: cubes[name][5, x] for name in STRATIFIED}
        stokestui.sir.write_model(tmp_path / f"pixel{x}.mod", model)
    maps = stokestui.read_maps(str(tmp_path / "*.mod"))
    np.testing.assert_allclose(maps["B@-2.0"][0], region.truth["B@-2.0"][5, :11], rtol=1e-3)


def test_a_workspace_trains_on_the_simulator_and_on_imported_cubes(region, tmp_path):
    write_cubes(tmp_path / "theirs.fits", region.truth, VLOS="cm/s")
    stokes, wavelength = region.observation.stokes(), region.observation.wavelength
    workspace = Workspace.create(tmp_path)
    keys = {"instrument": "crisp", "calibrate": False, "continuum": 1, "lines": ["FeI-6173"]}
    np.save(tmp_path / "scan.npy", stokes.transpose(2, 3, 0, 1))
    workspace.add("observations", "scan", path="scan.npy", wavelength=wavelength.tolist(), **keys)
    workspace.add("results", "theirs", path="theirs.fits", observation="scan")
    workspace.add("models", "taught", train=["theirs"], **BRIEFLY)
    scene = {"instrument": "crisp", "size": [20, 20]}
    workspace.add("models", "drawn", simulate=scene, atmosphere="lte", **BRIEFLY)
    for name in "taught", "drawn":
        workspace.add("results", f"by_{name}", observation="scan", model=name)
    workspace.run()
    assert workspace.maps("by_drawn").cards["ATMOS"] == "lte"
    assert np.isfinite(workspace.maps("by_taught").at_depth(0)["TEMPERATURE_ERR"]).all()


def test_a_published_method_learns_the_field_at_one_depth(region):
    assert stokestui.train(region, kind="svr", epochs=1).description.atmosphere == "milne-eddington"


def test_a_large_fit_starts_warm_by_itself_whatever_the_threads(monkeypatch):
    observation, _ = stokestui.simulate("hmi", size=(40, 40), atmosphere="lte")
    cold = stokestui.invert(observation, atmosphere="lte")
    assert "WARMSTRT" not in cold.cards
    small = {"WORTHWHILE": 1000, "SAMPLE": 700, "TESTED": 200, "SAME_CHI2": 1.2}
    for name, value in (small | {"TRAINING": TrainSettings(samples=15_000, epochs=2)}).items():
        monkeypatch.setattr(warming, name, value)
    one, two = (stokestui.invert(observation, atmosphere="lte", threads=n) for n in (1, 2))
    assert one.cards["WARMSTRT"]
    assert all(np.array_equal(one[name], two[name], equal_nan=True) for name in one)
    assert not np.array_equal(one["B"], cold["B"])
    assert np.median(one["CHI2"] / cold["CHI2"]) < 1.05

    monkeypatch.setattr(warming, "SAME_CHI2", 0.5)
    given_up = stokestui.invert(observation, atmosphere="lte")
    assert given_up.cards["WARMSTRT"] is False
    assert np.array_equal(given_up["B"], cold["B"])


def test_what_it_has_not_learnt_is_not_trusted_or_is_left_to_the_fit(model, region):
    stokes = region.observation.stokes().transpose(2, 3, 0, 1)[:4].copy()
    keys = {"instrument": "crisp", "calibrate": False, "continuum": 1, "noise": 1e-3}
    stokes[:, :, 1:3] = 0
    observation = stokestui.from_array(stokes, region.observation.wavelength, "FeI-6173", **keys)
    assert (stokestui.invert(observation, model)["FLAGS"] & Flag.NOT_TRUSTED).all()
    blurred = {"atmosphere": "lte", "macroturbulence": True}
    with pytest.raises(InputError, match="another `macroturbulence`"):
        stokestui.invert(observation, model, **blurred)
    with pytest.raises(InputError, match="they need `refine`"):
        stokestui.invert(observation, model, atmosphere="lte", nodes={"b": 1})
    refined = stokestui.invert(observation, model, refine=True, **blurred)
    assert np.array_equal(refined["VMAC"], stokestui.invert(observation, **blurred)["VMAC"])
