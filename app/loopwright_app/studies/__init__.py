"""Studies in the window: the form, the process that runs one, and its results."""
