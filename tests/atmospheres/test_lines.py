"""Lines given by their atomic data."""

import numpy as np
import pytest

import stokestui
from stokestui.atmospheres.lte.elements import ELEMENTS
from stokestui.atmospheres.lte.gas import gas_at
from stokestui.atmospheres.lte.opacity import ABSORBERS, line_opacity
from stokestui.atmospheres.zeeman import spectrum_of
from stokestui.base.errors import InputError
from stokestui.settings.lines import CATALOGUE, Line
from stokestui.settings.strengths import POPULATIONS, relative_strengths
from stokestui.workspace.edit.typed import as_typed, parse_typed

OWN = {
    "wavelength": 6302.4936,
    "terms": ["5P1", "5D0"],
    "ion": "Fe I",
    "excitation": 3.686,
    "log_gf": -1.165,
    "collisions": {"sigma": 850, "alpha": 0.239},
}


@pytest.mark.parametrize(
    ("terms", "j", "effective_g"),
    [
        (["5P2", "5D2"], (2, 2), 5 / 3),
        (["z ⁵P°₁", "e ⁵D₀"], (1, 0), 2.5),
        (["a5D0", "z7Do1"], (0, 1), 3),
        ("5F 1.0- 5D 0.0", (1, 0), 0),  # Fe I 5576
        ("5D2, 7D3*", (2, 3), 2),
        (["2S1/2", "2P1/2"], (0.5, 0.5), 4 / 3),  # Na D1
        (["²S₁/₂", "²Pᵒ_{3/2}"], (0.5, 1.5), 7 / 6),
        ("2D2.5 – 2P1.5", (2.5, 1.5), 1.1),  # Ca II 8542
        (["^4D_½", "4P0.5"], (0.5, 0.5), 4 / 3),  # Fe II 6149
    ],
)
def test_terms_give_the_known_lande_factors(terms, j, effective_g):
    line = Line(wavelength=6000, terms=terms)
    assert (line.j, line.effective_g) == (j, pytest.approx(effective_g))
    assert Line.model_validate_json(line.model_dump_json()) == line


def test_measured_lande_factors_override_those_of_the_terms():
    assert Line(**OWN, g=(2.487, 0)).g == (2.487, 0)


@pytest.mark.parametrize("name", [name for name, line in CATALOGUE.items() if line.terms])
def test_the_catalogues_terms_agree_with_its_lande_factors(name):
    line = CATALOGUE[name]
    assert Line(wavelength=line.wavelength, terms=line.terms).g == pytest.approx(line.g, abs=0.015)


@pytest.mark.parametrize(
    ("ion", "spellings"),
    [
        ("Fe I", ["FeI", "FE 1", "fe1", " Fe_I ", "FEI", "Fe Ⅰ"]),
        ("Fe II", ["FeII", "FE 2", "Fe ii"]),
        ("Si I", ["SiI", "SI 1", "SI I"]),
        ("S I", ["SI", "S 1"]),
        ("Ti I", ["TII", "TiI"]),
        ("V II", ["VII"]),
        ("Ni II", ["NiII"]),
    ],
)
def test_an_ion_is_read_in_its_usual_spellings(ion, spellings):
    assert {Line(**OWN | {"ion": text}).ion for text in spellings} == {ion}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ion": "Fe"}, "ion: should be an element and I or II"),
        ({"ion": "Fe 0"}, "ion: should be"),
        ({"ion": "SII"}, "ion: 'SII' could be of two elements"),
        ({"terms": ["5P4", "5D4"]}, "terms: 5P has no level with J = 4"),
        ({"terms": ["2P1", "2S1"]}, "terms: 2P has no level"),
        ({"terms": ["7D5", "7k4"]}, "terms: '7k4' is not a term"),
        ({"terms": ["5P1"]}, "terms: should be those of the lower and the upper"),
        ({"terms": [5, 1]}, "terms: should be"),
        ({"terms": ["5P1", "5D3"]}, "not a dipole"),
        ({"j": (0, 1)}, "not that of the terms"),
        ({"terms": None}, "j: is missing"),
        ({"excitation": 29733}, "excitation: should be from 0 to 30"),
        ({"collisions": {"sigma": 2.4e-14, "alpha": 0.2}}, "collisions.sigma: should be from 1"),
        ({"collisions": {"sigma": 850}}, "collisions.alpha: is missing"),
    ],
)
def test_bad_atomic_data_are_refused_by_key(keys, message):
    with pytest.raises(InputError, match=message):
        Line(**OWN | keys)


