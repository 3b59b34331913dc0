import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import mse_loss

from diagrams import block, small_ring
from loopwright.data.dataset import Dataset
from loopwright.metrics.tradeoff import best_choice
from loopwright.models.batches import Batches
from loopwright.models.gan import game
from loopwright.models.gan.truncation import cluster_latents
from loopwright.project.run import Run
from loopwright.training.loop import Training
from loopwright.training.trainer import Trainer

LOSSES = ["non-saturating", "minimax", "least-squares", "hinge", "wasserstein-gp", "relativistic"]


def images(*shape, count=8):
    pixels = np.random.default_rng(0).integers(256, size=(count, *shape), dtype=np.uint8)
    return Dataset("noise", pixels, pixels)


def test_the_papers_networks():
    model = block("gan", network="paper").build(images(1, 28, 28))

    def widths(network):
        layers = [layer for layer in network if isinstance(layer, torch.nn.Linear)]
        return [layers[0].in_features, *(layer.out_features for layer in layers)]

    assert widths(model.generator) == [100, 256, 512, 1024, 784]
    assert widths(model.discriminator) == [784, 1024, 512, 256, 1]
    assert [layer.p for layer in model.discriminator if isinstance(layer, torch.nn.Dropout)] == [0.3] * 3


@pytest.mark.parametrize("network", ["quick", "paper"])
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 8, 8), (3, 21, 50), (1, 64, 64)])
def test_any_image_size_trains_and_samples(network, shape):
    model = block("gan", network=network, width=2).build(images(*shape))
    for player, net in model.players().items():
        assert all(
            part.any()
            for part in torch.autograd.grad(model.loss(player, model.draw(0, 0)), list(net.parameters()))[-1:]
        )
    with torch.no_grad():
        samples = model.eval().sample(5)
    assert samples.shape == (5, *shape)
    assert samples.abs().max() <= 1


class TestLosses:
    """With D(x) = w·x + b, whose slope is w everywhere."""

    @pytest.fixture(autouse=True)
    def players(self):
        torch.manual_seed(0)
        self.critic = torch.nn.Linear(3, 1)
        self.real, self.fake = 3 * torch.randn(2, 10, 3)
        self.on_real, self.on_fake, self.slope = (
            self.critic(self.real),
            self.critic(self.fake),
            self.critic.weight.norm(),
        )

    def losses(self, **rules):
        arguments = block("gan", **rules), self.critic, self.real, self.fake
        return game.discriminator_loss(*arguments), game.generator_loss(*arguments)

    @pytest.mark.parametrize("loss", LOSSES)
    def test_each_follows_its_formula(self, loss):
        real, fake, one, zero = self.on_real, self.on_fake, torch.ones(10, 1), torch.zeros(10, 1)
        expected = {
            "non-saturating": (cross_entropy(real, one) + cross_entropy(fake, zero), cross_entropy(fake, one)),
            "minimax": (cross_entropy(real, one) + cross_entropy(fake, zero), -cross_entropy(fake, zero)),
            "least-squares": ((mse_loss(real, one) + mse_loss(fake, zero)) / 2, mse_loss(fake, one) / 2),
            "hinge": (-(real - 1).clamp(max=0).mean() - (-fake - 1).clamp(max=0).mean(), -fake.mean()),
            "wasserstein-gp": (fake.mean() - real.mean() + 10 * (self.slope - 1) ** 2, -fake.mean()),
            "relativistic": (cross_entropy(real - fake, one), cross_entropy(fake - real, one)),
        }
        torch.testing.assert_close(self.losses(loss=loss), expected[loss])

    def test_penalties_add_to_the_discriminators_loss_alone(self):
        plain = self.losses()
        squares = self.on_real.square().mean() + self.on_fake.square().mean()
        torch.testing.assert_close(self.losses(damping=0.2), (plain[0] + 0.1 * squares, plain[1]))
        self.critic = lambda x: x.square().sum(1, keepdim=True) / 2  # now the slope is x
        plain, real, fake = self.losses(), *(x.square().sum(1).mean() for x in (self.real, self.fake))
        torch.testing.assert_close(self.losses(r1=3, r2=1), (plain[0] + 1.5 * real + 0.5 * fake, plain[1]))


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_moves_both_players(loss):
    trainer = Trainer(small_ring(gan__loss=loss, gan__r1=0.1, gan__r2=0.1, gan__damping=0.1), torch.device("cpu"))
    before = [player.weights.clone() for player in trainer.players.values()]
    assert np.isfinite(list(trainer.advance().values())).all()
    for old, player in zip(before, trainer.players.values(), strict=True):
        assert (old != player.weights).float().mean() > 0.9


def test_the_units_of_points_do_not_matter():
    points = np.random.default_rng(0).standard_normal((100, 2), np.float32)
    origin, unit = np.float32([1500, -3]), np.float32([200, 0.01])
    results = []
    for data in (points, origin + unit * points):
        torch.manual_seed(0)
        model = block("gan").build(Dataset("points", data, data))
        results.append((model.loss("discriminator", model.draw(0, 0)).item(), model.sample(5).detach().numpy()))
    assert results[0][0] == pytest.approx(results[1][0], rel=1e-4)
    np.testing.assert_allclose(origin + unit * results[0][1], results[1][1], rtol=1e-5)


def test_an_epoch_sees_each_item_once_and_the_next_has_another_order():
    batches = Batches(images(1, 1, 1, count=12), 4)
    first, second = (np.concatenate([batches.indices(7, step) for step in steps]) for steps in ([0, 1, 2], [3, 4, 5]))
    assert sorted(first) == sorted(second) == list(range(12))
    assert first.tolist() != second.tolist()
    assert batches.indices(7, 1).tolist() == first[4:8].tolist()


def test_truncation_pulls_toward_a_mode_and_not_between_two():
    latents = torch.randn(1000, 1, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        cluster_latents(latents, latents.sign()), latents.sign() * (2 / torch.pi) ** 0.5, atol=0.06, rtol=0
    )
    assert cluster_latents(latents, torch.full((1000, 2), torch.nan)).isfinite().all()


def test_the_ring_is_learnt_and_alpha_trades_hallucination_for_creativity(tmp_path):
    project = small_ring(1200, gan__width=8, gan__batch=128, data__points=5000, training__sample_every=1200)
    Training.start(project, tmp_path / "run", "cpu").run()
    run = Run(tmp_path / "run")
    safe, varied = best_choice(run.choices, 0), best_choice(run.choices, 1)
    assert run.samples(0)["hallucinated"].all()
    assert safe.hallucination < min(varied.hallucination, 0.3)
    assert varied.creativity > max(safe.creativity, 0.9)
