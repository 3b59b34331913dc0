"""What really happens: whole runs on a √2 grid of learning rates. They are cached, since they take most of the time."""

import functools
from typing import NamedTuple

import numpy as np
from plant_networks import open_rig, wire

from loopwright.files import cache_folder
from loopwright.plant.divergence import Diverged

STEPS = 300
HIGHEST = 20  # on the grid: a rate of 1024


def rate(place):
    return 2 ** (place / 2)


class Outcome(NamedTuple):
    diverged: bool
    losses: np.ndarray
    """Of the first player."""
    norms: np.ndarray

    @property
    def drop(self):
        return -np.inf if self.diverged else self.losses[0] - self.losses[-30:].mean()


def train(rig, take_step=None, steps=STEPS):
    losses, norms, diverged = [], [], False
    try:
        for _ in range(steps):
            reading = (take_step or rig.take_step)()
            losses.append(next(iter(reading.losses.values())))
            norms.append(np.hypot.reduce(list(reading.norms.values())))
            rig.watch.check_step(rig.step, reading.losses, reading.norms, reading.judged)
        rig.watch.check_end(rig.step)
    except Diverged:
        diverged = True
    return Outcome(diverged, np.array(losses), np.array(norms))


@functools.cache
def outcome(network, optimizer, seed, place):
    file = cache_folder("plant-benchmark") / f"{network} {optimizer} {seed} {place}.npz"
    if not file.exists():
        with open_rig(network, seed) as rig:
            wire(rig, optimizer, rate(place))
            np.savez(file, **train(rig)._asdict())
    with np.load(file) as stored:
        return Outcome(bool(stored["diverged"]), stored["losses"], stored["norms"])


def lowest_diverging_place(network, optimizer, seed):
    """The search ends where five rates in a row below it survive. None if no rate up to 1024 diverges."""
    run = functools.partial(outcome, network, optimizer, seed)
    lowest = next((place for place in range(-12, HIGHEST + 1, 4) if run(place).diverged), None)
    while lowest is not None and (lower := [step for step in range(lowest - 5, lowest) if run(step).diverged]):
        lowest = lower[0]
    return lowest


def best_place(network, optimizer, seed):
    """Down from the limit, until four rates in a row are worse than the best."""
    place = best = lowest_diverging_place(network, optimizer, seed) or 0
    while place > best - 4 or outcome(network, optimizer, seed, best).drop < 0.02 * outcome(network, optimizer, seed, best).losses[0]:
        place -= 1
        if place < -40:
            break
        best = max(best, place, key=lambda one: outcome(network, optimizer, seed, one).drop)
    return best
