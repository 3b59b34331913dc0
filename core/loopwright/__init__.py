"""Optimizers as controllers, and generative models as their plants."""
