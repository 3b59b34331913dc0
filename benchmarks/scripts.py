"""The library in a user's script. Each part takes under 90 s.

python benchmarks/scripts.py            the import, and what `watch` costs
python benchmarks/scripts.py foreign    `probe` and `tune` on other libraries' networks (the U-Net needs diffusers)
python benchmarks/scripts.py memory     a probe of GPT-2 beside a training step (needs 6 GB; not on Windows)
"""

import copy
import importlib.util
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss

import loopwright


def in_a_fresh_process(*arguments):
    return float(subprocess.check_output([sys.executable, *arguments], text=True).split()[-1])


def imports():
    for what, line in (("", "pass"), (", with a class", "optim.PID"), (", with from_project", "optim.from_project")):
        code = f"import time, torch\nt = time.process_time()\nfrom loopwright import optim\n{line}\n"
        seconds = in_a_fresh_process("-c", code + "print(time.process_time() - t)")
        print(f"from loopwright import optim{what}: {seconds:.3f} s after torch (target: under 0.5)")


def watching(width, seconds=20):
    """The time in `log` and in closing, against that of the steps between them."""
    model = nn.Sequential(nn.Linear(784, width), nn.ReLU(), nn.Linear(width, 784))
    optimizer, data = torch.optim.Adam(model.parameters()), torch.rand(1000, 784)

    def loss_fn():
        batch = data[torch.randint(1000, (64,))]
        return mse_loss(model(batch), batch)

    def samples():
        return model(data[:64]).view(64, 28, 28)

    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        run = loopwright.watch(Path(folder) / "run", optimizer, loss_fn)
        opened, trained = time.perf_counter(), 0
        while trained < seconds:
            before = time.perf_counter()
            optimizer.zero_grad()
            (loss := loss_fn()).backward()
            optimizer.step()
            trained += time.perf_counter() - before
            run.log(loss=loss, samples=samples)
        run.close()
        cost, probes = time.perf_counter() - opened - trained, (run.path / "metrics.jsonl").read_text().count('"probe"')
    print(
        f"watch, {1e3 * trained / run.step:.1f} ms a step: {cost / trained:.1%} (target: under 5%), "
        f"with {probes} probes in {run.step} steps, after {opened - began:.2f} s to open"
    )


def resnet():
    from torchvision.models.resnet import BasicBlock, ResNet

    model, images, labels = ResNet(BasicBlock, [1] * 4, 10), torch.randn(64, 3, 16, 16), torch.randint(10, (64,))
    model.layer4.requires_grad_(False)
    return model, lambda net, batch: cross_entropy(net(images[batch]), labels[batch])


def gpt2(**sizes):
    from transformers import GPT2Config, GPT2LMHeadModel

    model, tokens = GPT2LMHeadModel(GPT2Config(**sizes)), torch.randint(30, (64, 16))
    return model, lambda net, batch: net(tokens[batch], labels=tokens[batch]).loss


def unet():
    from diffusers import UNet2DModel

    blocks = {"down_block_types": ["DownBlock2D", "AttnDownBlock2D"], "up_block_types": ["AttnUpBlock2D", "UpBlock2D"]}
    model = UNet2DModel(8, 1, 1, block_out_channels=(8, 16), layers_per_block=1, norm_num_groups=4, **blocks)
    images = torch.rand(64, 1, 8, 8)

    def loss(net, batch):
        noise = torch.randn(len(batch), 1, 8, 8)
        return mse_loss(net(images[batch] + noise, torch.randint(1000, batch.shape)).sample, noise)

    return model, loss


def lstm():
    model = nn.ModuleList([nn.LSTM(1, 32, 2, batch_first=True), nn.Linear(32, 1), nn.Linear(5, 5)])
    waves = torch.sin(6 * torch.rand(64, 1, 1) + torch.arange(21)[:, None] / 2)
    return model, lambda net, batch: mse_loss(net[1](net[0](waves[batch, :-1])[0]), waves[batch, 1:])


def late_loss(model, loss_fn, make_optimizer, steps=60):
    model, losses = copy.deepcopy(model), []
    optimizer = make_optimizer(model.parameters())
    for _ in range(steps):
        optimizer.zero_grad()
        (loss := loss_fn(model)).backward()
        optimizer.step()
        losses.append(loss.item())
    return sum(losses[-10:]) / 10


def foreign(name, make):
    torch.manual_seed(0)
    model, loss = make()

    def loss_fn(net):
        return loss(net, torch.randint(64, (8,)))

    before = copy.deepcopy(model.state_dict())
    plant = loopwright.probe(lambda: loss_fn(model), model.parameters())
    limit = plant.critical_lr(torch.optim.SGD(model.parameters()))
    is_untouched = all(torch.equal(tensor, before[key]) for key, tensor in model.state_dict().items())
    best = loopwright.tune(lambda: copy.deepcopy(model), loss_fn, steps=60)
    below, above = (late_loss(model, loss_fn, lambda p, k=k: torch.optim.SGD(p, k * limit)) for k in (1 / 3, 3))
    print(
        f"{name}: untouched {is_untouched}; SGD's limit {limit:.3g}. The loss goes from {loss_fn(model).item():.3g} to "
        f"{below:.3g} at a third of that, to {above:.3g} at three times that, and to "
        f"{late_loss(model, loss_fn, best.optimizer):.3g} with {best}"
    )


def peak(job):
    """Prints the process's peak memory. The batch is tiny, which is the worst case for the ratio."""
    import resource

    model, loss = gpt2()

    def loss_fn():
        return loss(model, torch.randint(64, (1,)))

    if job == "probe":
        loopwright.probe(loss_fn, model.parameters())
    else:
        optimizer = getattr(torch.optim, job)(model.parameters())
        for _ in range(2):
            optimizer.zero_grad()
            loss_fn().backward()
            optimizer.step()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20))


def main():
    match sys.argv[1:]:
        case ["peak", job]:
            peak(job)
        case ["memory"]:
            probed = in_a_fresh_process(__file__, "peak", "probe")
            for name in ("AdamW", "SGD"):
                step = in_a_fresh_process(__file__, "peak", name)
                print(f"GPT-2: probe {probed:.2f} GB, {name} step {step:.2f} GB: {probed / step:.2f}× (target: 3)")
        case ["foreign"]:
            foreign("ResNet, partly frozen", resnet)
            foreign(
                "GPT-2", lambda: gpt2(vocab_size=100, bos_token_id=0, eos_token_id=0, n_embd=32, n_layer=2, n_head=2)
            )
            foreign("LSTM, with unused weights", lstm)
            foreign("U-Net", unet) if importlib.util.find_spec("diffusers") else print("U-Net: needs diffusers")
        case _:
            imports()
            for width in (8, 512):
                watching(width)


if __name__ == "__main__":
    main()
