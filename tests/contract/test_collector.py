"""Agents and pilot.json files stay on nodes for months, so old and new must go on talking to each other."""

import contextlib
import http.client
import json
import ssl
import subprocess
import sys

import pytest

from tests.contract.support import NUMBER, RELEASED, REPORT, RUNS, agent, generated, mismatches, printed

TOKEN, CONTROL = "example-token", "example-control"
HELLO = {"time": NUMBER, "source": str, "collector": str}


@contextlib.contextmanager
def serving(folder):
    command = [sys.executable, "-m", "coordinator", "serve", folder, "--timeout", "2m"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            assert str(plan_of(folder)["ports"][0]) in said, said
            yield server
        finally:
            server.terminate()


def plan_of(folder):
    return json.loads((folder / "private/pilot.json").read_text())


def post(folder, route, body=None, key=TOKEN):
    trusted = ssl.create_default_context(cafile=folder / "private/collector.pem")
    trusted.check_hostname = False
    trusted.verify_flags &= ~ssl.VERIFY_X509_STRICT
    link = http.client.HTTPSConnection("127.0.0.1", plan_of(folder)["ports"][0], timeout=60, context=trusted)
    with contextlib.closing(link):
        link.request("POST", f"/v1/{route}", json.dumps(body or {}), {"Authorization": f"Bearer {key}"})
        reply = link.getresponse()
        return reply.status, json.loads(reply.read())


@pytest.mark.parametrize(("agent_is", "run_is"), [("old", "old"), ("new", "old"), ("old", "new")])
def test_a_pilot_reports_to_today_s_serve(coordinator, pyz, tmp_path, agent_is, run_is):
    folder = tmp_path / "run"
    if run_is == "old":
        generated("pilots", folder)
    else:
        assert coordinator("generate", "--pilots", "--address", "127.0.0.1", "--dir", folder).returncode == 0
    program = RELEASED / "agent.pyz" if agent_is == "old" else pyz

    with serving(folder):
        done = agent(program, "check", "--run", folder / "private/pilot.json", "--format", "json")

    (name,) = printed(done, REPORT)["nodes"]
    report = printed(coordinator("report", folder, "--format", "json"), REPORT)
    assert report["nodes"][name]["via"] == ["network"]
    assert {address["outcome"] for address in report["nodes"][name]["addresses"]} == {"ok"}
    assert "probe.failed" not in {finding["code"] for finding in report["findings"]}


def test_every_route_answers_as_it_did(tmp_path, alive):
    folder = generated("slurm", tmp_path / "run")
    job = json.loads((folder / "run.json").read_text())["jobs"][0]["name"]
    result = json.loads((RUNS / "slurm/results.jsonl").read_text().splitlines()[0])["result"]
    result["run"] = plan_of(folder)["run"]
    listener = {"address": "127.0.0.1", "port": int(alive.partition(":")[2])}
    attempt = {"began": NUMBER, "seconds": NUMBER, "reached": str, "error": {""}, "icmp": type(None)}
    exchanges = [
        ("hello", None, TOKEN, HELLO),
        ("echo", {"padding": "abc"}, TOKEN, {"padding": {"abc"}}),
        ("dial-back", listener, TOKEN, {"attempt": attempt}),
        ("meet", {"job": job, "door": None, "site": ""}, TOKEN, {"doors": list, "waited": NUMBER}),
        ("hold", None, TOKEN, HELLO),
        ("results", result, TOKEN, {"stored": {result["id"]}}),
        ("status", None, CONTROL, {"run": {result["run"]}, "results": {1}}),
        ("cancel", None, CONTROL, {"cancelling": {True}}),
    ]

    with serving(folder) as server:
        assert post(folder, "hello", key="another")[0] == 401
        assert post(folder, "cancel")[0] == 403
        assert post(folder, "no-such-route")[0] == 404
        for route, body, key, promised in exchanges:
            status, answer = post(folder, route, body, key)
            assert (status, mismatches(answer, promised)) == (200, []), (route, answer)
        assert server.wait(60) == 0
