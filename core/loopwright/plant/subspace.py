"""Finds the few directions of weight space that decide a loop's behaviour, and the curvature among them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction
from torch.autograd.graph import Node
from torch.linalg import vector_norm
from torch.nn.attention import SDPBackend, sdpa_kernel

from loopwright.diagram.netlist import Floats
from loopwright.errors import NotFinite
from loopwright.plant.rig import Rig

Vectors = dict[str, Tensor]
Product = Callable[[str, Tensor], tuple[Tensor, Vectors]]
"""The slope of every player's loss and gradient along a unit direction of one player's weights."""

GRADIENT_CHANGE = 0.25
"""A difference moves the weights until the gradient changes by about this share: an update at ⅛ of SGD's limit."""


class Differences:
    """Products by finite differences on fixed batches. Unlike autograd's, they see the curvature of ReLU's kinks."""

    def __init__(
        self, rig: Rig, steps: Sequence[int], norms: Mapping[str, float], at_home: tuple[Tensor, Vectors] | None
    ) -> None:
        """Given the losses and gradients `at_home`, the differences are one-sided, at half the cost."""
        self._rig, self._steps, self._norms = rig, steps, norms
        self._homes = {name: player.copy() for name, player in rig.players.items()}
        self._sizes = {name: float(vector_norm(home)) or 1.0 for name, home in self._homes.items()}
        self._at_home = at_home
        self.curvatures: dict[str, float] = {}
        """The largest seen so far, which set the size of a move."""

    def __call__(self, player: str, direction: Tensor) -> tuple[Tensor, Vectors]:
        for _ in range(3):
            move = self._move(player)
            slopes, images = self._difference(player, direction, move)
            curvature = float(vector_norm(images[player]))
            if not np.isfinite(curvature):
                raise NotFinite("The gradient is not finite near these weights.")
            self.curvatures[player] = max(self.curvatures.get(player, 0), curvature)
            if self._move(player) > move / 8:  # or else the move has jumped the valley
                break
        return slopes, images

    def _move(self, player: str) -> float:
        size = self._sizes[player]
        if not self.curvatures.get(player):
            return 1e-3 * size
        # Below the floor, the rounding of the weights would show.
        return float(np.clip(GRADIENT_CHANGE * self._norms[player] / self.curvatures[player], 2e-5 * size, 0.01 * size))

    def _difference(self, player: str, direction: Tensor, move: float) -> tuple[Tensor, Vectors]:
        weights, home = self._rig.players[player].weights, self._homes[player]

        def at(offset: float) -> tuple[Tensor, Vectors]:
            torch.add(home, direction, alpha=offset, out=weights)
            try:
                return self._mean_gradients()
            finally:
                weights.copy_(home)

        (losses, gradients), (near_losses, near) = at(move), self._at_home or at(-move)
        span = move if self._at_home else 2 * move
        return (losses - near_losses) / span, {name: gradients[name].sub_(near[name]).div_(span) for name in near}

    def _mean_gradients(self) -> tuple[Tensor, Vectors]:
        losses, gradients = self._rig.gradients(self._steps[0])
        for count, step in enumerate(self._steps[1:], 2):
            more_losses, more = self._rig.gradients(step)
            losses = losses.lerp(more_losses, 1 / count)
            for name, gradient in gradients.items():
                gradient.lerp_(more[name], 1 / count)
        return losses, gradients


def second_derivatives(rig: Rig) -> Product:
    """Products by autograd, for one player whose batch cannot be drawn twice."""
    ((name, player),) = rig.players.items()
    with sdpa_kernel(SDPBackend.MATH):  # fused attention has no second derivative
        gradient = player.gradient_of(rig.loss(name, rig.draw(rig.step)), create_graph=True)

    def product(_: str, direction: Tensor) -> tuple[Tensor, Vectors]:
        slope = gradient @ direction
        rig.passes += 2
        image = player.gradient_of(slope, retain_graph=True) if slope.requires_grad else 0 * direction
        return slope.detach()[None], {name: image}

    return product


def has_second_derivatives(rig: Rig) -> bool:
    """A custom Function counts as having none, since autograd may pass over it without a word."""
    (name, player), *others = rig.players.items()
    try:
        with sdpa_kernel(SDPBackend.MATH):
            loss = rig.loss(name, rig.draw(rig.step))
        if others or any(isinstance(node, BackwardCFunction) for node in _nodes_behind(loss)):
            return False
        gradient = player.gradient_of(loss, create_graph=True)
        if gradient.requires_grad:
            player.gradient_of(gradient.sum())
    except RuntimeError:
        return False
    return True


