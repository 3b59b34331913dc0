"""Mescheder et al. 2018 give this game's dynamics in closed form."""

import numpy as np
import pytest
import torch

from loopwright.project.project_file import open_project
from loopwright.training.trainer import Trainer

H = 0.1


def dirac(**rules):
    values = {f"gan.{name}": value for name, value in rules.items()}
    return Trainer(open_project("example:dirac-gan").with_values(values), torch.device("cpu"))


def step_matrix(**rules):
    """What one real training step does to a small displacement of (θ, ψ)."""
    moved = [dirac(theta=theta, psi=psi, **rules).advance() for theta, psi in 1e-3 * np.eye(2)]
    return 1e3 * np.array([[one["weight/θ"], one["weight/ψ"]] for one in moved]).T


def eigenvalues(**rules):
    return np.sort_complex(np.linalg.eigvals((step_matrix(**rules) - np.eye(2)) / H))


def test_the_eigenvalues_are_plus_and_minus_half_i():
    assert sorted(eigenvalues(), key=np.imag) == pytest.approx([-0.5j, 0.5j], abs=1e-4)


def test_simultaneous_steps_grow_and_alternating_ones_circle():
    assert np.abs(np.linalg.eigvals(step_matrix())) == pytest.approx([np.sqrt(1 + H**2 / 4)] * 2, abs=1e-6)
    assert np.abs(np.linalg.eigvals(step_matrix(steps="alternating"))) == pytest.approx([1, 1], abs=1e-6)


@pytest.mark.parametrize("gamma", [0.3, 1, 2])
def test_r1_damps_critically_at_1(gamma):
    spread = np.sqrt(complex(gamma**2 / 4 - 1 / 4))
    assert eigenvalues(r1=gamma) == pytest.approx([-gamma / 2 - spread, -gamma / 2 + spread], abs=2e-3)


@pytest.mark.parametrize(
    ("rules", "settles"), [({}, False), ({"r1": 1}, True), ({"r2": 1}, True), ({"damping": 1}, None)]
)
def test_from_afar(rules, settles):
    trainer = dirac(**rules)
    *_, last = (trainer.advance() for _ in range(300))
    distance = np.hypot(last["weight/θ"], last["weight/ψ"])
    # Damping acts on D(θ) = ψθ, which vanishes to second order at the goal: it slows the spiral, but cannot end it.
    assert {True: distance < 0.01, False: distance > 1.1, None: 0.01 < distance < 1}[settles]


def test_the_portraits_arrows_are_the_gradient_field():
    theta, psi, *pull = dirac().model.examiner(None).preview()["field"].T
    slope = 1 / (1 + np.exp(-psi * theta))
    np.testing.assert_allclose(pull, [psi * slope, -theta * slope], atol=1e-6)
