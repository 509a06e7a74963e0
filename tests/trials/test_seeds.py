"""A few fixed seeds, and a real site on which a dialback that lies is caught."""

import importlib.util
import json
from pathlib import Path

import pytest

from tests.lab import machine
from tests.trials.faults import Staged, first_packets_are_lost
from tests.trials.job import Remedy, attempt
from tests.trials.site import Site, address, dice
from tests.trials.trial import WORKLOADS, dialback_options, run_trial, try_site

# A new fault may take a seed's place. If so, choose another seed that has what this one had.
SEEDS = [
    (277, "plain", ["login_name_is_stale"], False),
    (232, "parsl", ["login_opens_some_ports"], False),
    (673, "dask", ["login_blocks_high_ports"], False),
    (328, "parsl", ["only_ssh_is_open"], False),
    (89, "dask", ["only_ssh_is_open"], False),
    (305, "openmpi", ["nodes_block_login"], True),
    (138, "torch", [], True),
    (220, "ray", [], True),
]
PACKAGES = {"parsl": "parsl", "dask": "dask_jobqueue", "torch": "torch", "ray": "ray"}


@pytest.mark.usefixtures("lab")
@pytest.mark.parametrize(("seed", "workload", "faults", "runs_by_default"), SEEDS)
def test_the_workload_bears_dialback_out(seed, workload, faults, runs_by_default):
    if workload in PACKAGES and importlib.util.find_spec(PACKAGES[workload]) is None:
        machine.skip_or_fail(f"{PACKAGES[workload]} is not installed")
    if workload == "openmpi" and not Path("/usr/lib/python3/dist-packages/mpi4py").exists():
        machine.skip_or_fail("Debian's python3-mpi4py is not installed")

    trial = run_trial(seed)

    assert (trial.workload, [fault.name for fault in trial.facts.faults]) == (workload, faults)
    assert trial.broken == {}, trial.account
    assert (trial.facts.ran, trial.facts.ran_with_remedy) == (runs_by_default, True), trial.account


def test_ray_runs_with_the_printed_settings_where_its_only_network_is_slow_to_connect(lab):
    """Not a whole trial, as Ray's defaults take a minute to fail."""
    if importlib.util.find_spec("ray") is None:
        machine.skip_or_fail("ray is not installed")
    site = Site(lab, 83, "ray")
    first_packets_are_lost(site, dice(83, "node"))
    assert (len(site.networks), site.ipv6) == (1, "none")

    report = lab.probe(site.login, site.nodes, *dialback_options(site))

    assert (report.verdict, report.findings[0]["code"]) == ("warning", "net.slow-connect"), report
    with_remedy = attempt(site, WORKLOADS["ray"], Remedy(report.text("--for", "ray")), slack=3)
    assert with_remedy.ran, with_remedy


def test_a_dialback_that_lies_is_caught_and_the_evidence_kept(lab, tmp_path):
    site = Site(lab, 2, "plain")
    site.login.block(address=address(site.login), how="reset")
    lie = {"verdict": "ok", "findings": [], "remedy": {"prelude": None, "exclude": []}}
    site.login.path("/opt/lab/bin").joinpath("coordinator").unlink()
    script = f"""#!/bin/sh
        [ "$1" = run ] || exec echo export DIALBACK_PORT=20001
        until [ "$1" = --dir ]; do shift; done
        mkdir "$2" && echo '{json.dumps(lie)}'"""
    site.login.write("/opt/lab/bin/coordinator", script, mode=0o755)

    trial = try_site(site, 2, [], [Staged("firewall", ["n1", "n2"], ["net.refused"])], [], keep=tmp_path)

    assert list(trial.broken) == ["false comfort", "wrong first causes", "failed remedies"]
    assert trial.facts.nodes_possible == 2, "the second network is open"
    assert json.loads((tmp_path / "2/trial.json").read_text())["faults"][0]["codes"] == ["net.refused"]
    logs = "".join(log.read_text() for log in tmp_path.glob("2/remedy/*.log"))
    assert "login:20001" in logs
    assert "Connection refused" in logs
