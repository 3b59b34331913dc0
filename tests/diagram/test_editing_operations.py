"""An edit that only rearranges a diagram must leave what it computes alone."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagrams import block, diagram
from loopwright.diagram import editing
from loopwright.diagram.graph import Diagram, Wire
from loopwright.diagram.layout import Shape, tidy
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.optim.blocks.base import Optimizer
from loopwright.project.own_blocks import own_block_file, read_own_block, save_own_block
from loopwright.project.project import Project
from loopwright.project.project_file import open_project, save_project
from loopwright.simulation.response import simulate
from loopwright.simulation.settings import SimulationSettings

CONTROLLERS = {
    "clip": block("clip", limit=0.6),
    "sum": block("sum", weights=(1, 0.5, 0.2)),
    "delay": block("delay"),
    "momentum": block("momentum", momentum=0.5),
    "pid": block("pid"),
}
LOOP = diagram(
    {"plant": block("one-player-plant"), **CONTROLLERS},
    "plant.gradient>clip.in clip.out>sum.in1 clip.out>momentum.in sum.out>delay.in delay.out>sum.in2 "
    "momentum.out>sum.in3 sum.out>pid.gradient pid.update>plant.update",
)
GAN = open_project("example:gan-mnist").diagram
some_controllers = st.sets(st.sampled_from(list(CONTROLLERS)), min_size=1)


def response(one):
    return simulate(one, SimulationSettings(seconds=3)).values


@given(some_controllers, st.booleans())
def test_grouping_computes_the_same_and_ungrouping_gives_the_wires_back(names, twice):
    grouped = editing.group(LOOP, names, "g")
    nested = editing.group(grouped, ["g"], "outer") if twice else grouped
    assert names.isdisjoint(nested.blocks)
    np.testing.assert_array_equal(response(nested), response(LOOP))
    back, members = editing.ungroup(editing.ungroup(nested, "outer")[0] if twice else nested, "g")
    assert (set(members), set(back.wires), back.blocks) == (names, set(LOOP.wires), LOOP.blocks)


@pytest.mark.parametrize("kind", ["sgd", "adamw", "nadam", "radam", "fuzzy-pid", "lpf-sgd"])
def test_an_optimizer_taken_apart_computes_the_same(kind):
    whole = editing.swap(LOOP, "pid", block(kind))
    apart, _ = editing.ungroup(whole, "pid")
    assert not apart.find(Optimizer)
    np.testing.assert_array_equal(response(apart), response(whole))


def test_loose_blocks_give_their_open_ports_to_the_group():
    loose = diagram({"a": block("gain"), "b": block("rms-normalise")}, "a.out>b.in")
    group = editing.group(loose, ["a", "b"], "g").block("g")
    assert [[port.name for port in side] for side in (group.inputs(), group.outputs())] == [["in"], ["out"]]
    with pytest.raises(DiagramError, match="'plant': a group holds controller blocks only"):
        editing.group(LOOP, ["plant", "pid"], "g")


@given(st.sets(st.sampled_from(["clip", "sum", "momentum"]), min_size=1))
def test_a_bypassed_block_is_a_plain_wire(names):
    plain = LOOP
    for name in names:
        plain = plain.replace(name, block("sum", weights=(1, 0, 0)) if name == "sum" else block("gain"))
    assert not np.array_equal(response(plain), response(LOOP))
    np.testing.assert_array_equal(response(LOOP.bypass(names)), response(plain))
    np.testing.assert_array_equal(response(editing.dissolve(LOOP, names)), response(plain))


def test_a_bypass_is_saved_and_its_faults_are_named(tmp_path):
    project = Project(diagram=LOOP.bypass(["clip"]))
    save_project(project.with_values({"clip.limit": 2}), tmp_path / "a.loop")
    assert open_project(tmp_path / "a.loop").diagram.blocks["clip"].bypassed
    with pytest.raises(LoopwrightError, match="only a block that passes a signal on"):
        LOOP.bypass(["plant"])
    with pytest.raises(DiagramError, match="'clip': it is bypassed, and no signal reaches"):
        response(project.diagram.remove(wires=[Wire(source="plant.gradient", target="clip.in")]))
    with pytest.raises(DiagramError, match="it is bypassed"):
        response(LOOP.connect("momentum.out", "clip.in").bypass(["clip", "momentum"]))
    with pytest.raises(DiagramError, match="algebraic loop"):
        response(LOOP.bypass(["delay"]))


def test_a_swap_keeps_wires_and_the_values_that_mean_the_same():
    swapped = editing.swap(GAN, "opt_g", block("pid"))
    assert (swapped.wires, swapped.block("opt_g")) == (GAN.wires, block("pid", lr=0.002))
    assert editing.swap(GAN, "opt_g", block("nadam")).block("opt_g").beta1 == 0.5
    assert editing.swap(GAN, "opt_g", block("gain")).wired()["gan.generator_update"] == "opt_g.out"
    assert len(editing.swap(GAN, "gan", block("cyclegan")).wires) == 5
    pairs = [("adam", "gain"), ("gan", "ddpm"), ("mnist", "usps"), ("adam", "gan"), ("adam", "sine"), ("mnist", "text")]
    assert [editing.can_swap(block(old), block(new)) for old, new in pairs] == [True] * 3 + [False] * 3


def test_pasted_blocks_get_free_names_and_keep_their_own_wires():
    piece = editing.from_text(editing.extract(LOOP, ["sum", "delay"]).model_dump_json())
    pasted, names = editing.paste(LOOP, piece, (0, 500))
    assert names == {"sum": "sum_2", "delay": "delay_2"}
    assert {(wire.source, wire.target) for wire in set(pasted.wires) - set(LOOP.wires)} == {
        ("sum_2.out", "delay_2.in"),
        ("delay_2.out", "sum_2.in2"),
    }


@pytest.mark.parametrize(
    "text", ["", "hello", "[1]", '{"blocks": {}}', '{"blocks": {"a": {"type": "x"}}}', "[" * 10**5]
)
def test_other_text_is_not_pasted(text):
    with pytest.raises(LoopwrightError):
        editing.from_text(text)


def test_an_own_block_of_any_name_stays_in_its_folder():
    for name in ("a/b", "C:\\x", "μ *?"):
        save_own_block(name, CONTROLLERS["clip"])
        assert own_block_file(name).parent == own_block_file("plain").parent
        assert read_own_block(own_block_file(name)) == (name, CONTROLLERS["clip"])
        own_block_file(name).unlink()


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.integers(1, 2)), max_size=20), st.randoms())
def test_tidy_leaves_no_overlap_and_no_needless_wire_backwards(links, random):
    tangle = diagram({f"b{index}": block("sum") for index in range(12)}, "")
    for source, target, port in links:
        tangle = tangle.connect(f"b{source}.out", f"b{target}.in{port}")
    ports = {"in1": 30, "in2": 50}, {"out": 40}
    shapes = {name: Shape(random.randint(100, 300), random.randint(60, 140), *ports) for name in tangle.blocks}
    places = {name: node.position for name, node in tidy(tangle, shapes).blocks.items()}
    for one, other in itertools.combinations(places, 2):
        assert any(
            places[a][axis] + shapes[a][axis] < places[b][axis]
            for axis in (0, 1)
            for a, b in ((one, other), (other, one))
        )
    ends = {wire: (wire.source.split(".")[0], wire.target.split(".")[0]) for wire in tangle.wires}
    for source, target in ends.values():
        if places[source][0] >= places[target][0]:
            reached = {target}
            for _ in places:
                reached |= {after for before, after in ends.values() if before in reached}
            assert source in reached  # it closes a loop
    assert tidy(Diagram(), {}) == Diagram()


def test_formulas_are_written_as_people_write_them():
    assert block("sum", weights=(-1, 0, 2.5)).formula() == "y = −x₁ + 2.5·x₃"
    assert block("gain", gain=0).formula() == "y = 0"
    assert block("transfer-function", numerator=(2,), denominator=(1, -1.4, 1)).formula() == "2/(s² − 1.4s + 1)"
