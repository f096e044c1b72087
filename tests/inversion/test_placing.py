"""Which work `auto` gives to a GPU, with a stand-in for one."""

from dataclasses import replace

import pytest

import stokestui
from stokestui.inversion import placing as fits
from stokestui.kernels import devices
from stokestui.networks import placing as networks
from stokestui.settings.fits import InvertSettings


@pytest.fixture(autouse=True)
def gpu_and_eight_cores(monkeypatch):
    def found(choice):
        return devices.CPU if choice == "cpu" else devices.Device("cuda", "a GPU")

    for name in "for_fits", "for_networks":
        monkeypatch.setattr(devices, name, found)
    for module in fits, networks:
        monkeypatch.setattr(module, "usable_cores", lambda: 8)


@pytest.mark.parametrize(
    ("side", "settings", "choice", "kind"),
    [
        (1, {}, "cuda", "cuda"),
        (1000, {}, "auto", "cpu"),
        (10_000, {}, "auto", "cuda"),
        (10_000, {}, "cpu", "cpu"),
        (10_000, {"quick": True}, "auto", "cpu"),
        (100, {"atmosphere": "lte"}, "auto", "cpu"),
        (1000, {"atmosphere": "lte"}, "auto", "cuda"),
    ],
)
def test_a_fit_takes_the_gpu_if_it_is_long(side, settings, choice, kind):
    small, _ = stokestui.simulate("hinode-sp", size=(2, 2))
    observation = replace(small, cube=replace(small.cube, shape=(side, side)))
    assert fits.device_for(observation, InvertSettings.parse(settings), choice).kind == kind


def test_a_network_takes_the_gpu_if_it_has_much_to_do():
    assert networks.inference_device("cnn", 10**6, "auto").kind == "cpu"
    assert networks.inference_device("paper-cnn", 10**6, "auto").kind == "cuda"
    assert networks.training_device("cnn", 10**5, 1, "auto").kind == "cpu"
    assert networks.training_device("paper-cnn", 10**6, 8, "auto").kind == "cuda"
