"""Probe, forecast, kick test and tuning."""