def _nodes_behind(loss: Tensor) -> set[Node]:
    found: set[Node] = set()
    waiting = [loss.grad_fn]
    for node in waiting:  # grows as nodes are found
        if node is not None and node not in found:
            found.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return found


class Subspace:
    """An orthonormal basis for each player, grown by Arnoldi's method, which for one player is Lanczos's.

    Each new vector is split among the players, so that the reduced Jacobian keeps their blocks apart.
    """

    def __init__(self, rig: Rig, product: Product, most: int) -> None:
        self._product = product
        weights = {name: player.weights for name, player in rig.players.items()}
        self._rows = {name: like.new_empty(min(most, len(like)), len(like)) for name, like in weights.items()}
        # images[q][p][j]: how p's gradient changes along q's j-th direction
        self._images = {
            mover: {name: like.new_empty(len(rows), len(like)) for name, like in weights.items()}
            for mover, rows in self._rows.items()
        }
        self._slopes: dict[str, list[Tensor]] = {name: [] for name in weights}

    def basis(self, player: str) -> Tensor:
        """(directions, weights)"""
        return self._rows[player][: len(self._slopes[player])]

    def grow(self, start: Vectors, length: int, divisors: Mapping[str, Tensor]) -> None:
        """Add the Krylov space of the Jacobian, with each player's rows over its divisor, if it has one."""
        chain: list[Vectors] = []  # orthonormal, in the coordinates of the bases
        vector = start
        for _ in range(length):
            place = {name: self._take_in(name, part) for name, part in vector.items()}
            before = _length(place)
            for earlier in chain:
                overlap = sum(earlier[name] @ place[name] for name in place)
                place = {name: part - overlap * earlier[name] for name, part in place.items()}
            if (left := _length(place)) <= 1e-5 * before:
                return  # the space is closed under the Jacobian
            chain.append({name: part / left for name, part in place.items()})
            vector = self._image_of(chain[-1])
            vector = {name: part / divisors[name] if name in divisors else part for name, part in vector.items()}

    def _take_in(self, player: str, vector: Tensor) -> Tensor:
        """Extend the basis to hold a vector, and give its coordinates."""
        basis, rows, rest = self.basis(player), self._rows[player], vector
        for _ in range(2):  # once is not enough in float32
            rest = rest - (basis @ rest) @ basis
        if len(basis) < len(rows) and (length := vector_norm(rest)) > 1e-4 * vector_norm(vector):
            slopes, images = self._product(player, torch.div(rest, length, out=rows[len(basis)]))
            for name, image in images.items():
                self._images[player][name][len(basis)] = image
            self._slopes[player].append(slopes)
        place = rows.new_zeros(len(rows))
        place[: len(self._slopes[player])] = self.basis(player) @ vector
        return place

    def _image_of(self, place: Vectors) -> Vectors:
        counts = {mover: len(slopes) for mover, slopes in self._slopes.items()}
        parts = [
            {name: place[mover][:count] @ images[:count] for name, images in self._images[mover].items()}
            for mover, count in counts.items()
        ]
        return {name: sum((part[name] for part in parts[1:]), parts[0][name]) for name in place}

    def jacobian(self) -> Floats:
        """Each player's own block is a Hessian, and so symmetric."""

        def block(name: str, mover: str) -> Floats:
            found = as_floats(self.basis(name) @ self._images[mover][name][: len(self._slopes[mover])].T)
            return (found + found.T) / 2 if name == mover else found

        return np.block([[block(name, mover) for mover in self._rows] for name in self._rows])

    def slopes(self) -> Floats:
        """(players, directions): how each loss changes along each direction."""
        return as_floats(torch.stack([slope for slopes in self._slopes.values() for slope in slopes], 1))

    def project(self, vectors: Vectors) -> Floats:
        return np.concatenate([as_floats(self.basis(name) @ vectors[name]) for name in self._rows])

    def lift(self, place: Floats) -> Vectors:
        parts = np.split(place, np.cumsum([len(slopes) for slopes in self._slopes.values()])[:-1])
        return {
            name: torch.tensor(part).to(rows) @ self.basis(name)
            for (name, rows), part in zip(self._rows.items(), parts, strict=True)
        }


def _length(vectors: Vectors) -> float:
    return float(vector_norm(torch.cat(list(vectors.values()))))


def as_floats(tensor: Tensor) -> Floats:
    return np.asarray(tensor.cpu().numpy(), np.float64)
