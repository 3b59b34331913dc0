"""Fuzzy rule bases and their control surfaces."""
