"""One update of the paper's GAN (3 million weights) and of a tiny network, beside torch's and pytorch_optimizer's.

python benchmarks/optimizers.py

It needs the `benchmarks` extra. "Flat" is the trainer's form, with each player's weights in one buffer.
"""

import functools
import itertools
import time

import numpy as np
import pytorch_optimizer
import torch

from loopwright import optim
from loopwright.diagram.block import catalogue
from loopwright.diagram.blocks.nesting import SubDiagram, Wiring
from loopwright.diagram.compiler import compile_block
from loopwright.models.gan.model import mlp
from loopwright.optim.classes import BlockOptimizer
from loopwright.optim.update import apply_update

NETWORKS = {"3 million weights": [[100, 256, 512, 1024, 784], [784, 1024, 512, 256, 1]], "100 weights": [[4, 8, 6, 1]]}
PEERS = {
    "torch's Adam": torch.optim.Adam,
    "torch's fused Adam": functools.partial(torch.optim.Adam, fused=True),
    "torch's SGDM": functools.partial(torch.optim.SGD, momentum=0.9),
    "pytorch_optimizer's PID": functools.partial(pytorch_optimizer.PID, momentum=0.9),
}
RATIOS = [
    ("pytorch_optimizer's PID", "PID{}", "at least 3"),
    ("Adam{}", "torch's fused Adam", "at most 1.2"),
    ("FuzzyPID{}", "PID{}", "at most 3"),
    ("Ten blocks{}", "PID{}", "at most 3"),
]


def ten_blocks():
    """A PID of parts, with a norm clip, a filter, an RMS and a schedule. The norm costs a second sweep."""
    wiring = Wiring()

    def add(kind, *sources, **values):
        return wiring.add(f"block{next(numbers)}", catalogue()[kind](**values), *sources)

    numbers = itertools.count()
    gradient = add("filter", add("clip", wiring.input("gradient"), by="norm"))
    change = add("momentum", add("derivative", gradient), form="mean")
    total = add("sum", gradient, add("momentum", gradient), change, weights=(1, 5, 10))
    wiring.output("update", add("gain", add("schedule", add("clip", add("rms-normalise", total))), gain=1e-6))
    return compile_block(SubDiagram(diagram=wiring.diagram()))


class TenBlocks(BlockOptimizer):
    block_type, wired = optim.SGD.block_type, ten_blocks()

    def program(self, group):
        return self.wired


OURS = {"Adam": optim.Adam, "SGDM": optim.SGDM, "PID": optim.PID, "FuzzyPID": optim.FuzzyPID, "Ten blocks": TenBlocks}


def contenders(layouts):
    """Each one's step, with the gradients that it reads."""

    def players():
        return [list(mlp(layout).parameters()) for layout in layouts]

    found = {}
    for name, make in (PEERS | OURS).items():
        parameters = list(itertools.chain(*players()))
        for parameter in parameters:
            parameter.grad = torch.empty_like(parameter)
        optimizer = make(parameters, lr=1e-6)
        found[name] = optimizer.step, [parameter.grad for parameter in parameters]
        if name in OURS:
            program = optimizer.program(optimizer.param_groups[0])
            flats = [torch.nn.utils.parameters_to_vector(player).detach() for player in players()]
            entries = [(flat, torch.empty_like(flat), {}) for flat in flats]
            step = functools.partial(flat_step, program, entries)
            found[f"{name}, flat"] = step, [gradient for _, gradient, _ in entries]
    return found


def flat_step(program, entries):
    for entry in entries:
        apply_update(program, [entry])


def main():
    noise = torch.randn(2**21 + 1000)
    for size, layouts in NETWORKS.items():
        steps = contenders(layouts)
        times = {name: [] for name in steps}
        # Taking turns shares any noise of the machine among all of them.
        for turn, name, again in itertools.product(range(10), steps, range(4)):
            step, gradients = steps[name]
            for gradient in gradients:  # new at each step, as in training
                gradient.view(-1).copy_(noise[4 * turn + again :][: gradient.numel()])
            began = time.perf_counter()
            step()
            times[name].append(time.perf_counter() - began)
        typical = {name: np.quantile(found, 0.25) for name, found in times.items()}
        print(f"{size}, on {torch.get_num_threads()} threads (lower quartiles):")
        for name, seconds in typical.items():
            print(f"  {name}: {1e3 * seconds:.3f} ms")
        for top, bottom, target in RATIOS if "million" in size else []:
            own, flat = (typical[top.format(form)] / typical[bottom.format(form)] for form in ("", ", flat"))
            print(f"  {top.format('')} over {bottom.format('')}: {own:.2f}×, flat {flat:.2f}× (target: {target})")


if __name__ == "__main__":
    main()
