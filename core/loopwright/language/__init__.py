"""Text, its sources of truth, and what is measured on language models.

`network`, `pretrained`, `generation`, `scoring` and `exam` need torch. The window may import the rest.
"""
