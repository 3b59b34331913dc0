"""Grids of runs, on this machine or a cluster. Only the workers import torch."""
