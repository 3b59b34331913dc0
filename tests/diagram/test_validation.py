import pytest

from diagrams import block, diagram, loop
from loopwright.diagram.blocks.nesting import MAX_DEPTH
from loopwright.diagram.compiler import compile_controllers
from loopwright.diagram.graph import Diagram, Wire
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.simulation.response import simulate


def fault(broken):
    with pytest.raises(DiagramError) as caught:
        simulate(broken)
    return caught.value


def feedback(inner):
    return diagram(
        {"plant": block("one-player-plant"), "sum": block("sum", weights=(2e-4, 0.5)), "back": inner},
        "plant.gradient>sum.in1 sum.out>back.in back.out>sum.in2 sum.out>plant.update",
    )


@pytest.mark.parametrize("plant", ["gan-plant", "cyclegan-plant"])
def test_an_open_port_names_its_block(plant):
    whole = loop(block(plant), block("adam"))
    for wire in whole.wires:
        name, port = wire.target.split(".")
        error = fault(whole.remove(wires=[wire]))
        assert error.block == name
        assert f"'{port}' is not connected" in error.problem


def test_a_spare_block_is_no_fault():
    whole = loop(block("gan-plant"), block("sgd"))
    with_spares = whole.add("spare", block("pid")).add("idle", block("scope")).add("other", block("gan"))
    assert (simulate(with_spares).values == simulate(whole).values).all()


def test_a_wire_of_the_wrong_type_names_the_block_that_takes_it():
    with pytest.raises(DiagramError, match=r"'adam'.*takes a signal.*gives data"):
        diagram({"digits": block("mnist"), "adam": block("adam")}, "digits.data>adam.gradient")


@pytest.mark.parametrize(
    "inner",
    [block("gain", gain=0.5), block("gain"), block("momentum"), block("transfer-function", numerator=(1, 2))],
)
def test_an_algebraic_loop_names_its_blocks(inner):
    error = fault(feedback(inner))
    assert error.block in ("sum", "back")
    assert all(word in error.problem for word in ("algebraic loop", "sum", "back"))


@pytest.mark.parametrize("inner", [block("delay"), block("transfer-function")])
def test_feedback_without_feedthrough_is_sound(inner):
    assert not simulate(feedback(inner)).ran_away


def test_a_loop_through_an_optimizer_blames_the_block_and_not_its_parts():
    wired = diagram(
        {"plant": block("one-player-plant"), "adam": block("adam")},
        "adam.update>adam.gradient adam.update>plant.update",
    )
    assert fault(wired).block == "adam"


def test_players_cannot_be_crossed_or_mixed():
    whole = loop(block("gan-plant"), block("sgd"))
    assert fault(whole.connect("plant.discriminator_gradient", "generator.gradient")).block == "generator"
    mixed = whole.add("mix", block("sum"))
    for source, target in [
        ("plant.generator_gradient", "mix.in1"),
        ("plant.discriminator_gradient", "mix.in2"),
        ("mix.out", "generator.gradient"),
    ]:
        mixed = mixed.connect(source, target)
    assert fault(mixed).block == "mix"


def test_two_wired_plants_are_refused():
    two = loop(block("gan-plant"), block("sgd")).add("second", block("one-player-plant"))
    assert fault(two.connect("second.gradient", "second.update")).block == "second"


def group(inner_wires):
    parts = {"x": block("input"), "gain": block("gain", gain=2e-4), "y": block("output")}
    return block("subdiagram", diagram=diagram(parts, inner_wires))


def around(inner):
    return diagram({"plant": block("one-player-plant"), "group": inner}, "plant.gradient>group.x group.y>plant.update")


def test_nested_sub_diagrams_act_like_their_parts():
    inner = group("x.out>gain.in gain.out>y.in")
    parts = {"x": block("input"), "deep": inner, "y": block("output")}
    nested = block("subdiagram", diagram=diagram(parts, "x.out>deep.x deep.y>y.in"))
    assert (simulate(around(nested)).values == simulate(loop(block("one-player-plant"), block("sgd"))).values).all()


def test_a_fault_inside_a_sub_diagram_is_named_by_its_path():
    assert fault(around(group("gain.out>y.in"))).block == "group.gain"


def test_nesting_has_a_limit():
    nested = block("subdiagram")
    for _ in range(MAX_DEPTH - 1):
        nested = nested.changed(diagram=Diagram().add("inner", nested))
    with pytest.raises(LoopwrightError, match="nest at most"):
        nested.changed(diagram=Diagram().add("inner", nested))


def test_an_input_takes_one_wire():
    wired = diagram({"a": block("step"), "b": block("sine"), "scope": block("scope")}, "a.out>scope.in b.out>scope.in")
    assert wired.wires == (Wire(source="b.out", target="scope.in"),)
    with pytest.raises(LoopwrightError, match="two wires"):
        wired.changed(wires=[*wired.wires, Wire(source="a.out", target="scope.in")])


def test_edits_keep_the_wires_that_still_fit():
    wired = diagram({"a": block("step"), "sum": block("sum")}, "a.out>sum.in1 a.out>sum.in2")
    assert wired.replace("sum", block("sum", weights=(1,))).sources() == {"sum.in1": "a.out"}
    assert wired.rename("a", "b").sources() == {"sum.in1": "b.out", "sum.in2": "b.out"}
    assert wired.remove(["a"]).wires == ()


@pytest.mark.parametrize("name", ["", "a.b", "a=b", " a", "training", "sum", "a\nb", "x" * 61])
def test_bad_names_are_refused(name):
    with pytest.raises(LoopwrightError, match="name"):
        diagram({"a": block("step"), "sum": block("sum")}, "").rename("a", name)


def test_each_scope_goes_with_its_own_player():
    wired = loop(block("gan-plant"), block("sgd")).add("probe", block("scope")).connect("generator.update", "probe.in")
    programs = compile_controllers(wired, "plant", wired.block("plant"))
    assert {player: list(program.outputs) for player, program in programs.items()} == {
        "generator": ["update", "scope/probe"],
        "discriminator": ["update"],
    }
