"""What really happens: whole runs on a √2 grid of learning rates. They are cached, since they take most of the time."""

import functools
from typing import NamedTuple

import numpy as np

from loopwright.files import cache_folder
from loopwright.plant.divergence import Diverged
from plant_networks import open_rig, wire

STEPS = 300
LOWEST, HIGHEST = -30, 20  # on the grid: rates of 3e-5 and 1024


def rate(place):
    return 2 ** (place / 2)


class Outcome(NamedTuple):
    diverged: bool
    losses: np.ndarray
    """Of the first player."""
    norms: np.ndarray
    start: float
    drop: float
    """In the mean loss of batches that no run trains on."""


def held_out_loss(rig):
    if len(rig.players) > 1:
        return np.nan
    with rig.borrowed():
        return np.mean([rig.loss("model", rig.draw(10_000 + index)).item() for index in range(30)])


def train(rig, take_step=None, steps=STEPS):
    losses, norms, diverged, start = [], [], False, held_out_loss(rig)
    try:
        for _ in range(steps):
            reading = (take_step or rig.take_checked_step)()
            losses.append(next(iter(reading.losses.values())))
            norms.append(np.hypot.reduce(list(reading.norms.values())))
        rig.watch.check_end(rig.step)
    except Diverged:
        diverged = True
    return Outcome(
        diverged, np.array(losses), np.array(norms), start, -np.inf if diverged else start - held_out_loss(rig)
    )


@functools.cache
def outcome(network, optimizer, seed, place):
    file = cache_folder("plant-benchmark") / f"{network} {optimizer} {seed} {place}.npz"
    if not file.exists():
        with open_rig(network, seed) as rig:
            wire(rig, optimizer, rate(place))
            np.savez(file, **train(rig)._asdict())
    with np.load(file) as stored:
        return Outcome(*(stored[name][()] for name in Outcome._fields))


def lowest_diverging_place(network, optimizer, seed):
    """The search ends where five rates in a row below it survive. None if no rate up to 1024 diverges."""
    run = functools.partial(outcome, network, optimizer, seed)
    lowest = next((place for place in range(-12, HIGHEST + 1, 4) if run(place).diverged), None)
    while lowest is not None and (lower := [step for step in range(lowest - 5, lowest) if run(step).diverged]):
        lowest = lower[0]
    return lowest


def best_place(network, optimizer, seed):
    """Down from the limit, until four rates in a row are worse than the best."""
    run = functools.partial(outcome, network, optimizer, seed)
    place = best = lowest_diverging_place(network, optimizer, seed) or 0
    while place > LOWEST and (place > best - 4 or run(best).drop < 0.02 * run(best).start):
        place -= 1
        best = max(best, place, key=lambda one: run(one).drop)
    return best
