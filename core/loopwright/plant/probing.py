"""The probe: measures a rig's network where it stands."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vector_norm

from loopwright.errors import NotFinite
from loopwright.plant.controllers import Controller, controller_at
from loopwright.plant.lanczos import top_curvature
from loopwright.plant.reduction import Reduction
from loopwright.plant.rig import Rig
from loopwright.plant.subspace import Differences, Product, Subspace, Vectors, as_floats, second_derivatives
from loopwright.progress import Progress, silent

BASIS_BYTES = 2**30
"""Past this, a large network gets fewer directions, and the search is restarted from the best of them."""
RMS_FLOOR = 0.02  # of the mean RMS: a few batches may by chance leave a weight with next to no gradient


@dataclass(frozen=True)
class Effort:
    batches: int
    """That sample the gradient, for its mean, noise and RMS."""
    products: int
    """Shared among the players, under the scaling that their controllers have."""
    spare_products: int = 0
    """Under the other scaling, so that the plant serves any optimizer."""
    central: bool = True
    averaged: int = 1
    """How many batches each central difference takes."""
    needs_directions: bool = False
    """Otherwise, a large network's are not kept."""


FULL = Effort(batches=6, products=12, spare_products=6)


@dataclass(frozen=True)
class Findings:
    plant: Reduction
    subspace: Subspace
    divisors: Vectors
    cost: int = 0
    """In training steps."""


