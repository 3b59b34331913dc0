"""How the textbook plant is driven."""

from typing import Literal

from loopwright.diagram.parameters import OptionalNumber, Settings, parameter


class SimulationSettings(Settings):
    """The test signal for the textbook plant, which stands in for the model in a simulation."""

    source: Literal["step", "sine", "square", "noise"] = parameter(
        "step", "The reference that the response should follow. The figures always come from a clean step."
    )
    disturbance: float = parameter(
        0.0,
        "The amplitude of the plant's other inputs: noise on the (generator's) error, or CycleGAN's two sines. "
        "Kang et al. use 1.",
        ge=0,
        le=1e6,
        slider=(0, 2),
    )
    seconds: OptionalNumber = parameter(
        None,
        "The time to simulate, at 0.01 s a step. If empty, 60 s, or 30 s for CycleGAN.",
        ge=0.1,
        le=10_000,
        slider=(1, 600),
        log=True,
        unit="s",
        label="Length",
    )
    reference_lr: float = parameter(
        2e-4,
        "The learning rate that acts on the textbook plant as a gain of 1.",
        ge=1e-12,
        slider=(1e-6, 1),
        log=True,
        label="Reference rate",
    )
