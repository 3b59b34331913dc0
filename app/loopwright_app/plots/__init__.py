"""The simulated response, and the curves of real runs."""
