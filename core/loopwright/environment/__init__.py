"""Which Python does the work, and what can be added to it. Nothing here writes to the installation."""
