import numpy as np
import pytest

import stokestui
from stokestui import Flag, InputError
from stokestui.lines import CATALOGUE
from tests import reference, samples


@pytest.fixture(scope="module")
def counts():
    """(step, y, 4, wavelength), bright enough to wrap even after halving."""
    truth = samples.atmospheres((3, 16), width=(0.025, 0.04), eta0=(5, 30))
    lines = [CATALOGUE["FeI-6301"], CATALOGUE["FeI-6302"]]
    return 64_000 * samples.noisy(truth, samples.HINODE_GRID, lines)


def test_a_real_sunspot_with_no_settings(shared):
    maps = stokestui.invert(stokestui.read(shared / "hinode" / "SP3D*.fits"))
    assert maps.shape == (384, 3)
    assert (maps["FLAGS"][:, 1] == Flag.NO_DATA).all()
    umbra = maps["CONTINUUM"] < 0.25
    assert 2300 < np.median(maps["B"][umbra]) < 2600
    assert np.median(maps["INCLINATION"][umbra]) > 140
    assert np.median(maps["B"][maps["CONTINUUM"] > 1]) < 200


def test_real_slits_fit_as_well_as_the_best_of_30_independent_fits(shared):
    observation = stokestui.read(shared / "hinode" / "SP3D*.fits", **samples.HINODE_REFERENCE)
    maps = stokestui.invert(observation)
    peer = stokestui.read_maps(shared / "hinode" / "reference_20120704.fits")
    stokes, lines = observation.stokes().transpose(2, 3, 0, 1), samples.PEER_LINES["6301-6302"]
    kept = {name: image[:, ::2] for name, image in maps.items()}
    chi2 = reference.chi2(stokes[:, ::2], kept, observation.wavelength, lines, observation.noise)
    assert np.mean(chi2 <= 1.02 * peer["CHI2"][:, ::2]) >= 0.99
    metrics = stokestui.compare(maps, peer)
    assert metrics["BZ"]["mae"] < 2
    assert metrics["AZIMUTH"]["mae"] < 2


def test_the_2007_slit_ignores_its_wrong_wavelength_header(shared):
    maps = stokestui.invert(stokestui.read(shared / "hinode" / "SP4D20070227_002010.0C.fits"))
    assert abs(np.median(maps["VLOS"])) < 1
    assert maps["CONTINUUM"].min() > 0.8


@pytest.mark.parametrize("shift", [0, 1, 2, 3])
def test_counts_are_unwrapped_and_then_doubled(tmp_path, counts, shift):
    bright = counts[0] * (1.5 if shift else 1)
    observation = stokestui.read(samples.write_slit(tmp_path / "a.fits", bright, 5, shift))
    read = observation.stokes()[..., 0].transpose(2, 0, 1) * observation.continuum
    assert abs(read - bright).max() < 1.02


def test_steps_are_placed_by_their_index(tmp_path, counts, small_tiles):
    for name, step, slit in zip("cab", (10, 13, 11), counts, strict=True):
        samples.write_slit(tmp_path / f"{name}.fits", slit, step)
    (tmp_path / "._a.fits").write_text("left by macOS")
    observation = stokestui.read(tmp_path)
    stokes = observation.stokes().transpose(3, 2, 0, 1) * observation.continuum
    np.testing.assert_allclose(stokes[[0, 3, 1]], counts, atol=1.02)
    maps = stokestui.invert(observation, output=tmp_path / "maps.fits")
    assert np.isnan(maps["B"]).all(axis=0).tolist() == [False, False, True, False]
    np.testing.assert_equal(dict(maps), dict(stokestui.invert(observation)))
    assert (maps.cards["CRVAL1"], maps.cards["CDELT1"], maps.cards["CRPIX1"]) == (103, 0.3, 1)


def test_files_of_two_scans_are_refused(tmp_path, counts):
    samples.write_slit(tmp_path / "a.fits", counts[0], 1)
    samples.write_slit(tmp_path / "b.fits", counts[1], 1)
    samples.write_slit(tmp_path / "c.fits", counts[2, :8], 2)
    with pytest.raises(InputError, match=r"b.fits: repeats slit step 1 of a.fits"):
        stokestui.read(tmp_path / "[ab].fits")
    with pytest.raises(InputError, match=r"c.fits: has 8 rows"):
        stokestui.read(tmp_path / "[ac].fits")
