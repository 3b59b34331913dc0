"""Run as a script by any Python: lends it this copy of Loopwright, and nothing else of ours, then runs a module."""

import json
import runpy
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder


class Lender:
    def __init__(self, packages: dict[str, str], records: str, extras: str) -> None:
        self._packages, self._records, self.extras = packages, records, extras

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._packages[name]]) if name in self._packages else None

    def find_distributions(self, context: metadata.DistributionFinder.Context) -> Iterator[metadata.Distribution]:
        if context.name == "loopwright":
            yield from metadata.MetadataPathFinder.find_distributions(
                type(context)(name="loopwright", path=[self._records])
            )


def main() -> None:
    loan = json.loads(sys.argv.pop(1))
    sys.meta_path.insert(0, Lender(loan["packages"], loan["records"], loan["extras"]))
    if loan["extras"]:
        sys.path.insert(0, loan["extras"])
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
