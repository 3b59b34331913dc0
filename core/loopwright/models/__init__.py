"""Models. Each has a `block.py`, which the window reads, and a `model.py`, which needs torch."""
