"""Models from the user's own Python files."""
