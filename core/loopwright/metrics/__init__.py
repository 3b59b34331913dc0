"""Hallucination, creativity and the α trade-off."""
