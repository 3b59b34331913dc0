"""The feature space in which images are compared, learnt from real images without labels."""

import math
from collections.abc import Callable

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from loopwright.metrics.corruptions import CORRUPTIONS, jitter
from loopwright.metrics.fitting import fit_in_one_cycle

CONTENT_DIMENSIONS = 24
RESIDUAL_WEIGHT = 2.0  # against content of total variance 1
FAINT_RESIDUAL = 0.04  # RMS per pixel; smaller residuals cannot be seen, so they all count alike
DEFECT_WEIGHT = 0.25  # log-odds of a corruption, against the same
STEPS = 700
MAX_EPOCHS = 150  # a small data set has no more to teach by then
IMAGES_PER_CORRUPTION = 8
LEARNING_RATE = 4e-3


class Encoder(nn.Module):
    """Maps an image to its content, its residual and its defects.

    The content is the image's principal components. Alone they would pass blur and blends, which lie
    *between* real images. The defects are a small network's evidence for each known corruption: near zero
    for real images, so they leave the real data's geometry alone and push spoilt images out of it. The
    residual is the size of what the components leave out, which catches faults that the network never met.
    """

    mean_image: Tensor
    components: Tensor
    spread: Tensor

    def __init__(self, channels: int, height: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean_image", torch.zeros(channels * height * width))
        self.register_buffer("components", torch.zeros(channels * height * width, CONTENT_DIMENSIONS))
        self.register_buffer("spread", torch.ones(1))
        with torch.random.fork_rng(devices=[]):  # layers draw their first weights from the global stream
            self.critic = nn.Sequential(
                nn.Conv2d(channels, 16, 3, stride=2, padding=1),
                nn.ReLU(inplace=True),
                nn.Conv2d(16, 32, 3, stride=2, padding=1),
                nn.ReLU(inplace=True),
                nn.Conv2d(32, 48, 3, stride=2, padding=1),
                nn.ReLU(inplace=True),
                nn.Flatten(),
                nn.Linear(48 * math.ceil(height / 8) * math.ceil(width / 8), 96),
                nn.ReLU(inplace=True),
                nn.Linear(96, 1 + len(CORRUPTIONS)),  # real, then each corruption
            )
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        centred = images.flatten(1) - self.mean_image
        content = centred @ self.components
        left_out = centred.norm(dim=1, keepdim=True).square() - content.square().sum(dim=1, keepdim=True)
        residual = left_out.clamp(min=centred.shape[1] * FAINT_RESIDUAL**2).sqrt()
        logits = self._logits(images)
        defects = functional.softplus(logits[:, 1:] - logits[:, :1])
        return torch.cat(
            [content / self.spread, RESIDUAL_WEIGHT * residual / self.spread, DEFECT_WEIGHT * defects], dim=1
        )

    def fit(self, images: Tensor, progress: Callable[[float], None]) -> None:
        random = Generator().manual_seed(0)
        self._fit_content(images)
        with torch.enable_grad():
            self._fit_critic(images, random, progress)

    def _logits(self, images: Tensor) -> Tensor:
        logits: Tensor = self.critic(images - self.mean_image.mean())
        return logits

    def _fit_content(self, images: Tensor) -> None:
        self.mean_image = images.flatten(1).mean(dim=0)
        centred = images.flatten(1) - self.mean_image
        with torch.random.fork_rng(devices=[]):  # the randomised SVD takes no generator
            torch.default_generator.manual_seed(0)
            axes = torch.svd_lowrank(centred, q=2 * CONTENT_DIMENSIONS)[2][:, :CONTENT_DIMENSIONS]
        self.spread[0] = (centred @ axes).var(dim=0).sum().sqrt().clamp(min=1e-3)
        self.components[:, : axes.shape[1]] = axes

    def _fit_critic(self, images: Tensor, random: Generator, progress: Callable[[float], None]) -> None:
        for name, parameter in self.critic.named_parameters():
            if name.endswith("weight"):
                parameter.data.copy_(nn.init.kaiming_uniform_(torch.empty(parameter.shape), generator=random))
            else:
                nn.init.zeros_(parameter)

        half = IMAGES_PER_CORRUPTION * len(CORRUPTIONS)
        kinds = torch.arange(1, 1 + len(CORRUPTIONS)).repeat_interleave(IMAGES_PER_CORRUPTION)
        labels = torch.cat([torch.zeros_like(kinds), kinds])
        steps = min(STEPS, max(STEPS // 4, MAX_EPOCHS * len(images) // half))

        def draw_loss() -> Tensor:
            real = images[torch.randint(len(images), (half,), generator=random)]
            groups = zip(CORRUPTIONS, real.split(IMAGES_PER_CORRUPTION), strict=True)
            batch = torch.cat([real, *(corrupt(group, random) for corrupt, group in groups)])
            return functional.cross_entropy(self._logits(jitter(batch, random)), labels)

        fit_in_one_cycle(self.critic, draw_loss, steps, LEARNING_RATE, 0.1, progress)
        progress(1.0)
