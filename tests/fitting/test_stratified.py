"""The LTE fit: on SIR's spectra, on observed ones, and on simulated ones."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import stokestui
from stokestui import Flag, InputError, lte
from stokestui.atmospheres.lte import hsra
from stokestui.data.strata import is_unconstrained, planes_of
from stokestui.settings.depths import STRATIFIED
from stokestui.settings.lines import LIGHT_SPEED
from tests import samples
from tests.atmospheres.test_lte import PAIR, column

GRID = np.linspace(6300.9, 6303.1, 221)


def fit(observation, **settings):
    return stokestui.invert(observation, atmosphere="lte", **settings)


def observed(stokes, wavelength=GRID, lines=PAIR, copies=4):
    noisy = samples.with_noise(np.broadcast_to(stokes, (copies, *stokes.shape)).copy())
    return stokestui.from_array(noisy, wavelength, lines, continuum=1, noise=1e-3)


def chi2_of(observation, maps):
    misfit = observation.stokes().transpose(2, 3, 0, 1) - stokestui.fitted(observation, maps)
    return np.square(misfit / observation.noise[:, None]).mean(axis=(2, 3))


def assert_recovered(maps, atmosphere, scale=1):
    for name, allowed in ("TEMPERATURE", 40), ("B", 70), ("VLOS", 0.15), ("INCLINATION", 2.5):
        true = np.interp(-1, atmosphere["LOG_TAU"], atmosphere[name])
        assert np.median(maps[name]) == pytest.approx(true, abs=scale * allowed), name
    assert np.median(maps["CHI2"]) < 1.15


def test_it_recovers_sirs_atmospheres_better_than_sir(shared):
    sir = np.load(shared / "lte" / "sir_synthesis.npz")
    spectra = sir["noisy_6301-6302"], sir["wavelength_6301-6302"]
    maps = fit(stokestui.from_array(*spectra, PAIR, continuum=1, noise=1e-3))
    found, ratios = maps.stratified([-2, -1, 0]), []
    for index, name in enumerate(["TEMPERATURE", "B", "VLOS", "INCLINATION"]):
        true = sir[name.lower()][:, [64, 44, 24]]
        ratios += [
            abs(found[name][0] - true).mean(0) / abs(sir["sir_fit"][:, index] - true).mean(0)
        ]
    assert np.exp(np.log(ratios).mean()) < 0.85
    assert maps["CHI2"].max() < 1.2


def test_the_real_slit_is_fitted_better_than_by_sir_and_smoothly(shared):
    settings = samples.HINODE_REFERENCE | {"lines": PAIR, "psf": 0.025}
    observation = stokestui.read(shared / "hinode" / "SP3D*52.8C.fits", **settings)
    sir, maps = (
        np.genfromtxt(shared / "lte" / "sir_step_352.tsv", names=True),
        fit(observation, mu=1),
    )
    assert maps["CHI2"][::3].mean() < 0.6 * sir["chi2_best"].mean()
    assert np.median(abs(maps["TEMPERATURE"][::3, 0] - sir["temperature"])) < 100
    temperature = maps.stratified([-2, -1, 0])["TEMPERATURE"][:, 0]
    assert np.mean(np.diff(temperature) > 0) > 0.99
    assert np.median(abs(np.diff(temperature, 2, axis=0))) < 80
    np.testing.assert_allclose(chi2_of(observation, maps), maps["CHI2"], rtol=2e-3)


@pytest.mark.parametrize("instrument", ["hinode-sp", "niris", "hmi"])
def test_simulated_spectra_reach_the_noise_with_honest_errors(instrument):
    observation, truth = stokestui.simulate(instrument, size=(24, 24), atmosphere="lte", seed=5)
    maps, values = fit(observation), 4 * len(observation.wavelength)
    assert np.mean(maps["CHI2"] < 1 + 3 * np.sqrt(2 / values)) >= 0.99
    for name in "TEMPERATURE", "B", "VLOS", "INCLINATION":
        found, error = planes_of(maps, name), planes_of(maps, f"{name}_ERR")
        unconstrained = is_unconstrained(name, found, error)
        inside = abs(found - planes_of(truth, name)) < error
        assert 0.6 < inside[~unconstrained].mean() < 0.76, name
        assert unconstrained[0].mean() > 0.5
    for depth in -2, 0:
        found, true = maps.at_depth(depth), truth.at_depth(depth)
        assert 0.55 < np.mean(abs(found["BZ"] - true["BZ"]) < found["BZ_ERR"]) < 0.8


def test_fewer_wavelengths_get_fewer_nodes():
    def count(instrument):
        observation, _ = stokestui.simulate(instrument, size=(1, 1), atmosphere="lte")
        return sum(int(word.split("=")[1]) for word in fit(observation).cards["NODES"].split())

    assert count("hmi") < count("crisp") < count("hinode-sp")


def test_nodes_bounds_and_fixed_values_hold_at_every_depth():
    observation = observed(lte.synthesize(column(), GRID, PAIR))
    held = {"bounds": {"b": (0, 1900)}, "fixed": {"vmic": 0.9, "azimuth": 175}}
    maps = fit(observation, nodes={"vlos": 2, "INCLINATION": 1}, **held)
    found = maps.stratified([-3, -2, -1, 0])
    np.testing.assert_allclose(np.diff(found["VLOS"], 2), 0, atol=1e-4)
    np.testing.assert_allclose(np.diff(found["INCLINATION"]), 0, atol=1e-3)
    np.testing.assert_allclose(found["VMIC"], 0.9, rtol=1e-5)
    np.testing.assert_allclose(found["AZIMUTH"], 175, atol=1e-3)
    assert planes_of(maps, "B").max() == 1900
    assert not found["VMIC_ERR"].any()
    np.testing.assert_allclose(chi2_of(observation, maps), maps["CHI2"], rtol=2e-3)


@pytest.mark.parametrize("macroturbulence", [1.4, True])
def test_macroturbulence(macroturbulence):
    fine = np.linspace(6300.4, 6303.6, 1601)
    blurred = gaussian_filter1d(
        lte.synthesize(column(), fine, PAIR), 1.4 / LIGHT_SPEED * 6302 / 0.002
    )
    observation = observed(blurred[:, 250:1351:5])
    maps = fit(observation, macroturbulence=macroturbulence)
    assert_recovered(maps, column())
    assert np.median(maps["VMAC"]) == pytest.approx(1.4, abs=0.1)
    np.testing.assert_allclose(chi2_of(observation, maps), maps["CHI2"], rtol=2e-3)
    assert np.median(fit(observation)["CHI2"]) > 1.5


@pytest.mark.parametrize("filling_factor", [0.4, True])
def test_a_filling_factor(filling_factor):
    magnetic, calm = (lte.synthesize(column() | {"B": b}, GRID, PAIR) for b in (column()["B"], 0))
    observation = observed(0.4 * magnetic + 0.6 * calm)
    maps = fit(observation, filling_factor=filling_factor)
    assert_recovered(maps, column(), scale=1.5)
    assert np.median(maps["FILLING_FACTOR"]) == pytest.approx(0.4, abs=0.01)
    np.testing.assert_allclose(chi2_of(observation, maps), maps["CHI2"], rtol=2e-3)


def quiet_frame(wavelength, lines, mu=1):
    """Mostly HSRA, with one row of a penumbra."""
    quiet = dict.fromkeys(STRATIFIED, 0) | {"LOG_TAU": hsra.LOG_TAU, "VMIC": 1.5}
    frame = np.tile(
        lte.synthesize(quiet | {"TEMPERATURE": hsra.TEMPERATURE}, wavelength, lines, mu),
        (4, 4, 1, 1),
    )
    frame[0] = lte.synthesize(column(cooling=0.9), wavelength, lines, mu)
    return frame


def test_stray_light():
    frame = quiet_frame(GRID, PAIR)
    frame[0] = 0.8 * frame[0] + 0.2 * frame[1]
    observation = stokestui.from_array(samples.with_noise(frame), GRID, PAIR, noise=1e-3)
    maps = fit(observation, stray_light=0.2)
    assert_recovered({name: maps[name][0] for name in maps}, column(cooling=0.9))


@pytest.mark.parametrize(("reach", "mu"), [(0.6, 0.4), (0.12, 1)])
def test_temperatures_count_from_the_quiet_sun_as_it_is_seen(reach, mu):
    """Toward the limb it is darker, and a short scan never reaches its continuum."""
    wavelength = 6173.3356 + np.linspace(-reach, reach, 25)
    counts = 5000 * samples.with_noise(quiet_frame(wavelength, "FeI-6173", mu))
    maps = fit(stokestui.from_array(counts, wavelength, "FeI-6173"), mu=mu).at_depth(-0.5)
    assert np.median(maps["TEMPERATURE"][1:]) == pytest.approx(5650, abs=25)


def test_mu_comes_from_the_pointing_even_in_a_crop(tmp_path):
    workspace = stokestui.Workspace.create(tmp_path)
    scene = {"instrument": "hinode-sp", "size": [12, 12], "atmosphere": "lte", "mu": 0.4}
    workspace.add("observations", "limb", simulate=scene, crop={"x": [8, 12], "y": [0, 6]})
    workspace.add("results", "deep", observation="limb", atmosphere="lte")
    workspace.run()
    maps, truth = workspace.maps("deep"), workspace.maps("limb")
    assert maps.cards["QUIETMU"] == pytest.approx(0.4, abs=0.01)
    assert 0.2 < maps["MU"].min() < maps["MU"].max() < 0.39
    assert np.median(abs(maps["TEMPERATURE"] - truth["TEMPERATURE"])) < 25


def test_a_model_to_start_from_gives_its_shape_to_single_nodes(tmp_path):
    workspace = stokestui.Workspace.create(tmp_path)
    stokes = samples.with_noise(lte.synthesize(column(), GRID, PAIR))
    samples.write_cube(tmp_path / "cube.fits", stokes[None, None], GRID)
    stokestui.sir.write_model(
        tmp_path / "spot.mod", column(cooling=0.97) | {"B": column()["B"] / 2}
    )
    workspace.add("observations", "spot", path="cube.fits", lines=PAIR, continuum=1, noise=1e-3)
    single = {"observation": "spot", "atmosphere": "lte", "nodes": dict.fromkeys(STRATIFIED, 1)}
    workspace.add("results", "bent", start="spot.mod", **single)
    workspace.add("results", "flat", **single)
    workspace.run()
    assert_recovered(workspace.maps("bent"), column())
    assert workspace.maps("flat")["CHI2"] > 50
    stokestui.sir.write_model(tmp_path / "spot.mod", column())
    assert [step.name for step in workspace.plan()] == ["bent"]


def test_gaps_spikes_and_tiles_change_only_their_own_pixels(small_tiles):
    stokes = samples.with_noise(np.tile(lte.synthesize(column(), GRID, PAIR), (3, 3, 1, 1)))
    clean = fit(stokestui.from_array(stokes, GRID, PAIR, continuum=1, noise=1e-3), threads=1)
    stokes[0, 0], stokes[1, 1, :, 55:62], stokes[2, 2, 3, 150] = np.nan, np.nan, 0.5
    maps = fit(stokestui.from_array(stokes, GRID, PAIR, continuum=1, noise=1e-3), threads=2)
    assert maps["FLAGS"][0, 0] == Flag.NO_DATA
    assert np.isnan([maps[name][0, 0] for name in maps if name != "FLAGS"]).all()
    assert maps["DROPPED"][1, 1] == 28
    assert 1 <= maps["DROPPED"][2, 2] <= 4  # of the struck wavelength
    assert np.nanmax(abs(maps["B"] - clean["B"])) < 40
    others = ~np.eye(3, dtype=bool)
    assert np.array_equal(maps["B@-2.0"][others], clean["B@-2.0"][others])


def test_a_frame_with_no_quiet_sun_needs_its_continuum():
    umbra = samples.with_noise(np.tile(lte.synthesize(column(cooling=0.7), GRID, PAIR), (9, 1, 1)))
    with pytest.raises(InputError, match=r"no quiet Sun.*`continuum`"):
        fit(stokestui.from_array(umbra, GRID, PAIR))
    maps = fit(stokestui.from_array(umbra, GRID, PAIR, continuum=1, noise=1e-3))
    assert_recovered(maps, column(cooling=0.7), scale=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodes": {"b": 2}}, '`nodes` needs atmosphere = "lte"'),
        ({"atmosphere": "lte", "nodes": {"temperatur": 2}}, "did you mean 'temperature'"),
        ({"atmosphere": "lte", "nodes": {"b": 11}}, "nodes.b"),
        ({"atmosphere": "lte", "nodes": {"b": 2}, "fixed": {"b": 9}}, "takes no `nodes`"),
        ({"atmosphere": "lte", "mu": 0}, "mu"),
        ({"atmosphere": "lte", "macroturbulence": 1e5}, "0 to 3 km/s"),
        ({"atmosphere": "lte", "start": "absent.mod"}, "absent.mod"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        stokestui.invert(observed(lte.synthesize(column(), GRID, PAIR)), **settings)


def test_i_and_v_alone_give_the_field_along_the_line_of_sight():
    upright = column() | {"INCLINATION": np.full_like(column()["B"], 10)}
    stokes = samples.with_noise(np.tile(lte.synthesize(upright, GRID, PAIR), (4, 1, 1)))
    stokes[:, 1:3] = 0
    maps = fit(stokestui.from_array(stokes, GRID, PAIR, continuum=1, noise=1e-3))
    assert_recovered(maps, upright, scale=2)
    assert maps["AZIMUTH_ERR"].min() == 90


@pytest.mark.parametrize("noise", [1e-4, 1e-6])
def test_errors_stay_sound_at_very_low_noise(noise):
    observation, truth = stokestui.simulate(
        "hinode-sp", size=(12, 12), atmosphere="lte", noise=noise
    )
    maps = fit(observation)
    assert maps["TEMPERATURE_ERR"].max() < 100
    assert np.mean(abs(maps["TEMPERATURE"] - truth["TEMPERATURE"]) < maps["TEMPERATURE_ERR"]) > 0.6


def test_scattered_light_beyond_the_limb_is_not_fitted(tmp_path):
    stokes = quiet_frame(GRID, PAIR, 0.2)[[1, 1, 1, 1]]
    stokes[0, 3] *= 0.08
    axes = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CDELT1": 10.0, "CDELT2": 1.0}
    axes |= {"CRPIX1": 1, "CRPIX2": 1, "CRVAL1": 950.0, "CRVAL2": 0.0, "DATE-OBS": "2020-01-01"}
    cube = samples.write_cube(
        tmp_path / "limb.fits", samples.with_noise(stokes, 5e-4), GRID, **axes
    )
    maps = fit(stokestui.read(cube, PAIR))
    assert maps["FLAGS"][0, 3] == Flag.NO_DATA
    assert list(maps["FLAGS"][1] & Flag.AT_BOUND) == [0, 0, 0, 4]


def test_a_quick_look_imposes_no_gradient():
    maps = fit(observed(lte.synthesize(column(), GRID, PAIR)), quick=True)
    np.testing.assert_allclose(maps["B@-3.0"], maps["B@+0.0"])
    np.testing.assert_allclose(maps["VLOS@-3.0"], maps["VLOS@+0.0"])


def test_a_depth_is_compared_with_the_same_depth():
    _, truth = stokestui.simulate("hmi", size=(9, 9), atmosphere="lte")
    assert stokestui.compare(truth.at_depth(0), truth)["B"]["mae"] == 0


def test_a_line_that_forms_out_of_lte_is_named(command, tmp_path):
    wavelength = np.linspace(10826, 10828, 30)
    stokes = samples.with_noise(lte.synthesize(column(), wavelength, "SiI-10827"))
    samples.write_cube(tmp_path / "si.fits", stokes[None, None], wavelength)
    words = "si.fits", "--lines", "SiI-10827", "--continuum", 1, "--atmosphere", "lte"
    assert "out of LTE, which is not described: SiI-10827" in command("invert", *words).out


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
def test_an_unresolved_field_has_its_flux_by_default(share):
    tube = column() | {"B": 1500, "INCLINATION": 10, "AZIMUTH": 30, "VLOS": 0.3}
    magnetic, calm = (lte.synthesize(tube | {"B": b}, GRID, PAIR) for b in (1500, 0))
    observation = observed(share * magnetic + (1 - share) * calm)
    maps = fit(observation)
    np.testing.assert_allclose(maps["BZ"], share * 1477, rtol=0.05)
    np.testing.assert_allclose(maps["FILLED_SHARE"], share, rtol=0.08)
    np.testing.assert_allclose(maps.at_depth(-1.5)["B"], share * 1500, rtol=0.08)
    np.testing.assert_allclose(maps.at_depth(-1.5)["B_INTRINSIC"], 1500, rtol=0.08)
    maps = fit(observation, filling_factor=True)
    assert not (maps["FLAGS"] & Flag.POOR_FIT).any()
    np.testing.assert_allclose(maps["FLUX_BZ"], share * 1477, rtol=0.05)
