import subprocess
from types import SimpleNamespace

import pytest
import trio

from agent.framing import unframe
from coordinator import packing
from coordinator.collector.probe_routes import ProbeRoutes
from coordinator.options import Options
from coordinator.planning.needs.base import Needs, Planner
from coordinator.planning.new_run import plan_run
from coordinator.planning.probe_selection import PLANNERS
from probes import catalog
from probes.network import protocol
from tests.coordinator.planning.staging import planned


@pytest.fixture(autouse=True)
def no_scheduler_commands(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize(
    ("scheduler", "options", "added"),
    [
        ("local", {}, []),
        ("local", {"env": ("A=1",)}, ["environment"]),
        ("local", {"target": ("127.0.0.1:9",), "idle_hold": 1}, ["targets", "idle"]),
        ("pbs", {"transfer_size": ("1M",)}, ["transfer"]),
    ],
)
async def test_an_option_selects_its_probe_and_no_other(scheduler, options, added):
    plan, _ = await planned(scheduler, probes="hello", **options)

    assert plan.probes == ["addresses", "hello", *added]


@pytest.mark.parametrize(
    ("scheduler", "options", "runs"),
    [("condor", {}, True), ("condor", {"wrap": "env"}, False), ("pbs", {}, False)],
)
async def test_a_default_probe_with_nothing_to_do_is_left_out(scheduler, options, runs):
    plan, job = await planned(scheduler, **options)

    assert ("transfer" in plan.probes, bool(job.returned), "targets" in plan.probes) == (runs, runs, False)


async def test_a_probe_that_like_calls_for_counts_as_asked_for(tmp_path):
    (tmp_path / "vm.sub").write_text(
        "executable = vm\nuniverse = vm\nvm_type = kvm\nvm_memory = 512\nqueue\n"
    )

    plan, _ = await planned("condor", probes="addresses", like=tmp_path / "vm.sub")

    assert plan.settings == {"vm": {"asked": True}}


async def test_needs_add_up_in_the_plan_and_the_job(tmp_path, monkeypatch):
    async def needs(facts, why):
        return Needs(seconds=100, memory=500)

    for name in ("hello", "mtu"):
        monkeypatch.setitem(PLANNERS, name, Planner(needs))
    options = Options("condor", nodes="n1", probes="hello,mtu", address=("127.0.0.1",), dir=tmp_path / "run")

    new = await plan_run(options, print, to_submit=False, timeout=0)

    assert (new.run.plan.time_limit, new.run.walltime) == (230, 480)
    assert "request_memory = 1128MB\n" in "".join(new.private_files.values())


@pytest.mark.parametrize(("env", "masked"), [((), {"http_proxy": "http://p:3128"}), (("http_proxy",), {})])
async def test_a_proxy_s_password_is_withheld_unless_the_variable_was_named(monkeypatch, env, masked):
    monkeypatch.setattr("os.environ", {"http_proxy": "http://me:secret@p:3128"})

    _, job = await planned("slurm", probes="proxy", env=env)

    assert (job.typed, job.passed) == (masked, list(env))


@pytest.mark.parametrize(
    ("probes", "paths"),
    [
        (["addresses", "of-a-later-release"], []),
        (["mtu"], [protocol.ECHO_PATH]),
        (["inbound"], [protocol.DIAL_BACK_PATH]),
        (["peers"], [protocol.MEET_PATH]),
        (["idle"], [protocol.HOLD_PATH]),
    ],
)
async def test_the_collector_offers_the_routes_of_the_probes_that_a_run_names(probes, paths):
    plan, _ = await planned(probes="addresses")
    run = SimpleNamespace(plan=plan._replace(probes=probes))

    routes = ProbeRoutes(SimpleNamespace(run=run, history=SimpleNamespace(jobs={})), "key").table()

    assert list(routes) == [protocol.HELLO_PATH, *paths]


def packed_modules(probes):
    files = packing.unpacked(packing.packed_with_plan("{}", probes))
    return {name[len("dialback/") : -3].replace("/", ".") for name in files}


def test_a_job_carries_only_the_probes_of_its_plan():
    carried = packed_modules(["addresses", "mtu"])

    assert [name for name in catalog.PROBES if catalog.module_of(name) in carried] == ["addresses", "mtu"]


def test_an_import_inside_a_function_or_in_brackets_is_carried(monkeypatch):
    source = packing._source
    lazy = "\ndef later():\n    from dialback.probes.host import (  # not (yet)\n        vm as v,\n    )\n"
    monkeypatch.setattr(packing, "_source", lambda path: source(path) + lazy * (path.name == "mtu.py"))

    assert "probes.host.vm" in packed_modules(["mtu"])


@pytest.mark.parametrize("probe", catalog.PROBES)
def test_each_probe_runs_alone_from_its_job_script(probe, tmp_path):
    given = {
        "targets": {"target": ("127.0.0.1:9",)},
        "ports": {"port_range": "41000-41099"},
        "idle": {"idle_hold": 0.1},
    }.get(probe, {})
    options = Options(
        "pbs",
        nodes="n1",
        probes=probe,
        address=("127.0.0.1",),
        dial_timeout=0.05,
        dir=tmp_path / "run",
        **given,
    )
    new = trio.run(lambda: plan_run(options, print, to_submit=False, timeout=0))
    (tmp_path / "job.sh").write_text(new.private_files["job.sh"])

    environment = {"PATH": "/usr/bin:/bin", "PBS_JOBNAME": new.run.jobs[0].name}
    done = subprocess.run(
        ["/bin/sh", "job.sh"], cwd=tmp_path, env=environment, capture_output=True, timeout=60
    )

    (result,) = unframe(done.stdout.decode()).results
    assert (set(result["observations"]), result["failures"]) == ({"addresses", probe}, [])
