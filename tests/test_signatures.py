"""`help` shows every option of a public function as a named, typed keyword."""

import inspect

import pytest

import stokestui
from stokestui import residuals, settings, synchrotron
from stokestui.settings.fits import InvertSettings
from stokestui.settings.regions import RegionSettings
from stokestui.settings.synchrotron import SurrogateSettings, TableSettings

FUNCTIONS = {
    f"{package.__name__}.{name}": found
    for package in (stokestui, residuals, synchrotron)
    for name in package.__all__
    if inspect.isfunction(found := getattr(package, name))
}
MODELS = {
    stokestui.read: settings.ReadSettings,
    stokestui.from_array: settings.ReadSettings,
    stokestui.invert: InvertSettings,
    stokestui.simulate: settings.SimulateSettings,
    stokestui.train: settings.TrainSettings,
    stokestui.study: settings.StudySettings,
    stokestui.compare: settings.CompareSettings,
    stokestui.to_cea: RegionSettings,
    stokestui.indices: RegionSettings,
    stokestui.index_series: RegionSettings,
    residuals.fit: settings.MixtureSettings,
    residuals.fit_file: settings.ResidualSettings,
    synchrotron.make_table: TableSettings,
    synchrotron.train: SurrogateSettings,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_named_and_typed(name):
    signature = inspect.signature(FUNCTIONS[name])
    assert inspect.getdoc(FUNCTIONS[name])
    assert signature.return_annotation is not signature.empty
    for parameter in signature.parameters.values():
        assert parameter.annotation is not parameter.empty
        # These are a distribution's own quantities, such as p or kappa.
        assert parameter.kind is not parameter.VAR_KEYWORD or parameter.name == "parameters"


@pytest.mark.parametrize("function", MODELS, ids=lambda function: function.__qualname__)
def test_every_key_is_a_keyword_with_the_same_default(function):
    parameters = inspect.signature(function).parameters
    for key, field in MODELS[function].model_fields.items():
        default = parameters[key].default
        assert default in (field.default, None, inspect.Parameter.empty), key
