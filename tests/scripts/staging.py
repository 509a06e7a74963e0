"""Puts the shipped scripts on a lab's hosts, as their comments tell a user to."""

import re
import shlex
from pathlib import Path

from coordinator.packing import zipapp

SCRIPTS = Path(__file__).parents[2] / "scripts"
FOLDER = "/usr/local/libexec/dialback"
AGENT = f"{FOLDER}/agent.pyz"
WORKER = '#!/bin/sh\necho "$(hostname) $1 $WORKER_LOGGING_ENABLED"\nexit 7\n'
NONE_WORKS = "net.no-working-address"


def edited(script, **settings):
    """A script's text with these lines of its settings changed."""
    text = (SCRIPTS / script).read_text()
    for name, value in settings.items():
        text, found = re.subn(rf"(?m)^{name}=\S*", f"{name}={shlex.quote(value)}", text)
        assert found == 1, f"{script} has no setting {name}"
    return text


def install(host, script, **settings):
    host.write(AGENT, zipapp())
    return host.write(f"{FOLDER}/{Path(script).name}", edited(script, **settings), mode=0o755)


def prepare_home(login):
    login.write("agent.pyz", zipapp())
    login.write("worker", WORKER, mode=0o755)
