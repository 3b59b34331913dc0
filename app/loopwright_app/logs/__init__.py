"""Logs from other programs in the window."""
