"""The named optimizers, each a small diagram of ordinary blocks."""
