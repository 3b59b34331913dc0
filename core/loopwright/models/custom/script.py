"""Runs a user's file. This is the one place that does, and it checks for consent."""

import contextlib
import inspect
import linecache
import sys
import traceback
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.models.custom.source import Source


class Script:
    def __init__(self, source: Source) -> None:
        source.check_trusted()
        source.trust()  # a bundled file gets its copy too, so that its runs outlast an update
        self._source, self._file = source, str(source.path)
        self._module = ModuleType(f"loopwright_model_{source.digest[:16]}")
        self._module.__file__ = self._file
        sys.modules[self._module.__name__] = self._module  # dataclasses look their module up
        linecache.cache[self._file] = len(source.text), None, source.text.splitlines(keepends=True), self._file
        with self._reporting():
            exec(compile(source.text, self._file, "exec", dont_inherit=True), vars(self._module))

    def has(self, function: str) -> bool:
        return callable(getattr(self._module, function, None))

    def takes(self, function: str, argument: str) -> bool:
        return argument in inspect.signature(getattr(self._module, function)).parameters

    def call(self, function: str, /, *arguments: Any, **keywords: Any) -> Any:
        with self._reporting(function):
            return getattr(self._module, function)(*arguments, **keywords)

    def fault(self, problem: str, function: str = "") -> LoopwrightError:
        """At the line that defines the function, if the file has it."""
        code = getattr(getattr(self._module, function, None), "__code__", None)
        return self._at(code.co_firstlineno if code and code.co_filename == self._file else None, problem)

    def _at(self, line: int | None, problem: str) -> LoopwrightError:
        return LoopwrightError(f"{self._source.path.name}{f', line {line}' if line else ''}: {problem}")

    @contextlib.contextmanager
    def _reporting(self, function: str = "") -> Iterator[None]:
        try:
            with contextlib.redirect_stdout(sys.stderr):  # standard output may be one JSON object
                yield
        except (Exception, SystemExit) as error:  # argparse, in a script that became a model file, exits
            if isinstance(error, SyntaxError) and error.filename == self._file:
                raise self._at(error.lineno, f"{type(error).__name__}: {error.msg}") from error
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_filename == self._file]
            problem = " ".join(describe_failure(error).removesuffix(": ").split())
            raise (self._at(lines[-1], problem) if lines else self.fault(problem, function)) from error
