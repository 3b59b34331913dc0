"""A causal language model, trained on likelihood or on J."""
