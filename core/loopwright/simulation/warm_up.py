"""Does ahead of time what a first simulation would wait for."""

import importlib

from loopwright.diagram.blocks.filters import TransferFunction
from loopwright.diagram.compiler import compile_block
from loopwright.optim.blocks.fuzzy_pid import FuzzyPid
from loopwright.simulation.response import run


def load_kernel() -> None:
    run(compile_block(TransferFunction()), 1)


def load_libraries() -> None:
    importlib.import_module("scipy.optimize")
    compile_block(FuzzyPid())
