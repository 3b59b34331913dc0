"""The usual scripts: eager float32, torch's own layers, a DataLoader, stock optimizers and `loss.item()` at each step.

Each takes the networks and settings of a project, and gives a generator that trains one step for each `next`.
They take no samples, measures or checkpoints, and keep the savings that such scripts commonly have.
"""

import torch
from PIL import Image
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import transforms

from loopwright.models.base import find_model, load_data
from loopwright.models.ddpm.block import NOISE_LEVELS
from loopwright.models.gpt.model import PADDING
from loopwright.optim.blocks.adam import AdamW
from loopwright.plant.pilots import sole_optimizer


class Digits(Dataset):
    """Items are made as in torchvision's MNIST and USPS, but from arrays, so that starter data serves too."""

    def __init__(self, data):
        self.images, self.labels = data.train, data.labels
        self.transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize([0.5], [0.5])])

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.images[index, 0])), int(self.labels[index])


def batches(dataset, size, device):
    # With a GPU the cores are free to load. Without one, workers would take them from the training.
    workers = {"num_workers": 4, "pin_memory": True, "persistent_workers": True} if device.type == "cuda" else {}
    loader = DataLoader(dataset, size, shuffle=True, drop_last=True, **workers)
    while True:
        for batch in loader:
            yield [part.to(device, non_blocking=True) for part in batch]


def gan(model, optimizers, device):
    generator, discriminator, criterion = model.generator, model.discriminator, nn.BCEWithLogitsLoss()
    size, damping = model.block.batch, model.block.damping
    ones, zeros = torch.ones(size, 1, device=device), torch.zeros(size, 1, device=device)
    for real, _ in batches(Digits(model.data), size, device):
        optimizers["discriminator"].zero_grad()
        fake = generator(torch.randn(size, model.latent, device=device))
        on_real, on_fake = discriminator(real), discriminator(fake.detach())
        d_loss = criterion(on_real, ones) + criterion(on_fake, zeros)
        if damping:
            d_loss = d_loss + damping * (on_real.square().mean() + on_fake.square().mean()) / 2
        d_loss.backward()
        optimizers["discriminator"].step()

        optimizers["generator"].zero_grad()
        g_loss = criterion(discriminator(generator(torch.randn(size, model.latent, device=device))), ones)
        g_loss.backward()
        optimizers["generator"].step()
        yield d_loss.item(), g_loss.item()


def cyclegan(model, optimizers, device):
    (to_b, to_a), (judge_a, judge_b), block = model.generators, model.discriminators, model.block

    def missed(scores, target):
        return functional.mse_loss(scores, torch.full_like(scores, target)) / 2

    for (a, _), (b, _) in zip(*(batches(Digits(data), block.batch, device) for data in model.data), strict=True):
        fake_b, fake_a = to_b(a), to_a(b)  # once, for both players
        optimizers["discriminator"].zero_grad()
        model.discriminators.requires_grad_(True)
        d_loss = missed(judge_a(a), 1) + missed(judge_a(fake_a.detach()), 0)
        d_loss = d_loss + missed(judge_b(b), 1) + missed(judge_b(fake_b.detach()), 0)
        d_loss.backward()
        optimizers["discriminator"].step()

        optimizers["generator"].zero_grad()
        model.discriminators.requires_grad_(False)
        cycle = functional.l1_loss(to_a(fake_b), a) + functional.l1_loss(to_b(fake_a), b)
        g_loss = missed(judge_a(fake_a), 1) + missed(judge_b(fake_b), 1) + block.cycle * cycle
        g_loss.backward()
        optimizers["generator"].step()
        average(model.averaged, model.generators, block.averaging)
        yield d_loss.item(), g_loss.item()


def ddpm(model, optimizers, device):
    block = model.block
    for images, labels in batches(Digits(model.data), block.batch, device):
        optimizers["model"].zero_grad()
        clean, noise = images - model.centre, torch.randn_like(images)
        signal, spread = model.schedule.shares(torch.randint(1, NOISE_LEVELS + 1, (len(clean),), device=device), clean)
        output = model.denoiser(signal * clean + spread * noise, (spread / signal).log().flatten(), labels)
        loss = functional.mse_loss(output, signal * noise - spread * clean if block.network == "quick" else noise)
        loss.backward()
        optimizers["model"].step()
        average(model.average, model.denoiser, block.averaging)
        yield (loss.item(),)


def gpt(model, optimizers, device):
    windows = zip(*(model.draw(0, step) for step in range(30)), strict=True)
    for tokens, targets in batches(
        TensorDataset(*(torch.cat(one).cpu() for one in windows)), model.block.batch, device
    ):
        optimizers["model"].zero_grad()
        loss = functional.cross_entropy(model.network(tokens).flatten(0, 1), targets.flatten(), ignore_index=PADDING)
        loss.backward()
        optimizers["model"].step()
        yield (loss.item(),)


@torch.no_grad()
def average(averaged, network, decay):
    if decay:
        for kept, weights in zip(averaged.parameters(), network.parameters(), strict=True):
            kept.lerp_(weights, 1 - decay)


def usual_script(project, device):
    diagram, block = project.diagram, find_model(project.diagram)[1]
    model, optimizers = block.build(*load_data(diagram)).to(device), {}
    for player, network in model.players().items():
        wired = diagram.block(sole_optimizer(diagram, player))
        kind = torch.optim.AdamW if isinstance(wired, AdamW) else torch.optim.Adam
        optimizers[player] = kind(
            network.parameters(), wired.lr, (wired.beta1, wired.beta2), wired.eps, wired.weight_decay
        )
    return {"gan": gan, "cyclegan": cyclegan, "ddpm": ddpm, "gpt": gpt}[block.kind](model, optimizers, device)
