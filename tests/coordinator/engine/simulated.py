"""The commands of each scheduler, answered in this process from one small queue.

n1 is healthy, and its job prints what a real one printed. n2 is healthy and busy, so its job never starts.
"""

import json
import re
import time
from dataclasses import dataclass

from coordinator.schedulers.commands import Reply

RUN_TIME = 2.0
STRANGERS_JOB = "thesis"


@dataclass
class Queued:
    name: str
    since: float
    state: str = "queued"  # or "completed", or "removed"


class Simulated:
    def __init__(self, folder, outputs):
        self.folder, self.outputs = folder, outputs
        self.jobs = {1: Queued(STRANGERS_JOB, time.time())}
        self.has_room = lambda: True

    def queued(self):
        return [job.name for job in self.jobs.values() if job.state == "queued"]

    def answer(self, words, stdin):
        for number, job in self.jobs.items():
            if job.state == "queued" and job.name.endswith("-1") and time.time() > job.since + RUN_TIME:
                for name, text in self.outputs.items() if self.has_room() else ():
                    (self.folder.output / name).write_text(text)
                self.end(number, "completed")
        reply = getattr(self, words[0])(list(words[1:]), stdin)
        return reply if isinstance(reply, Reply) else Reply(0, reply or "", "")

    def add(self, name):
        self.jobs[len(self.jobs) + 1] = Queued(name, time.time())
        return len(self.jobs)

    def end(self, number, state):
        if self.jobs[number].state == "queued":
            self.jobs[number].state = state


class Slurm(Simulated):
    def sbatch(self, words, _):
        return f"{self.add(words[1].removeprefix('--job-name='))}\n"

    def squeue(self, words, _):
        states = {
            "queued": "PENDING||Resources",
            "completed": "COMPLETED|n1|None",
            "removed": "CANCELLED||None",
        }
        rows = [f"{number}|{states[job.state]}|{job.name}\n" for number, job in self.jobs.items()]
        return "".join(rows if "-h" in words else ["JOBID|STATE|NODELIST|REASON|NAME\n", *rows])

    def sinfo(self, *_):
        return "".join(f"{node}|short*|mixed|1/1/0/2|2|(null)|(null)|none\n" for node in ("n1", "n2"))

    def scontrol(self, *_):
        return "JobState=COMPLETED ExitCode=0:0\n"

    def scancel(self, words, _):
        for word in words:
            self.end(int(word), "removed")


class Pbs(Simulated):
    """With no job history."""

    def qsub(self, words, _):
        return f"{self.add(words[words.index('-N') + 1])}.login\n"

    def qselect(self, *_):
        return "".join(f"{number}.login\n" for number, job in self.jobs.items() if job.state == "queued")

    def qstat(self, words, _):
        if words[0] == "-u":
            return self.qselect().replace("\n", " alice workq\n")
        if words[0] in ("-Bf", "-Qf"):
            return "Server: login\n    server_state = Active\n"
        if "-x" in words:
            return Reply(1, "", "qstat: PBS is not configured to maintain job history\n")
        asked = {word: self.jobs[int(word.partition(".")[0])] for word in words[1:]}
        known = {word: job for word, job in asked.items() if job.state == "queued"}
        out = "".join(
            f"Job Id: {w}\n    Job_Name = {job.name}\n    job_state = Q\n\n" for w, job in known.items()
        )
        err = "".join(f"qstat: Unknown Job Id {word}\n" for word in asked if word not in known)
        return Reply(153 if err else 0, out, err)

    def pbsnodes(self, *_):
        return "".join(f"{node}\n     state = free\n     np = 2\n\n" for node in ("n1", "n2"))

    def qdel(self, words, _):
        for word in words:
            self.end(int(word.partition(".")[0]), "removed")


class Condor(Simulated):
    def condor_submit(self, _, description):
        (name,) = re.findall(r"(?m)^  (db\S+) ", description)
        number = self.add(name)
        self._log(0, number, name)
        return f"{number}.0 - {number}.0\n"

    def condor_q(self, words, _):
        ads = [
            {"ClusterId": number, "ProcId": 0, "DialbackJob": job.name, "JobStatus": 1}
            for number, job in self.jobs.items()
            if job.state == "queued" and job.name != STRANGERS_JOB
        ]
        if "-totals" in words:
            return (
                f"Total for query: {len(ads)} jobs; 0 completed\nTotal for all users: 9 jobs; 0 completed\n"
            )
        return json.dumps(ads) if ads and "-json" in words else ""

    def condor_status(self, *_):
        slot = {"State": "Claimed", "Activity": "Busy", "Start": True}
        return json.dumps([{"Machine": node, **slot} for node in ("n1", "n2")])

    def condor_config_val(self, *_):
        return "/nonexistent/SchedLog\n"

    def condor_rm(self, words, _):
        for number, job in self.jobs.items():
            if job.name in words[-1]:
                self.end(number, "removed")

    def end(self, number, state):
        if self.jobs[number].state == "queued":
            completed = state == "completed"
            self._log(5 if completed else 9, number, "Normal termination (return value 0)" * completed)
        super().end(number, state)

    def _log(self, kind, number, detail):
        if self.has_room():
            with (self.folder.output / "condor.log").open("a") as log:
                log.write(f"{kind:03} ({number:03}.000.000) event\n    {detail}\n...\n")
