"""The panels of language models: text, scores, the frontier and α*."""