def linearise_rig(rig: Rig, effort: Effort = FULL, progress: Progress = silent) -> Findings:
    """The rig is left as it was."""
    if rig.is_large and len(rig.players) == 1 and not effort.needs_directions:
        return _linearise_large(rig, effort, progress)
    began = rig.passes
    with rig.borrowed():
        losses, samples = zip(*(rig.gradients(rig.step + ahead) for ahead in range(effort.batches)), strict=True)
        squares = {name: torch.stack([sample[name] for sample in samples]).square().mean(0) for name in rig.players}
        norms, controllers = _norms_and_controllers(rig, squares)
        divisors = {name: _divisor(rig, name, controllers.get(name), squares[name]) for name in rig.players}
        wired = {name: divisors[name] for name, controller in controllers.items() if controller.normalises}
        others = {name: divisor for name, divisor in divisors.items() if name not in wired}

        product = _product(rig, effort, norms, None if effort.central else (losses[0], samples[0]), progress)
        size = sum(player.weights.nbytes for player in rig.players.values()) * (1 + len(rig.players))
        length, spare = (count // len(rig.players) for count in (effort.products, effort.spare_products))
        most = min(length + spare, max(BASIS_BYTES // size, 4))
        longest = min(length, most - min(spare, most // 4))
        start: Vectors | None = None
        for _ in range(length // longest):
            subspace = Subspace(rig, product, most)
            subspace.grow(start or _first_direction(samples, wired), longest, wired)
            if most > longest:
                subspace.grow(_first_direction(samples, others), most - longest, others)
            plant = _reduce(rig, subspace, losses, samples, norms, divisors)
            start = sharpest_directions(Findings(plant, subspace, divisors), wired) if longest < length else None
    return Findings(plant, subspace, divisors, rig.passes - began)


def _linearise_large(rig: Rig, effort: Effort, progress: Progress) -> Findings:
    """One player's limit depends on the top curvature alone. So one direction stands for the plant: it has the top
    curvature, and the divisor that turns that into the top curvature of a controller that normalises."""
    began, ((name, player),) = rig.passes, rig.players.items()
    with rig.borrowed():
        square, losses = torch.zeros_like(player.weights), []
        for ahead in reversed(range(effort.batches)):
            loss, sample = rig.gradients(rig.step + ahead)
            square.addcmul_(sample[name], sample[name], value=1 / effort.batches)
            losses.append(float(loss))
        norms, controllers = _norms_and_controllers(rig, {name: square})
        product = _product(rig, effort, norms, None if effort.central else (loss, sample), progress)
        del sample
        divisor = _divisor(rig, name, controllers.get(name), square)
        del square
        counts = [effort.products, effort.spare_products]
        scaled_count, plain_count = counts if name in controllers and controllers[name].normalises else counts[::-1]
        scaled = top_curvature(rig, product, scaled_count, divisor) if scaled_count else 0.0
        usual = float(divisor.mean())
        del divisor
        plain = top_curvature(rig, product, plain_count, None) if plain_count else scaled * usual
    plant = Reduction(
        players=(name,),
        simultaneous=rig.simultaneous,
        step=rig.step,
        widths=(len(player.weights),),
        norms=(norms[name],),
        loss_noise=float(np.std(losses)),
        counts=(1,),
        jacobian=np.array([[plain]]),
        divisors=np.array([[plain / scaled if plain * scaled > 0 else usual]]),
        gradients=np.zeros((effort.batches, 1)),  # these two only choose among a game's modes
        slopes=np.zeros((1, 1)),
    )
    return Findings(plant, Subspace(rig, product, 0), {}, rig.passes - began)


def _norms_and_controllers(rig: Rig, squares: Vectors) -> tuple[dict[str, float], dict[str, Controller]]:
    norms = {name: float(square.sum()) ** 0.5 for name, square in squares.items()}
    if not np.isfinite(list(norms.values())).all():
        raise NotFinite(f"The gradient at step {rig.step} is not finite, so there is nothing to measure.")
    return norms, {
        name: controller_at(program, rig.step, norms[name], len(rig.players[name].weights))
        for name, program in rig.programs.items()
    }


def glance(rig: Rig) -> Reduction:
    """A rough probe, cheap enough to repeat during a run. The gradient leans toward the sharpest directions, so a few
    products from there find the top curvature."""
    return linearise_rig(rig, Effort(batches=1, products=3 * len(rig.players), central=False)).plant


def sharpest_directions(found: Findings, normalised: Container[str]) -> Vectors:
    tops = [found.plant.modes(name, name in normalised)[1][:, -1] for name in found.plant.players]
    return found.subspace.lift(np.concatenate([top / np.linalg.norm(top) for top in tops]))


def _product(
    rig: Rig, effort: Effort, norms: Mapping[str, float], at_home: tuple[Tensor, Vectors] | None, progress: Progress
) -> Product:
    steps, done = range(rig.step, rig.step + effort.averaged), 0
    product = Differences(rig, steps, norms, at_home) if rig.replays else second_derivatives(rig)

    def reported(player: str, direction: Tensor) -> tuple[Tensor, Vectors]:
        nonlocal done
        progress("Measuring curvature", min(done / (effort.products + effort.spare_products), 1))
        done += 1
        return product(player, direction)

    return reported


def _divisor(rig: Rig, name: str, controller: Controller | None, sampled_square: Tensor) -> Tensor:
    """The RMS that a normalising controller holds or, before it has one, that of the sampled gradients."""
    if controller and controller.mean_square:
        program, (row, memory) = rig.programs[name], controller.mean_square
        if (held := rig.remembered(name, program.memories[memory])) and held[1] >= 10:
            scale, floor = program.coefficients(held[1] - 1)[row]
            rms = held[0].sqrt().mul_(scale).add_(floor)
            return rms.add_(1e-3 * rms.mean())
    rms = sampled_square.sqrt()
    return rms.add_(RMS_FLOOR * float(rms.mean()) or 1.0)


def _first_direction(samples: Sequence[Vectors], divisors: Mapping[str, Tensor]) -> Vectors:
    """Where training heads, with a little of every other direction in case it is at rest."""
    direction = {}
    for name, first in samples[0].items():
        heading = sum((sample[name] for sample in samples[1:]), first) / divisors.get(name, 1)
        noise = torch.randn(len(first), generator=torch.Generator().manual_seed(0)).to(first)
        direction[name] = heading / (vector_norm(heading) + 1e-30) + 0.05 * noise / vector_norm(noise)
    return direction


def _reduce(
    rig: Rig,
    subspace: Subspace,
    losses: Sequence[Tensor],
    samples: Sequence[Vectors],
    norms: Mapping[str, float],
    divisors: Vectors,
) -> Reduction:
    bases = {name: subspace.basis(name) for name in rig.players}
    return Reduction(
        players=tuple(rig.players),
        simultaneous=rig.simultaneous,
        step=rig.step,
        widths=tuple(basis.shape[1] for basis in bases.values()),
        norms=tuple(norms.values()),
        loss_noise=float(torch.stack(list(losses))[:, 0].std(correction=0)),
        counts=tuple(map(len, bases.values())),
        jacobian=subspace.jacobian(),
        divisors=as_floats(torch.block_diag(*(basis * divisors[name] @ basis.T for name, basis in bases.items()))),
        gradients=np.array([subspace.project(sample) for sample in samples]),
        slopes=subspace.slopes(),
    )
