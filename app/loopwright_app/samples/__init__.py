"""Samples, and the α slider that chooses among them."""
