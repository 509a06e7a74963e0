import ast
import json
import subprocess
import sys
import zipfile

import pytest

from tests.lab import pythons

PYTHON_PILOT = """
import importlib, json, sys, zipfile
pyz, alive, dead = sys.argv[1:]
sys.path.insert(0, pyz)
sys.modules["agent"] = sys.modules["probes"] = None  # the pilot has its own
import dialback

for name in zipfile.ZipFile(pyz).namelist():
    if name.startswith("dialback/") and "/windows/" not in name:  # those are imported under wine
        importlib.import_module(name[:-3].replace("/__init__", "").replace("/", "."))
report = dialback.check(alive, env=["ABSENT"])
print(json.dumps([dialback.pick([dead, alive]), dialback.pick(dead, dial_timeout=0.2), report]))
"""


@pytest.mark.parametrize("find", [pythons.oldest, pythons.newest])
def test_every_module_imports_and_the_agent_runs(find, pyz, alive, dead):
    def output(*words):
        done = subprocess.run([find(), "-I", "-S", *words], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    picked, none, report = json.loads(output("-W", "error", "-c", PYTHON_PILOT, pyz, alive, dead))

    assert (picked, none) == (alive, None)
    codes = {finding["code"] for finding in report["findings"]}
    assert "env.missing" in codes
    assert "probe.failed" not in codes
    assert output(pyz, "exec", alive, "--", "echo", "{address}") == f"{alive}\n"


def test_it_imports_the_standard_library_alone(pyz):
    imported = set()
    with zipfile.ZipFile(pyz) as archive:
        for name in archive.namelist():
            for node in ast.walk(ast.parse(archive.read(name))):
                if isinstance(node, ast.Import):
                    imported.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"dialback"}


def test_pick_imports_no_diagnosis_and_no_tls(pyz, alive):
    command = [sys.executable, "-I", "-S", "-X", "importtime", pyz, "pick", alive]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "dialback.probes.network.dialer" in imported
    assert imported.isdisjoint({"ssl", "json", "dialback.agent.diagnosis", "dialback.probes.catalog"})
