import random
import re

import numpy as np
import pytest
import skfuzzy
import torch
from hypothesis import given
from hypothesis import strategies as st
from skfuzzy import control

from loopwright import optim
from loopwright.errors import LoopwrightError
from loopwright.fuzzy.fis import read_fis, write_fis
from loopwright.fuzzy.surface import GRID, is_even
from loopwright.fuzzy.system import GAINS, NAMES, FuzzySettings
from loopwright.fuzzy.terms import ROLES, centred
from mutations import mutated_text

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:skfuzzy")
SMALL = """[System]
Name='small'
Type='mamdani'
Version=2.0
NumInputs=2
NumOutputs=1
NumRules=5
AndMethod='min'
OrMethod='max'
ImpMethod='min'
AggMethod='max'
DefuzzMethod='centroid'

[Input1]
Name='error'
Range=[0 10]
NumMFs=3
MF1='high':'sigmf',[2 7]
MF2='low':'trapmf',[-2 -1 2 6]
MF3='fair':'gaussmf',[1.5 5]

[Input2]
Name='ec'
Range=[-4 4]
NumMFs=2
MF1='falls':'zmf',[-3 2]
MF2='rises':'gbellmf',[3 2 4]

[Output1]
Name='dKi'
Range=[-2 2]
NumMFs=3
MF1='less':'trimf',[-3 -2 0]
MF2='same':'pimf',[-1.5 -0.2 0.2 1]
MF3='more':'smf',[0 2]

[Rules]
1 1, 3 (1) : 1
1 2, 2 (1) : 1
2 1, 1 (1) : 1
2 2, 3 (1) : 1
3 1, 2 (1) : 1
"""


@pytest.fixture
def read(tmp_path):
    def reader(text, encoding="utf-8"):
        (tmp_path / "it.fis").write_bytes(text.encode(encoding))
        return read_fis(tmp_path / "it.fis")

    return reader


def scikit_fuzzy(text, places):
    """The file's own system, in its own units, at places in [−1, 1]². The results are laid onto [−1, 1] too."""
    variables = []
    for side, number, body in re.findall(r"\[(Input|Output)(\d)\]([^\0]*?)\n\n", text):
        universe = np.linspace(*map(float, re.search(r"Range=\[(.*)\]", body)[1].split()), 721)
        made = (control.Antecedent if side == "Input" else control.Consequent)(universe, side + number)
        for index, kind, listed in re.findall(r"MF(\d)='\w+':'(\w+)',\[(.*)\]", body):
            numbers = [float(word) for word in listed.split()]
            given = [numbers] if kind in ("trimf", "trapmf") else numbers[:: -1 if kind in ("gaussmf", "sigmf") else 1]
            made[index] = getattr(skfuzzy, kind)(universe, *given)
        variables.append(made)
    (e, ec), outputs = variables[:2], variables[2:]
    rules = [
        control.Rule(e[row] & ec[column], [one[index] for one, index in zip(outputs, results.split(), strict=True)])
        for row, column, results in re.findall(r"(\d) (\d), ([\d ]+) \(", text)
    ]
    simulation, found = control.ControlSystemSimulation(control.ControlSystem(rules)), []
    for place in places:
        for variable, share in zip((e, ec), place, strict=True):
            simulation.input[variable.label] = np.interp(share, [-1, 1], variable.universe[[0, -1]])
        simulation.compute()
        found.append([np.interp(simulation.output[one.label], one.universe[[0, -1]], [-1, 1]) for one in outputs])
    return np.transpose(found)


def assert_infers_as_the_file(system, gains, text):
    cells = np.random.default_rng(0).integers(len(GRID), size=(2, 5))
    ours = [system.surface(gain)[*cells] for gain in gains]
    np.testing.assert_allclose(ours, scikit_fuzzy(text, GRID[cells].T), atol=2e-3)


def test_few_unordered_terms_of_every_kind_infer_as_in_scikit_fuzzy(read):
    imported = read(SMALL)
    system = FuzzySettings(**imported.values)
    assert_infers_as_the_file(system, ["ki"], SMALL)
    assert not system.surface("kp").any()
    assert imported.notes == [
        "'error' became e.",
        "The middle of 'error', [0 10], became 0.",
        "There are no rules for ΔKp or ΔKd.",
        "Each input's range became [−φ, φ].",
    ]


@pytest.mark.parametrize(("name", "count"), [("one-output", 1), ("three-outputs", 3)])
def test_matlabs_own_files(public_data, name, count):
    path = public_data / "fis" / f"{name}.fis"
    system = FuzzySettings(**read_fis(path).values)
    assert_infers_as_the_file(system, GAINS[:count], path.read_text())
    assert not is_even(system.surface("kp"))


