"""Hallucination, creativity and the α trade-off."""

# The window imports this package. These take tensors without importing torch.
from loopwright.metrics.distributions import creativity, hallucination
from loopwright.metrics.tilting import TiltLogitsProcessor, tilt

__all__ = ["TiltLogitsProcessor", "creativity", "hallucination", "tilt"]
