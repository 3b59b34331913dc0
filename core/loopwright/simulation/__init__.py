"""Responses, poles and margins of a diagram closed around a textbook plant."""
