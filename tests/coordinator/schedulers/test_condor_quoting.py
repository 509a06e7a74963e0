"""Awkward text through the real condor_submit."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lab import Condor

AWKWARD = ["'", '"', "\\", "$", "$(HOME)", "$ENV(HOME)", "$$(Name)", "#", ";", ",", " ", "=", ")", "é", "a"]
TEXT = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=6).map("".join)

# Submits as the adapter does, to a file rather than to the queue, and shows what the job ad then means.
DRY_RUN = """
import json, pathlib, shutil, sys, trio, classad2
from coordinator.runs.folder import RunFolder
from coordinator.runs.records import Job
from coordinator.schedulers.condor.adapter import Condor
from coordinator.schedulers.script import Payload
from coordinator.schedulers.job_spec import JobSpec

class Dry(Condor):
    async def _offer(self, words, env, stdin, cwd):
        await super()._offer(["condor_submit", "-dry-run", "ad", "-"], env, stdin)
        return "1.0 - 1.0"

for line in sys.stdin:
    value, group = json.loads(line)
    spec = JobSpec(group_by="Site", carried={"environment": {"X": value}})
    condor, jobs = Dry(spec, RunFolder(pathlib.Path()), "run"), [Job("job-1", group=group)]
    for name, text in condor.files(Payload("run", "", spec), jobs, {}).items():
        pathlib.Path("private", name).write_text(text)
    trio.run(condor.submit, jobs, {})
    ad = classad2.parseOne(pathlib.Path("ad").read_text().replace("\\n\\n", "\\n"), classad2.ParserType.Old)
    clause = str(ad.lookup("Requirements")).partition(" && ")[0]
    place = classad2.ExprTree(clause.lstrip("(").replace("TARGET.", ""))
    matches = [place.eval(classad2.ClassAd({"Site": site})) is True for site in (group, group + "x")]
    print(json.dumps([ad["Environment"], matches]), flush=True)
"""


@pytest.fixture(scope="module")
def dry_run(open_lab):
    with open_lab(Condor, nodes=0) as condor:
        condor.login.run("mkdir", "private", "output")
        pipes = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": None,
            "text": True,
            "bufsize": 1,
        }
        submitter = condor.login.start(sys.executable, "-c", DRY_RUN, **pipes)

        def submitted(value, group):
            print(json.dumps([value, group]), file=submitter.stdin)
            return json.loads(submitter.stdout.readline())

        yield submitted


def from_environment_attribute(text):
    """HTCondor's own quoting: single quotes group, and two of them inside stand for one."""
    text = text.replace("$$(DOLLARDOLLAR)", "$$")  # filled in when the job is matched
    return re.sub(r"'((?:[^']|'')*)'", lambda quoted: quoted[1].replace("''", "'"), text)


@settings(max_examples=60)
@given(TEXT, TEXT)
def test_values_and_group_names_stay_text(dry_run, value, group):
    environment, matches = dry_run(value, group)

    assert from_environment_attribute(environment) == f"X={value}"
    assert matches == [True, False]
