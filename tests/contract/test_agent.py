"""The released `probe-agent` and `import dialback`, through the file that `coordinator agent` writes."""

import json
import re
import subprocess
import sys

import pytest

from tests.contract.support import CODES, REPORT, agent, mismatches, printed

QUICK = ("--dial-timeout", "0.2")
NO_ADDRESS = "net.no-working-address"
ATTRIBUTES = {"DialbackHealthy", "DialbackVerdict", "DialbackCodes", "DialbackSummary", "DialbackCheckedAt"}

PILOT = """
import inspect, json, sys
pyz, alive, dead = sys.argv[1:]
sys.path.insert(0, pyz)
import dialback

def refuses(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except ValueError:
        return True

def signature(call):
    return {p.name: [p.kind.name, "required" if p.default is p.empty else p.default]
            for p in inspect.signature(call).parameters.values()}

print(json.dumps({
    "pick": signature(dialback.pick),
    "check": signature(dialback.check),
    "picked": [dialback.pick(given, dial_timeout=0.2) for given in ([dead, alive], "http://" + alive, dead)],
    "report": dialback.check(dead, env=["NOT_SET"], run=None, dial_timeout=0.2),
    "refused": [refuses(dialback.pick, "no port"), refuses(dialback.check, 5)],
}))
"""


def test_pick(pyz, alive, dead):
    works = agent(pyz, "pick", f"{dead},http://{alive}", "--run", "no-such-file", *QUICK)
    fails = agent(pyz, "pick", dead, *QUICK)

    assert (works.returncode, works.stdout) == (0, f"http://{alive}\n")
    assert (fails.returncode, fails.stdout) == (1, "")


def test_exec(pyz, alive, dead):
    options = ("--env", "PATH", "--env", "A=b", "--run", "no-such-file", *QUICK)
    worker = ("sh", "-c", "echo {address} {host} {port} {other}; exit 7")

    done = agent(pyz, "exec", alive, *options, "--", *worker)

    assert (done.returncode, done.stdout) == (7, f"{alive} {alive.replace(':', ' ')} {{other}}\n")
    for status, address, program in (
        (125, dead, "true"),
        (126, alive, "/dev/null"),
        (127, alive, "/no/such"),
    ):
        assert agent(pyz, "exec", address, *QUICK, "--", program).returncode == status


@pytest.mark.parametrize(("status", "words"), [(0, "-h"), (2, ""), (2, "pick"), (2, "exec 127.0.0.1:9")])
def test_usage(pyz, status, words):
    assert agent(pyz, *words.split()).returncode == status


def test_check(pyz, alive, dead):
    works = agent(pyz, "check", alive, "--format", "json", *QUICK)
    fails = agent(pyz, "check", dead, "--env", "NOT_SET", "--env", "PATH=other", "--format", "json", *QUICK)

    (node,) = printed(works, REPORT)["nodes"].values()
    assert (works.returncode, node["addresses"][0]["outcome"]) == (0, "ok")
    report = printed(fails, REPORT)
    assert (fails.returncode, report["verdict"]) == (1, "failed")
    assert {NO_ADDRESS, "env.missing", "env.mangled"} <= {finding["code"] for finding in report["findings"]}


def test_every_finding_code_can_be_named(pyz, dead):
    half = len(CODES) // 2
    words = ("--fail-on", ",".join(CODES[:half]), "--fail-on", " ".join(CODES[half:]))

    done = agent(pyz, "check", dead, *words, "--format", "text", *QUICK)

    assert done.returncode == 1, done.stderr
    assert agent(pyz, "check", dead, "--fail-on", "net.no-such-code").returncode == 2


@pytest.mark.parametrize(
    ("name", "fail_on", "status", "start"),
    [
        ("health", NO_ADDRESS, 1, "ERROR "),
        ("health", "", 0, "WARNING "),
        ("health", "misspelt", 2, "UNKNOWN "),
        ("nagios", NO_ADDRESS, 2, r"DIALBACK CRITICAL - .* \| working=0;;;0;1"),
        ("nagios", "", 1, "DIALBACK WARNING - "),
        ("nagios", "misspelt", 3, "DIALBACK UNKNOWN - "),
    ],
)
def test_one_line_hook_formats(pyz, dead, name, fail_on, status, start):
    done = agent(pyz, "check", dead, "--format", name, "--fail-on", fail_on, *QUICK)

    (line,) = done.stdout.splitlines()
    assert done.returncode == status
    assert re.match(start, line)


@pytest.mark.parametrize(
    ("fail_on", "status", "healthy", "verdict"),
    [(NO_ADDRESS, 0, "false", "failed"), ("", 0, "true", "failed"), ("bad", 2, "undefined", "misconfigured")],
)
def test_the_classad_format(pyz, dead, fail_on, status, healthy, verdict):
    done = agent(pyz, "check", dead, "--format", "classad", "--fail-on", fail_on, *QUICK)

    *lines, last = done.stdout.splitlines()
    ad = dict(line.split(" = ", 1) for line in lines)
    assert set(ad) >= ATTRIBUTES
    assert (done.returncode, ad["DialbackHealthy"], ad["DialbackVerdict"]) == (
        status,
        healthy,
        f'"{verdict}"',
    )
    assert (NO_ADDRESS in ad["DialbackCodes"].strip('"').split(",")) == (verdict == "failed")
    assert last == "- update:true"


def test_the_python_calls(pyz, alive, dead):
    done = subprocess.run([sys.executable, "-ISc", PILOT, pyz, alive, dead], capture_output=True, text=True)

    assert done.stderr == ""
    seen = json.loads(done.stdout)
    shared = {"run": ["KEYWORD_ONLY", None], "dial_timeout": ["KEYWORD_ONLY", 10]}
    signatures = {
        "pick": {"addresses": ["POSITIONAL_OR_KEYWORD", "required"], **shared},
        "check": {"addresses": ["POSITIONAL_OR_KEYWORD", []], "env": ["KEYWORD_ONLY", []], **shared},
    }
    for name, released in signatures.items():
        assert {parameter: seen[name].get(parameter) for parameter in released} == released
        assert next(iter(seen[name])) == "addresses"
    assert seen["picked"] == [alive, f"http://{alive}", None]
    assert mismatches(seen["report"], REPORT) == []
    assert {NO_ADDRESS, "env.missing"} <= {finding["code"] for finding in seen["report"]["findings"]}
    assert seen["refused"] == [True, True]
