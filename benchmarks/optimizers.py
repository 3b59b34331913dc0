"""One update of the paper's GAN (3 million weights) and of a tiny network, beside torch's own optimizers.

python benchmarks/optimizers.py
"""

import functools
import statistics
import timeit

import torch

from loopwright import optim
from loopwright.models.gan.model import mlp

CONTENDERS = {
    "torch.optim.Adam": torch.optim.Adam,
    "torch.optim.Adam, fused": functools.partial(torch.optim.Adam, fused=True),
    "Adam": optim.Adam,
    "torch.optim.NAdam": torch.optim.NAdam,
    "NAdam": optim.NAdam,
    "torch.optim.SGD with momentum": functools.partial(torch.optim.SGD, momentum=0.9),
    "SGDM": optim.SGDM,
    "PID": optim.PID,
    "FuzzyPID": optim.FuzzyPID,
}
NETWORKS = {"3 million weights": [[100, 256, 512, 1024, 784], [784, 1024, 512, 256, 1]], "100 weights": [[4, 8, 6, 1]]}


def stepper(make, layouts):
    parameters = [parameter for layout in layouts for parameter in mlp(layout).parameters()]
    for parameter in parameters:
        parameter.grad = torch.randn_like(parameter)
    optimizer = make(parameters, lr=1e-6)
    optimizer.step()
    return optimizer.step


def main():
    for size, layouts in NETWORKS.items():
        steps = {name: stepper(make, layouts) for name, make in CONTENDERS.items()}
        # Taking turns shares any noise of the machine among all of them.
        rounds = [{name: timeit.timeit(step, number=5) / 5 for name, step in steps.items()} for _ in range(9)]
        print(f"{size}, on {torch.get_num_threads()} threads:")
        for name in steps:
            print(f"  {name}: {1e3 * statistics.median(one[name] for one in rounds):.2f} ms")


if __name__ == "__main__":
    main()
