"""One trial: a seed's site, its real workload, dialback's word on it, and the judge's on that."""

import functools
import importlib
import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from ClusterShell.NodeSet import NodeSet

from tests.lab import Lab
from tests.trials import ground_truth, workloads
from tests.trials.faults import stage_faults
from tests.trials.job import CONNECT_TIMEOUT, Attempt, Remedy, attempt
from tests.trials.judge import Facts, judge
from tests.trials.oddities import stage_oddities
from tests.trials.site import ASKED_PORTS, Site, dice

WORKLOADS = {name: importlib.import_module(f"{workloads.__name__}.{name}") for name in workloads.NAMES}
SECOND_TRY_SLACK = 3
LOG_LINES = 12


class Trial(NamedTuple):
    seed: int
    workload: str
    facts: Facts
    broken: dict[str, str]  # by requirement, how
    attempts: dict[str, Attempt]
    account: str


def workload_of(seed):
    return dice(seed, "workload").choices(list(WORKLOADS), [each.SHARE for each in WORKLOADS.values()])[0]


def run_trial(seed, *, keep=None, checkout=None):
    """`checkout` is another copy of dialback, with its own .venv, to try in place of this one."""
    with Lab() as lab:
        site = Site(lab, seed, workload_of(seed))
        oddities, faults = stage_oddities(site, seed), stage_faults(site, seed)
        options = dialback_options(site)
        if checkout:
            site.login.expose(checkout)
            site.login.root("ln", "-sf", checkout / ".venv/bin/coordinator", "/opt/lab/bin/coordinator")
            if "--workload" not in site.login.coordinator("run", "--help").stdout:  # the first release
                options = [option for option in options if not option.startswith("--workload")]
        return try_site(site, seed, oddities, faults, options, keep)


def dialback_options(site):
    options = [f"--dial-timeout={CONNECT_TIMEOUT + site.connect_seconds}"]
    options.append(f"--port={workloads.PORT}" if site.workload == "plain" else f"--workload={site.workload}")
    options += ["--probes=default,tunnel"] * bool(site.ssh)
    return options + [f"--port-range={ASKED_PORTS[0]}-{ASKED_PORTS[-1]}"] * site.asks_port_range


def try_site(site, seed, oddities, faults, options, keep=None):
    report, second_report = (site.lab.probe(site.login, site.nodes, *options) for _ in range(2))
    remedy = _remedy(site, report)
    facts, attempts = _find_out(site, faults, report.json, second_report.json, remedy)
    broken = judge(facts)
    sections = {
        f"seed {seed}: {site.workload}": "\n".join([str(site), *oddities]),
        "faults": "\n".join(f"{f.name} on {','.join(f.nodes)}: {' or '.join(f.codes)}" for f in faults),
        f"coordinator run {' '.join(options)}": report.text(),
        "remedy": f"{remedy.text}prelude: {remedy.prelude!r}\nleft out: {','.join(remedy.exclude)}",
        **({"job script": remedy.job_script} if remedy.job_script else {}),
        **{f"with the {name}, {each.ending}": _log_ends(each) for name, each in attempts.items()},
        "nodes on which some setting could work": str(facts.nodes_possible),
        "judgement": "\n".join(f"{name}: {how}" for name, how in broken.items()) or "all is well",
    }
    account = "\n".join(f"== {title}\n{text}\n" for title, text in sections.items())
    trial = Trial(seed, site.workload, facts, broken, attempts, account)
    if keep:
        _keep(trial, site.login.path(report.dir), Path(keep, str(seed)))
    return trial


def _find_out(site, faults, report, second_report, remedy):
    """Runs the workload as often as the judge needs."""
    workload = WORKLOADS[site.workload]
    settings = {"defaults": Remedy(), "remedy": remedy}
    with_remedy = "defaults" if remedy.changes_nothing else "remedy"
    kept = sum(node.name not in set(remedy.exclude) - site.dispensable for node in site.nodes)
    by_dials = functools.cache(lambda: ground_truth.most_nodes(site, workload.NEEDS))
    attempts = {}

    def ran(name):
        if name not in attempts:
            attempts[name] = attempt(site, workload, settings[name])
        return attempts[name].ran

    def facts(ran):
        possible = len(site.nodes) if ran("defaults") else by_dials() or kept * bool(remedy.way)
        mended = bool(possible or report["verdict"] == "warning") and ran(with_remedy)
        return Facts(faults, report, second_report, ran("defaults"), mended, kept, possible)

    # A failure counts against dialback only if it happens again, with time to spare.
    for name in settings:
        broken = judge(facts(ran)).keys()
        failed = name in attempts and not ran(name)
        if failed and broken - judge(facts(lambda each, name=name: each == name or ran(each))).keys():
            attempts[name] = attempt(site, workload, settings[name], slack=SECOND_TRY_SLACK)
    return facts(ran), attempts


def _remedy(site, report):
    tool = "env" if site.workload == "plain" else site.workload
    text = site.login.coordinator("report", report.dir, "--for", tool).stdout
    if remedy := report.json.get("remedy"):
        way, script = remedy.get("way") or "", ""
        if remedy.get("job_script"):
            script = site.login.coordinator("report", report.dir, "--for", tool, "--job-script").stdout
        return Remedy(text, remedy["prelude"] or "", tuple(remedy["exclude"] or ()), way, script)
    # The first release has it only in words.
    listed = re.search(r"Leave these out of your list of hosts:\n# +(\S+)", text)
    return Remedy(text, "", tuple(NodeSet(listed[1])) if listed else ())


def _log_ends(attempt):
    logs = {name: text for name, text in attempt.logs.items() if not attempt.ran and "/" not in name}
    return "\n".join(f"{name}: {line}" for name in logs for line in logs[name].splitlines()[-LOG_LINES:])


def _keep(trial, run_folder, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(run_folder, folder / "run")
    summary = {
        "workload": trial.workload,
        "faults": [fault._asdict() for fault in trial.facts.faults],
        "ran": {name: each.ran for name, each in trial.attempts.items()},
        "broken": trial.broken,
    }
    files = {"trial.json": json.dumps(summary, indent=1), "account.txt": trial.account}
    files["report.json"] = json.dumps(trial.facts.report, indent=1)
    files["second-report.json"] = json.dumps(trial.facts.second_report, indent=1)
    for name, each in trial.attempts.items():
        files |= {} if each.ran else {f"{name}/{path}": text for path, text in each.logs.items()}
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
