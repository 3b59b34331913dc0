"""A slider and a field for each parameter."""
