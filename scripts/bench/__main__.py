"""Runs the benchmarks:  python -m scripts.bench [NAME]...

A benchmark is a module of this folder with `measure() -> list[Figure]`; its docstring gives the method.
"""

import sys
from importlib import import_module
from pathlib import Path


def main(names: list[str]) -> int:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    known = [path.stem for path in modules if "\ndef measure(" in path.read_text()]
    if unknown := set(names) - set(known):
        print(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(known)}", file=sys.stderr)
        return 2
    missed = 0
    for name in names or known:
        print(name, flush=True)
        for figure in import_module(f"scripts.bench.{name}").measure():
            missed += not figure.holds
            verdict = "holds" if figure.holds else "MISSED"
            print(f"  {verdict:6} {figure.name}: {figure.value:.3g} {figure.unit} (limit {figure.limit:.3g})")
            print(f"         {figure.detail}", flush=True)
    return 1 if missed else 0


sys.exit(main(sys.argv[1:]))
