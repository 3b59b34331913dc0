"""The kick test: the real network's step response, beside the simulated one."""

import numpy as np
import torch

from loopwright.diagram.netlist import Floats
from loopwright.plant.divergence import Diverged
from loopwright.plant.kick_result import Kick
from loopwright.plant.probing import Effort, linearise_rig
from loopwright.plant.rig import Rig
from loopwright.plant.subspace import as_floats
from loopwright.progress import Progress, silent

STEPS = 60
RUN_IN = 50
"""A run's first steps are no steady state: curvature moves fast, and Adam's are sign steps."""
EFFORT = Effort(batches=6, products=16, averaged=6, needs_directions=True)
SIZE = 0.5
"""The kick changes the gradient by this share of its norm: clear of rounding, and still in the linear range."""


def kick_test(rig: Rig, steps: int = STEPS, progress: Progress = silent) -> Kick:
    """Trains two copies, kicked to either side along the sharpest mode, on the same batches. The rig is left as it
    was."""
    try:
        with rig.borrowed():
            while rig.step < RUN_IN:
                progress("Running in", rig.step / RUN_IN)
                rig.take_checked_step()
            return _kick(rig, steps, progress)
    except Diverged as error:
        raise Diverged(f"The kick test needs a run that holds together. {error}") from None


def _kick(rig: Rig, steps: int, progress: Progress) -> Kick:
    found = linearise_rig(rig, EFFORT, progress=progress)
    plant, loop = found.plant, found.plant.closed(rig.acting_programs, steps // 3)
    name = min(rig.players, key=loop.own_limit)
    own, mode = plant.part(name), loop.sharpest_direction(name)
    start = np.zeros(len(loop.transition()))
    start[own] = mode
    # Modes are orthogonal under the matrix that the controller divides by, so the gauge carries that matrix.
    direction = found.subspace.lift(start[: len(plant.jacobian)])[name]
    gauge = direction * found.divisors[name] if loop.controllers[name].normalises else direction
    gauge = gauge / (gauge @ direction)
    simulated = loop.follow(start, steps)[:, own] @ as_floats(found.subspace.basis(name) @ gauge)

    weights = rig.players[name].weights
    steepness = abs(float(mode @ plant.jacobian[own, own] @ mode)) or np.inf
    reach = float(torch.linalg.vector_norm(weights)) or 1.0
    size = float(np.clip(SIZE * plant.norms[plant.players.index(name)] / steepness, 1e-4 * reach, 0.01 * reach))

    def path(side: int) -> Floats:
        with rig.borrowed():
            home = weights.clone()
            weights.add_(direction, alpha=side * size / 2)
            places = [gauge @ (weights - home)]
            for taken in range(steps):
                progress("Training the kicked copies", (taken / steps + (side > 0)) / 2)
                rig.take_checked_step()
                places.append(gauge @ (weights - home))
            return as_floats(torch.stack(places))

    behind, ahead = path(-1), path(1)
    return Kick(rig.step, name, loop.margin, 1 - (ahead - behind) / size, 1 - simulated)
