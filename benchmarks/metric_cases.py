"""Measure the image judge on known cases and on a small GAN, and print the tables of docs/metrics.md."""

import os
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus

from loopwright.metrics.images import ImageJudge

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from metrics import image_cases
from metrics.image_cases import as_samples, harmless, spoilt, unseen

LATENT = 32
GAN_STEPS = (50, 200, 500, 1000, 2000)
SCALES = (0.3, 0.5, 0.7, 0.85, 1.0, 1.25, 1.5)
ANCHORS = 8
FIGURES = ("hallucination", "creativity", "coverage", "frechet_distance", "near_copies")


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |")


def figures(judge, samples, names=FIGURES):
    assessment = judge.assess(samples)
    return [getattr(assessment, name) for name in names]


def known_cases(train, held_out):
    real = as_samples(held_out)
    return {
        "held-out real": real,
        **harmless(real),
        "one image repeated": real[:1].repeat(len(real), axis=0),
        "training images + faint noise": harmless(as_samples(train[: len(real)]))["faint noise"],
        **spoilt(real),
        **{f"{name} (unseen)": samples for name, samples in unseen(real).items()},
    }


def timed_judge(train, held_out):
    for cache in ("cold", "warm"):
        start = time.perf_counter()
        judge = ImageJudge(train, held_out)
        print(f"{cache} construction: {time.perf_counter() - start:.3f} s")
    samples = as_samples(held_out)
    for name, call in (
        ("assess 1000", lambda: judge.assess(samples)),
        ("flag 64", lambda: judge.flag(samples[:64])),
    ):
        print(f"{name}: {1000 * np.median(timeit.repeat(call, number=1, repeat=50)):.1f} ms")
    return judge


def train_gan(real):
    """Yield the step and the generator at each of GAN_STEPS."""
    generator = nn.Sequential(
        *(nn.Linear(LATENT, 64 * 49), nn.Unflatten(1, (64, 7, 7)), nn.BatchNorm2d(64), nn.ReLU()),
        *(nn.ConvTranspose2d(64, 24, 4, 2, 1), nn.BatchNorm2d(24), nn.ReLU()),
        *(nn.ConvTranspose2d(24, 1, 4, 2, 1), nn.Tanh()),
    ).to(memory_format=torch.channels_last)
    critic = nn.Sequential(
        *(nn.Conv2d(1, 16, 4, 2, 1), nn.LeakyReLU(0.2), nn.Conv2d(16, 32, 4, 2, 1), nn.LeakyReLU(0.2)),
        *(nn.Conv2d(32, 64, 3, 2, 1), nn.LeakyReLU(0.2), nn.Flatten(), nn.Linear(1024, 1)),
    ).to(memory_format=torch.channels_last)
    generator_adam, critic_adam = (
        torch.optim.Adam(player.parameters(), 1e-3, (0.5, 0.999), fused=True) for player in (generator, critic)
    )
    for step in range(1, GAN_STEPS[-1] + 1):
        fake, batch = generator.train()(torch.randn(64, LATENT)), real[torch.randint(len(real), (64,))]
        critic_adam.zero_grad()
        (softplus(-critic(batch)) + softplus(critic(fake.detach()))).mean().backward()
        critic_adam.step()
        generator_adam.zero_grad()
        softplus(-critic(fake)).mean().backward(inputs=list(generator.parameters()))
        generator_adam.step()
        if step in GAN_STEPS:
            yield step, generator.eval()


def measure_gan(judge, train):
    torch.manual_seed(0)
    latents = torch.randn(1000, LATENT)
    rows = {}
    for step, generator in train_gan(torch.from_numpy(as_samples(train))):
        rows[step] = figures(judge, generator(latents).detach().numpy())
    print_table(["step", *FIGURES], rows)

    def hallucination_and_creativity(latents):
        return figures(judge, generator(latents).detach().numpy(), FIGURES[:2])

    print_table(["scale", *FIGURES[:2]], {scale: hallucination_and_creativity(scale * latents) for scale in SCALES})

    candidates, probes = torch.randn(200, LATENT), torch.randn(24, LATENT)
    risks = [judge.flag(generator(towards(c, probes, 0.5)).detach().numpy())[0].mean() for c in candidates]
    anchors = candidates[np.argsort(risks)[:ANCHORS]][torch.arange(len(latents)) % ANCHORS]
    rows = {psi: hallucination_and_creativity(towards(anchors, latents, psi)) for psi in SCALES if psi <= 1}
    print_table(["ψ, towards anchors", *FIGURES[:2]], rows)


def towards(anchors, latents, psi):
    """Truncation that keeps the latent's length, on which a ReLU generator's contrast depends."""
    return psi * latents + (1 - psi**2) ** 0.5 * anchors


def main():
    train, held_out = image_cases.digits()
    judge = timed_judge(train, held_out)
    rows = {name: figures(judge, samples) for name, samples in known_cases(train, held_out).items()}
    for data in (image_cases.colour_shapes(), image_cases.photo_patches()):
        other = ImageJudge(*data)
        for name, samples in known_cases(*data).items():
            rows[name].append(other.assess(samples).hallucination)
    print_table(["case", *FIGURES, "shapes: H", "photo: H"], rows)
    measure_gan(judge, train)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home  # a cold cache
        main()
