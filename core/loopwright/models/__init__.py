"""Models. A small one is a file in `blocks/`. A large one is a package, whose `block.py` the window can load."""
