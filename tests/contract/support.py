"""The released files, and the JSON that was promised. Add to these; never edit or remove what is there."""

import hashlib
import json
import shutil
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

from coordinator.runs.keys import new_certificate
from tests.contract.rewriting import rewrite

RELEASED = Path(__file__).with_name("released")
RUNS = RELEASED / "runs"
CODES = (RELEASED / "codes.txt").read_text().split()

# A dict names keys that must be there, {str: X} is any keys, [X] is a list, and a set lists allowed values.
NUMBER = int | float
VERDICT = {"ok", "warning", "failed", "incomplete"}
FINDING = {
    "id": str,
    "parent": str | None,
    "code": str,
    "severity": {"error", "warning", "info"},
    "certainty": {"confirmed", "likely", "possible"},
    "nodes": [str],
    "subject": str,
    "summary": str,
    "fix": str,
    "evidence": [{"text": str, "file": str | None, "line": int | None}],
}
EXPLANATION = {
    "format": {1},
    "verdict": VERDICT,
    "findings": [FINDING],
    "notes": [str],
    "tables": [{"title": str, "headings": [str], "rows": [[str]]}],
}
NODE = {
    "state": {"ok", "warning", "failed", "untested"},
    "via": [str],
    "addresses": [{"host": str, "port": int, "seconds": NUMBER | None, "outcome": str}],
}
RECOMMENDATION = {
    "nodes": [str],
    "address": str,
    "login_interface": str,
    "node_interface": str,
    "ports_tested": [int],
}
REPORT = {**EXPLANATION, "nodes": {str: NODE}, "recommended": [RECOMMENDATION]}
CHANGE = {
    "kind": {"broke", "healed", "changed", "untested"},
    "nodes": [str],
    "summary": str,
    "what": {"finding", "address", "state"},
    "before": str,
    "after": str,
    "code": str | None,
    "subject": str,
    "port": int | None,
}
DIFF = {
    "format": {1},
    "regression": bool,
    "before": {"verdict": VERDICT},
    "after": {"verdict": VERDICT},
    "notes": [str],
    "changes": [CHANGE],
}


def mismatches(value, promised, where="$"):
    if isinstance(promised, set):
        return [] if value in promised else [f"{where} is {value!r}"]
    if not isinstance(value, type(promised) if isinstance(promised, dict | list) else promised):
        return [f"{where} is {value!r}"]
    if isinstance(promised, list):
        return [each for item in value for each in mismatches(item, promised[0], f"{where}[]")]
    if not isinstance(promised, dict):
        return []
    keys = dict.fromkeys(value, promised[str]) if str in promised else promised
    found = [f"{where}.{key} is missing" for key in keys if key not in value]
    return found + [m for k in keys if k in value for m in mismatches(value[k], keys[k], f"{where}.{k}")]


def printed(done, promised):
    """The JSON that a command printed, once it is seen to keep the promise."""
    assert done.stdout, done.stderr
    value = json.loads(done.stdout)
    assert mismatches(value, promised) == []
    return value


def agent(pyz, *words):
    return subprocess.run([sys.executable, "-IS", pyz, *map(str, words)], capture_output=True, text=True)


def generated(name, folder, *, in_lab=False):
    """Copies a folder that the release generated, as if it had been made just now, with a new certificate.

    Outside a lab it is also moved to this folder, this host and a free port on loopback.
    """
    shutil.copytree(RELEASED / "generated" / name, folder)
    for empty in ("output", "owners"):  # git keeps no empty folder
        (folder / empty).mkdir(exist_ok=True)
    run = json.loads((folder / "run.json").read_text())
    pem = new_certificate().pem
    certificate = ssl.PEM_cert_to_DER_cert(pem[: pem.index("-----BEGIN", 1)])
    replacements = {
        run["plan"]["certificate"]: hashlib.sha256(certificate).hexdigest(),
        str(run["created"]): str(time.time()),
        str(run["expires"]): str(time.time() + 3600),
    }
    if not in_lab:
        with socket.create_server(("127.0.0.1", 0)) as free:
            replacements["23456"] = str(free.getsockname()[1])
        replacements["/home/alice/run"] = str(folder)
        replacements['"hostname": "login"'] = f'"hostname": "{socket.gethostname()}"'
        loopback = [{"host": "127.0.0.1", "interface": "lo", "named": True}]
        replacements[json.dumps(run["plan"]["addresses"])] = json.dumps(loopback)
    rewrite(folder, replacements)
    (folder / "private/collector.pem").write_text(pem)
    return folder
