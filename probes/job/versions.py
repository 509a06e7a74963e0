"""The versions of Python and of modules, as a worker would find them. Both ends of a run use this."""

import json
import shutil
import subprocess
from typing import Mapping, NamedTuple, Sequence

from probes.codec import decode
from probes.text import clip

_MARK = "@versions "
# For any Python, as the one on PATH may be older than the agent's.
_SCRIPT = """
import json, sys
found, errors = {}, {}
for name in sys.argv[2:]:
    try:
        __import__(name)
    except BaseException as error:
        errors[name] = ("%s: %s" % (type(error).__name__, error))[:200]
        continue
    version = getattr(sys.modules[name], "__version__", "")
    if not version:
        try:
            import importlib.metadata
            version = importlib.metadata.version(name)
        except Exception:
            pass
    found[name] = str(version)[:60]
facts = dict(python="%d.%d.%d" % sys.version_info[:3], path=sys.executable, modules=found, errors=errors)
sys.stdout.write("\\n" + sys.argv[1] + json.dumps(facts) + "\\n")
"""


class Versions(NamedTuple):
    python: str = ""  # empty if it did not run
    path: str = ""
    modules: Mapping[str, str] = {}
    errors: Mapping[str, str] = {}  # why a module cannot be imported
    problem: str = ""  # why Python did not run
    timed_out: bool = False


def versions(python: str, modules: Sequence[str], timeout: float) -> Versions:
    path = python or shutil.which("python3") or shutil.which("python")
    if not path:
        return Versions(problem="there is no python3 or python on PATH")
    try:
        done = subprocess.run(  # noqa: UP022 (capture_output came with Python 3.7)
            [path, "-c", _SCRIPT, _MARK, *modules],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return Versions(path=path, problem="the imports did not finish", timed_out=True)
    except OSError as error:
        return Versions(path=path, problem=f"{path}: {error.strerror}")
    _, found, facts = done.stdout.decode("utf-8", "replace").rpartition(_MARK)
    if found:
        return decode(Versions, json.loads(facts.splitlines()[0]))
    # The lines after a fatal error are a dump of Python's configuration.
    lines = done.stderr.decode("utf-8", "replace").strip().splitlines()
    last = next((line for line in lines if line.startswith("Fatal")), "".join(lines[-1:]))
    return Versions(path=path, problem=clip(f"{path} ends with status {done.returncode}: {last}", 300))
