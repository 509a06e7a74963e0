"""A scheduler is one folder and one line: no other code may know its name."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from coordinator import schedulers
from coordinator.schedulers import ADAPTERS, adapter

ROOT = Path(schedulers.__file__).parents[2]
CONSTANTS = {name: getattr(schedulers, name) for name in ("LAUNCHER", "LOCAL", "ALLOCATION")}
LOOKUPS = {"adapter", "adapter_or_plain", "codes_of", "part", "startswith", "endswith"}


def name_tests(source, own_folder=""):
    """The lines that compare with, list, look up or import a scheduler of another folder."""
    foreign = {name for name, (folder, _) in ADAPTERS.items() if folder != own_folder}
    packages = [f"coordinator.schedulers.{ADAPTERS[name][0]}." for name in foreign]
    tree = ast.parse(source)
    imported = {
        alias.asname or alias.name: CONSTANTS.get(alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module == "coordinator.schedulers"
        for alias in node.names
    }
    aliases = {
        target.id: node.value.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def name_of(node):
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return imported.get(name) or aliases.get(name)
            case ast.Attribute(ast.Name("schedulers"), name):
                return CONSTANTS.get(name)
        return None

    def is_test(node):
        match node:
            case ast.Compare(left, _, others):
                sides = [left, *others]
                listed = [item for side in sides for item in getattr(side, "elts", [side])]
                return any(name_of(item) in foreign for item in listed)
            case ast.MatchValue(value):
                return name_of(value) in foreign
            case ast.Tuple(items) | ast.List(items) | ast.Set(items) | ast.Dict(items):
                return (
                    len({name_of(item) for item in items} & foreign) > 1
                )  # one alone may be an ordinary word
            case ast.Call(ast.Name(function) | ast.Attribute(_, function), [first, *_]):
                return function in LOOKUPS and isinstance(first, ast.Constant) and first.value in foreign
            case ast.ImportFrom(module, names):
                return any(f"{module}.{alias.name}.".startswith(tuple(packages)) for alias in names)
            case ast.Import(names):
                return any(f"{alias.name}.".startswith(tuple(packages)) for alias in names)
        return False

    return sorted({node.lineno for node in ast.walk(tree) if is_test(node)})


def test_no_code_outside_a_schedulers_folder_tests_its_name():
    registry = Path(schedulers.__file__)
    paths = [
        path for package in ("agent", "coordinator", "probes") for path in (ROOT / package).rglob("*.py")
    ]
    found = []
    for path in (path for path in paths if path != registry):
        own = path.relative_to(registry.parent).parts[0] if path.is_relative_to(registry.parent) else ""
        found += [f"{path.relative_to(ROOT)}:{line}" for line in name_tests(path.read_text(), own)]

    assert len(paths) > 100
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "run.scheduler == 'slurm'",
        "name not in ('pbs',)",
        "SHARING = ('pbs', 'slurm')",
        "RULES = {'condor': 1, 'torque': 2}",
        "match name:\n case 'condor': pass",
        "name.startswith('pbs')",
        "adapter('condor').services()",
        "WANTED = 'slurm'\nname == WANTED",
        "from coordinator.schedulers import LOCAL\nname != LOCAL",
        "from coordinator.schedulers import slurm",
        "from coordinator.schedulers.pbs.adapter import Torque",
    ],
)
def test_the_check_sees_each_way_to_test_a_name(source):
    assert name_tests(source)


def test_a_folder_may_know_its_own_names_only():
    assert (name_tests("name == 'torque'", "pbs"), name_tests("name == 'slurm'", "pbs")) == ([], [1])


@pytest.mark.parametrize("name", ADAPTERS)
def test_a_line_of_the_registry_leads_to_an_adapter_and_its_rules(name):
    rules = schedulers.part(ADAPTERS[name][0], "no_result")

    assert adapter(name).name == name
    assert {"explain", "aftermath", "was_removed"} <= vars(rules).keys()


def test_asking_about_a_scheduler_loads_nothing_slow():
    code = (
        "import sys, coordinator.cli; from coordinator.schedulers import ADAPTERS, adapter, part\n"
        "assert 'coordinator.schedulers.base' not in sys.modules\n"
        "[(adapter(name), part(folder, 'no_result')) for name, (folder, _) in ADAPTERS.items()]\n"
        "print(*{'trio', 'jinja2', 'coordinator.explain'} & sys.modules.keys())"
    )

    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == ""
