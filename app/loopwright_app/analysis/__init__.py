"""Control plots and the fuzzy editor."""
