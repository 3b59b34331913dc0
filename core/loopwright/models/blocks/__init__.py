"""Models of one file each. The window loads them, so they import torch only inside `build`."""
