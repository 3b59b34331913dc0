"""Blocks, ports and wires, and their compilation to a flat program."""
