"""The forward and reverse processes, against closed forms."""

import numpy as np
import pytest
import torch
from torch import nn

from diagrams import block
from loopwright.data.dataset import Dataset
from loopwright.errors import LoopwrightError
from loopwright.models.ddpm.sampler import Rejection
from loopwright.models.ddpm.schedule import Schedule, cosine_betas, linear_betas, times_back
from loopwright.models.ddpm.trajectories import RunningVariance, denoise

BETAS = np.linspace(1e-4, 0.02, 400)
NETWORKS = ["quick", "paper"]
MEAN = torch.tensor([0.5, -1.0])


class ExactDenoiser(nn.Module):
    """The best possible network for data from N(MEAN, deviation²)."""

    def __init__(self, network, deviation):
        super().__init__()
        self.network, self.deviation = network, deviation
        self.unused = nn.Parameter(torch.zeros(1))  # tells the model its device

    def forward(self, noisy, levels, classes):
        ratio = levels.double().exp()[:, None]  # noise over signal
        signal = (1 + ratio**2) ** -0.5
        spread = ratio * signal
        noise = spread * (noisy - signal * MEAN) / ((signal * self.deviation) ** 2 + spread**2)
        clean = (noisy - spread * noise) / signal
        return (signal * noise - spread * clean if self.network == "quick" else noise).float()


def exact_model(network, deviation):
    model = block("ddpm", network=network).build(block("ring", points=100).load())
    model.centre.zero_()
    model.scale.fill_(1)
    model.average = ExactDenoiser(network, deviation)
    return model


def test_the_closed_form_is_where_the_chain_of_small_steps_ends():
    schedule, random = Schedule(linear_betas()), np.random.default_rng(0)
    chain = np.full(20_000, 3.0)
    for time, beta in enumerate(BETAS, start=1):
        chain = np.sqrt(1 - beta) * chain + np.sqrt(beta) * random.standard_normal(len(chain))
        if time in (1, 30, 400):
            assert chain.std() == pytest.approx(float(schedule.spread[time]), rel=0.02)
            assert chain.mean() == pytest.approx(3 * float(schedule.signal[time]), abs=0.03 * chain.std())


def test_the_cosine_schedule_is_the_published_one_and_ends_in_noise():
    signal = Schedule(cosine_betas()).signal.numpy()
    curve = np.cos((np.arange(401) / 400 + 0.008) / 1.008 * np.pi / 2)
    np.testing.assert_allclose(signal[:390], curve[:390] / curve[0], rtol=1e-5)
    assert 0 < signal[-1] < 0.02


def test_every_count_of_steps_goes_from_the_last_level_to_the_data():
    for count in range(4, 401):
        times = times_back(count)
        assert (len(times), times[0], times[-1]) == (count + 1, 400, 0)
        assert (np.diff(times) < 0).all()


@pytest.mark.parametrize("time", [2, 100, 400])
def test_a_noisy_step_draws_from_the_posterior_of_ho_et_al(time):
    noisy, clean, fresh = torch.randn(3, 50, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    beta, now, before = BETAS[time - 1], np.prod(1 - BETAS[:time]), np.prod(1 - BETAS[: time - 1])
    mean = (clean * before**0.5 * beta + noisy * (1 - beta) ** 0.5 * (1 - before)) / (1 - now)  # their equation 7
    expected = mean + fresh * (beta * (1 - before) / (1 - now)) ** 0.5
    torch.testing.assert_close(Schedule(linear_betas()).step_back(noisy, clean, time, time - 1, fresh), expected)


@pytest.mark.parametrize("network", NETWORKS)
def test_ddim_follows_the_exact_flow_of_a_gaussian(network):
    model = exact_model(network, 0.5)
    found = denoise(model, 0, 400, None)
    signal, spread = model.schedule.signal[-1], model.schedule.spread[-1]
    standard = (found.path[:, 0] - signal * MEAN) / torch.hypot(0.5 * signal, spread)
    torch.testing.assert_close(found.samples, MEAN + 0.5 * standard, atol=0.015, rtol=0)


def test_noisy_steps_draw_the_gaussian_and_less_noise_narrows_it():
    model = exact_model("quick", 0.5)
    for scale in (1.0, 0.5):
        samples = denoise(model, 0, 200, scale).samples
        torch.testing.assert_close(samples.mean(0), MEAN, atol=0.05, rtol=0)
        assert float(samples.std(0).mean()) == pytest.approx(0.5 * scale, rel=0.06)


@pytest.mark.parametrize("network", NETWORKS)
def test_the_loss_vanishes_only_for_the_exact_denoiser(network):
    torch.manual_seed(0)
    model, batch = exact_model(network, 0), (MEAN.expand(500, 2), None)
    assert model.loss("model", batch) > 0.5
    model.denoiser = model.average
    assert model.loss("model", batch) < 1e-6


def test_the_running_variance_survives_a_large_mean():
    values = 100 + 0.1 * torch.randn(9, 5, 2, generator=torch.Generator().manual_seed(0))
    running = RunningVariance(values[0])
    for value in values:
        running.add(value)
    np.testing.assert_allclose(running.per_sample(), values.double().numpy().var(0).mean(1), rtol=1e-3)


def test_rejection_drops_its_share_by_either_symptom_whatever_their_units():
    symptoms = (1 + torch.rand(100, 2, generator=torch.Generator().manual_seed(0))) * torch.tensor([1e-6, 1e3])
    symptoms[3, 0] *= 10
    symptoms[7, 1] *= 10
    symptoms[9] = torch.nan
    assert (~Rejection.calibrated(symptoms, 0.03).keeps(symptoms)).nonzero().flatten().tolist() == [3, 7, 9]
    assert Rejection.calibrated(symptoms, 0).keeps(symptoms).all()
    with pytest.raises(LoopwrightError, match="rejected share"):
        Rejection.calibrated(symptoms, 1)


def test_points_of_any_size_and_place_are_the_same_problem():
    points, results = block("ring", points=200).load().train, []
    for size, place in ((1, 0), (1e4, 5e4), (1e-4, 0)):
        torch.manual_seed(0)
        model = block("ddpm", width=4).build(Dataset("", points * size + place, points))
        loss = model.loss("model", model.draw(0, 0)).item()
        results.append([loss, *((denoise(model, 0, 4, 1).samples[0] - place) / size).tolist()])
    np.testing.assert_allclose(results[1:], [results[0]] * 2, atol=1e-3)
