"""Runs the benchmarks:  python -m scripts.bench [NAME[=SIZE]]...

A benchmark is a module of this folder with `measure() -> list[Figure]`; its docstring gives the method.
If `measure` takes a `size`, in nodes, SIZE replaces it: for a trial, as the limits are for the full size.
"""

import inspect
import re
import sys
from importlib import import_module
from pathlib import Path


def main(names: list[str]) -> int:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    known = [path.stem for path in modules if "\ndef measure(" in path.read_text()]
    plain = (name for name in names if not re.search(r"=[1-9]\d*$", name) or not _takes_size(name, known))
    if unknown := set(plain) - set(known):
        print(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(known)}", file=sys.stderr)
        return 2
    missed = 0
    for name in names or known:
        print(name, flush=True)
        module, *size = name.split("=")
        for figure in import_module(f"scripts.bench.{module}").measure(*map(int, size)):
            missed += not figure.holds
            verdict = "holds" if figure.holds else "MISSED"
            print(f"  {verdict:6} {figure.name}: {figure.value:.3g} {figure.unit} (limit {figure.limit:.3g})")
            print(f"         {figure.detail}", flush=True)
    return 1 if missed else 0


def _takes_size(name: str, known: list[str]) -> bool:
    module = name.rpartition("=")[0]
    return (
        module in known
        and "size" in inspect.signature(import_module(f"scripts.bench.{module}").measure).parameters
    )


sys.exit(main(sys.argv[1:]))
