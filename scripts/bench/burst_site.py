"""A lab in which a few hosts stand for thousands of nodes, and a login node that collects from them."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from agent.framing import unframe
from coordinator.runs.keys import Keys
from probes.codec import decode, encode
from probes.context import Endpoint
from probes.plan import Plan
from scripts.bench.figures import Usage
from scripts.bench.many_agents import Task
from tests.coordinator.collector.serving import peak_megabytes
from tests.lab import Lab, Report, wait_until
from tests.lab.host import Host

ETH, IB = "10.1.0.1", "10.2.0.1"
MOST_FILES = 1024
PROJECT = Path(__file__).parents[2]


class Site:
    def __init__(self, lab: Lab, sizes: Sequence[int]) -> None:
        """Each size is a host, which stands for that many nodes."""
        self.login = lab.host("login", eth0=f"{ETH}/24", ib0=f"{IB}/24")
        names = (f"n{number}" for number in range(1, sum(sizes) + 1))
        self.agents_cpu = 0.0  # in the last burst
        self.nodes: dict[Host, list[str]] = {}
        for number, size in enumerate(sizes, 11):
            host = lab.host(f"host{number}", eth0=f"10.1.0.{number}/24", ib0=f"10.2.0.{number}/24")
            self.nodes[host] = [next(names) for _ in range(size)]
        options = ("--launcher", lab.launcher, "--nodes", f"n[1-{sum(sizes)}]", "--yes", "--dir", "run")
        # No names: in a host with thousands of threads, every look-up would rightly be reported as slow.
        self.login.coordinator("generate", "--address", ETH, "--address", IB, *options, check=True)
        keys = Keys(**json.loads(self.login.read("run/private/keys.json")))
        run = json.loads(self.login.read("run/run.json"))
        self.plan = decode(Plan, run["plan"])._replace(token=keys.token, job_key=keys.job)
        self._jobs = {job["nodes"][0]: job["name"] for job in run["jobs"]}
        self.collector = self.login.start("prlimit", f"--nofile={MOST_FILES}", "coordinator", "serve", "run")
        wait_until(lambda: "listening" in self.login.coordinator("status", "run").stdout, "the collector")
        script = self.login.read("run/private/job.sh")
        printed = next(iter(self.nodes)).run("sh", "-s", self._jobs["n1"], "n1", input=script, check=True)
        (self.sample,) = unframe(printed.stdout).results

    def start(self, host: Host, module: str, *arguments: object) -> subprocess.Popen[str]:
        command = (sys.executable, "-m", f"scripts.bench.{module}", *arguments)
        return host.start(*command, env={"PYTHONPATH": PROJECT}, stdin=subprocess.PIPE, stderr=None)

    def burst(self, server: int, port: int, probes: Sequence[str] = ()) -> tuple[Usage, Counter[str]]:
        """Start every agent at once. What that cost the process `server`, and how the deliveries ended."""
        processes = {host: self.start(host, "many_agents") for host in self.nodes}
        for number, (host, process) in enumerate(processes.items()):
            jobs = {node: self._jobs[node] for node in self.nodes[host]}
            task = Task(number, self.plan, self.sample, jobs, list(probes), Endpoint(ETH, port))
            print(json.dumps(encode(task)), file=process.stdin, flush=True)
        for process in processes.values():
            process.stdout.readline()
        began, cpu = time.monotonic(), _cpu(server)
        for process in processes.values():
            print(file=process.stdin, flush=True)
        endings = [json.loads(each.communicate()[0]) for each in processes.values()]
        self.agents_cpu = sum(each["cpu"] for each in endings)
        outcomes = sum((Counter(each["outcomes"]) for each in endings), Counter[str]())
        return Usage(time.monotonic() - began, _cpu(server) - cpu, peak_megabytes(server)), outcomes

    def report(self) -> Report:
        self.collector.terminate()
        self.collector.wait()
        return self.login.report("report", "run")


def _cpu(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
