"""The blocks from which controllers and plants are built."""
