"""The networks of benchmarks/plant.py. The method was developed on the first half alone."""

import contextlib
import functools

import torch
from torch import nn
from torch.nn import functional

from loopwright.data.starter import starter_digits
from loopwright.diagram.block import catalogue
from loopwright.diagram.compiler import compile_block
from loopwright.plant.script_rig import ScriptRig
from loopwright.project.project_file import open_project
from loopwright.training.trainer import Trainer

OPTIMIZERS = {
    "SGD": ("sgd", {}),
    "SGDM": ("sgdm", {}),
    "Nesterov": ("sgdm", {"nesterov": True}),
    "PID": ("pid", {}),
    "LPF-SGD": ("lpf-sgd", {}),
    "HPF-SGD": ("hpf-sgd", {}),
    "Adam": ("adam", {}),
}


def optimizer_block(name, lr):
    kind, values = OPTIMIZERS[name]
    return catalogue()[kind](lr=lr, **values)


def wire(rig, name, lr):
    rig.programs = dict.fromkeys(rig.players, compile_block(optimizer_block(name, lr)))


@functools.cache
def digits():
    data = starter_digits()
    return functional.avg_pool2d(torch.tensor(data.train) / 127.5 - 1, 2), torch.tensor(data.labels)


def conv_classifier():
    images, labels = digits()

    def make_model():
        return nn.Sequential(
            nn.Conv2d(1, 8, 3, 2), nn.ReLU(), nn.Conv2d(8, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(256, 10)
        )

    def loss(model):
        chosen = torch.randint(len(images), (32,))
        return functional.cross_entropy(model(images[chosen]), labels[chosen])

    return make_model, loss


def mlp_autoencoder():
    images = digits()[0].flatten(1)

    def make_model():
        return nn.Sequential(
            nn.Linear(196, 64), nn.ReLU(), nn.Linear(64, 16), nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 196)
        )

    def loss(model):
        chosen = images[torch.randint(len(images), (32,))]
        return functional.mse_loss(model(chosen + 0.3 * torch.randn_like(chosen)), chosen)

    return make_model, loss


class Characters(nn.Module):
    """A one-layer ReLU transformer, as torch ships it."""

    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(128, 32), nn.Parameter(0.1 * torch.randn(12, 32))
        self.layer, self.head = nn.TransformerEncoderLayer(32, 2, 64, 0.0, batch_first=True), nn.Linear(32, 128)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(12)
        return self.head(self.layer(self.tokens(tokens) + self.places, mask, is_causal=True))


def character_model():
    from pydoc_data.topics import topics  # Python's own manual: English that every machine has

    text = torch.tensor(list(" ".join(" ".join(topics.values()).split()).encode("ascii", "ignore")))

    def loss(model):
        windows = text[torch.randint(len(text) - 13, (16, 1)) + torch.arange(13)]
        return functional.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())

    return Characters, loss


def example(name, values):
    return open_project(f"example:{name}").with_values(values)


DEVELOPMENT = {
    "diffusion MLP": lambda: example("ddpm-grid", {"ddpm.width": 6, "ddpm.batch": 64, "data.points": 5000}),
    "GPT": lambda: example("gpt-facts", {"gpt.width": 24, "gpt.layers": 1, "gpt.heads": 2, "gpt.batch": 16}),
    "GAN MLP (ReLU)": lambda: example("gan-ring", {"gan.width": 4, "gan.batch": 64, "data.points": 5000}),
    "conv classifier (ReLU)": conv_classifier,
}
HELD_OUT = {
    "diffusion U-Net": lambda: example("ddpm-mnist", {"ddpm.width": 4, "ddpm.batch": 4}),
    "transformer (ReLU)": character_model,
    "DCGAN (ReLU)": lambda: example("gan-mnist", {"gan.width": 2, "gan.batch": 8}),
    "autoencoder MLP (ReLU)": mlp_autoencoder,
}
NETWORKS = DEVELOPMENT | HELD_OUT


@functools.cache
def recipe(network):
    """A project, or a script's `make_model` and `loss_fn`."""
    return NETWORKS[network]()


@contextlib.contextmanager
def open_rig(network, seed):
    made = recipe(network)
    if isinstance(made, tuple):
        make_model, loss = made
        torch.manual_seed(seed)
        model = make_model()
        rig = ScriptRig(lambda: loss(model), model.parameters())
        with rig.attached():
            yield rig
    else:
        yield Trainer(made.with_values({"training.seed": seed}), torch.device("cpu"))