def test_a_line_without_new_data_is_stored_by_four_keys():
    plain = {"wavelength": 6302.4936, "j": [1, 0], "g": [2.487, 0], "strength": 0.357}
    assert CATALOGUE["FeI-6302"].model_dump(mode="json") == plain
    assert Line(**plain) == Line.parse(plain) == CATALOGUE["FeI-6302"]
    other = plain | {"wavelength": 6302.5}
    assert Line(**other).model_dump(mode="json") == other
    assert Line(**other).log_gf is None


def test_a_catalogue_line_with_other_data_keeps_them():
    line = Line(**CATALOGUE["FeI-6302"].part(Line) | {"log_gf": -1.2})
    assert Line.model_validate_json(line.model_dump_json()).log_gf == -1.2


@pytest.mark.parametrize(
    ("first", "second"),
    [("FeI-6301", "FeI-6302"), ("FeI-15648", "FeI-15652"), ("FeI-5250", "FeI-5247")],
)
def test_log_gf_gives_about_the_catalogues_strength(first, second):
    known = CATALOGUE[first], CATALOGUE[second]
    own = [Line(**line.part(Line) | {"strength": None}) for line in known]
    assert relative_strengths(known) == [1, known[1].strength]
    for lines in own, [known[0], own[1]], [own[0], known[1]]:
        unsplit = spectrum_of(np.array([known[0].wavelength]), lines, float).unsplit
        assert unsplit[:, 3] == pytest.approx([1, known[1].strength], rel=0.07)


def test_lines_with_log_gf_alone_are_in_the_ratio_of_gf():
    lines = [Line(wavelength=6302 + x, terms=OWN["terms"], log_gf=x) for x in (-1, 0)]
    assert relative_strengths(lines) == pytest.approx([1, 10], rel=1e-3)


@pytest.mark.parametrize("ion", ["Fe II", "Ti I", "Eu II"])
def test_lines_of_two_ions_are_in_the_ratio_of_their_lte_opacities(ion):
    lines = [CATALOGUE["FeI-6301"], Line(**OWN | {"ion": ion, "excitation": 1.4})]
    known = lines[1].model_copy(update={"ion": ion.replace("Eu II", "Fe I")})  # no data on europium
    first, second = (line_opacity(gas_at(6000, 1e5), line) for line in (lines[0], known))
    assert relative_strengths(lines)[1] == pytest.approx(second / first, rel=0.03)


def test_the_tabulated_populations_are_those_of_the_gas():
    gas = gas_at(6000, 1e5)
    assert list(POPULATIONS) == ABSORBERS
    for symbol, populations in POPULATIONS.items():
        for stage, tabulated in enumerate(populations):
            element = ELEMENTS[symbol]
            share = (
                gas.ions(element, stage) / element.partition(stage, gas.temperature) / gas.nuclei
            )
            assert tabulated == pytest.approx(12 + np.log10(share), abs=0.006)


def test_the_keys_can_be_typed():
    typed = {"terms": "5P1, 5D0", "ion": "FE 1", "collisions": "sigma = 850, alpha = 0.239"}
    assert Line(**OWN | parse_typed(typed)) == Line(**OWN)
    shown = {
        key: as_typed(value, key) for key, value in Line(**OWN).model_dump(mode="json").items()
    }
    assert Line(**parse_typed(shown)) == Line(**OWN)


def test_a_workspace_and_its_cubes_keep_the_atomic_data(tmp_path):
    workspace = stokestui.Workspace.create(tmp_path)
    workspace.add("line", "mine", **OWN)
    workspace.add("instrument", "ours", like="hinode-sp", lines=["FeI-6301", "mine"])
    workspace.add("observation", "a", simulate={"instrument": "ours", "size": (8, 8)})
    workspace.run()
    assert workspace.status()["a"].state == "done"
    cube = stokestui.read(workspace.output("a") / "spectra.fits")
    assert cube.lines == {"FeI-6301": CATALOGUE["FeI-6301"], "mine": Line(**OWN)}
    for key, value in ("log_gf", -1.2), ("collisions", None), ("excitation", 3.7), ("ion", "Ni I"):
        workspace.change("line", "mine", **{key: value})
        assert "the line mine changed" in workspace.status()["a"].reasons
        workspace.change("line", "mine", **{key: OWN[key]})
        assert workspace.status()["a"].state == "done"
