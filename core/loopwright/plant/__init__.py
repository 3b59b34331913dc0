"""The real network as a plant: probe, forecast, kick test, tuner and governor."""