@given(
    st.sampled_from(list(NAMES)),
    st.integers(0, 6),
    st.sampled_from(list(ROLES)),
    st.floats(-1, 1),
    st.sampled_from([1e-6, 0.7, 3, 1e6]),
)
def test_what_is_written_is_read_back(tmp_path_factory, variable, index, kind, middle, phi):
    system, path = FuzzySettings(phi=phi), tmp_path_factory.getbasetemp() / "written.fis"
    system = system.changed(**system.with_term(variable, index, centred(kind, middle, 0.4)))
    system = system.changed(**system.with_rules("kd", {(index, 2): "--", (1, index): "PB"}))
    write_fis(system, path)
    again = FuzzySettings(**read_fis(path).values)
    assert (again.phi, again.kd_rules) == (phi, system.kd_rules)
    for gain in GAINS:
        np.testing.assert_allclose(again.surface(gain), system.surface(gain), atol=1e-5)


def test_a_written_file_means_the_same_to_another_reader(tmp_path):
    system = FuzzySettings(
        shape="gaussian", phi=2, ki_rules=FuzzySettings().kp_rules, kd_rules=FuzzySettings().kp_rules
    )
    system = system.changed(**system.with_rules("kp", {(row, 3): "NB" for row in range(3)}))
    write_fis(system, tmp_path / "it.fis")
    assert_infers_as_the_file(system, GAINS, (tmp_path / "it.fis").read_text())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SMALL.replace("\n", "\r\n"), "utf-8-sig"),
        (SMALL.replace("fair", "mäßig"), "cp1252"),
        ("% a comment\n" + SMALL.replace("=", " = ").replace("[0 10]", "[0, 10]").replace("(1)", "(1.000)"), "ascii"),
    ],
    ids=["windows", "code page", "loose"],
)
def test_other_spellings_read_the_same(read, text, encoding):
    assert read(text, encoding) == read(SMALL)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("mamdani", "sugeno", "line 3: Type 'sugeno' is not supported"),
        ("AndMethod='min'", "AndMethod='prod'", "line 8: AndMethod 'prod' is not supported"),
        ("centroid", "bisector", "DefuzzMethod 'bisector' is not supported"),
        ("NumInputs=2", "NumInputs=3", "NumInputs=3 is not supported"),
        ("NumMFs=2", "NumMFs=9", "up to 7 terms"),
        ("sigmf", "dsigmf", "line 18: the membership function 'dsigmf' is not supported"),
        ("1 1, 3 (1) : 1", "1 1, 3 (1) : 2", "line 38: a rule with OR"),
        ("1 1, 3 (1)", "1 1, 3 (0.5)", "a weight other than 1"),
        ("1 1, 3", "-1 1, 3", "NOT"),
        ("1 1, 3", "1 0, 3", "only one input"),
        ("1 1, 3", "1 2, 3", "two rules for one pair"),
        ("1 1, 3", "1 1, 4", "'dKi' has no term 4"),
        ("3 1, 2 (1) : 1\n", "", "lists 4 rules, but NumRules is 5"),
        ("[0 10]", "[10 10]", "should rise"),
        ("[0 10]", "[0 nan]", "should be 2 numbers"),
        ("[-3 -2 0]", "[0 -2 -3]", "must rise from left to right"),
        ("[System]", "x,y", "not a .fis file"),
    ],
)
def test_what_is_not_supported_is_named(read, old, new, cause):
    with pytest.raises(LoopwrightError, match=cause):
        read(SMALL.replace(old, new))


def test_files_that_cannot_be_read(read, tmp_path):
    for text, encoding, cause in (
        ("", "ascii", "no section"),
        (SMALL, "utf-16", "UTF-8"),
        (" " * 2**21, "ascii", "MB"),
    ):
        with pytest.raises(LoopwrightError, match=cause):
            read(text, encoding)
    with pytest.raises(LoopwrightError, match="Cannot read"):
        read_fis(tmp_path / "absent.fis")


def test_a_file_steers_the_torch_optimizer(read):
    def first_step(**values):
        weight = torch.zeros(1, requires_grad=True)
        weight.grad = torch.ones(1)
        optim.FuzzyPID([weight], lr=1, kp=0, ki=1, kd=0, **values).step()
        return -weight.item()

    # At the first step, e and ec are each their own RMS, which is a third of φ.
    ((change,),) = scikit_fuzzy(SMALL, [(1 / 3, 1 / 3)])
    assert first_step(**read(SMALL).values) == pytest.approx(1 + 0.5 * change, abs=1e-3)


def test_any_mutation_gives_a_system_that_survives_export_or_is_refused_clearly(tmp_path):
    chance, path, refusals = random.Random(0), tmp_path / "mutated.fis", []
    for _ in range(200):
        path.write_bytes(mutated_text(chance, SMALL.encode()))
        try:
            system = FuzzySettings.checked(read_fis(path).values)
        except LoopwrightError as error:
            refusals.append(str(error))
            continue
        surface = system.surface("ki")
        assert (np.abs(surface) <= 1).all()
        write_fis(system, path)
        np.testing.assert_allclose(FuzzySettings.checked(read_fis(path).values).surface("ki"), surface, atol=1e-6)
    assert 60 < len(refusals) < 190
    assert all("mutated.fis" in message and "\n" not in message for message in refusals)
