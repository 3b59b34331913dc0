"""The library in a user's own training script: wired optimizers, and runs that the window can follow."""
