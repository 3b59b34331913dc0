"""Custom models in the window. It shows their files, and never runs one."""
