"""Data sets. Nothing here imports torch at load time, so the window can read them too."""
