"""Puts a new run together in memory. Nothing is written until all of it has been checked."""

import functools
import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from coordinator import packing
from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning import cluster, fitting, login
from coordinator.planning.facts import Facts
from coordinator.planning.job_spec import job_spec_of
from coordinator.planning.merge import plan_and_job
from coordinator.planning.needs import transfer
from coordinator.planning.node_selection import Choice, choose
from coordinator.runs import keys
from coordinator.runs.folder import DEFAULT_PARENT, RunFolder, as_json
from coordinator.runs.records import FORMAT, Job, Node, Run
from coordinator.schedulers import ALLOCATION, adapter
from coordinator.schedulers.base import Scheduler, job_prefix
from coordinator.schedulers.job_spec import INBOUND_FILE, NODES, SPEC_FILE
from coordinator.schedulers.queues import usable
from coordinator.schedulers.script import Payload
from probes.plan import Plan
from probes.probe import WINDOWS
from probes.text import count

PILOT_FILE = "pilot.json"
MAX_DIALS = 2000  # addresses times ports; each takes 240 bytes of a 1 MiB result, and more if retried
TOKEN_LIFETIME = 30 * 86400
LOCAL_NOTE = "Only this machine was probed, over loopback: this says nothing about any compute node."


class NewRun(NamedTuple):
    folder: RunFolder
    run: Run
    private_files: dict[str, str]

    def write(self) -> None:
        self.folder.create(self.run, self.private_files)


async def plan_run(options: Options, say: cluster.Say, *, to_submit: bool, timeout: float) -> NewRun:
    """Raises SchedulerDown if the scheduler's server gives no answer within `timeout` seconds."""
    run_id = secrets.token_hex(3)
    folder = RunFolder(options.dir or DEFAULT_PARENT / f"{time.strftime('%Y%m%d-%H%M%S')}-{run_id}")
    folder.check_unused()
    folder.check_writable()
    names = cluster.named_nodes(options)
    name = await cluster.scheduler_name(options, say)
    kind = adapter(name)
    if to_submit:
        cluster.require_client(kind)
    this_host, addresses = await login.describe(
        options.address, loopback_only=kind.is_local and not options.pilots
    )
    run_keys, certificate = keys.new_keys(), keys.new_certificate()
    facts = Facts(
        options=options,
        scheduler=kind,
        user_job=job_spec_of(options, name, kind),
        addresses=addresses,
        folder=folder,
        run=run_id,
        token=run_keys.token,
        certificate=certificate.digest,
    )
    plan, spec = await plan_and_job(facts)
    _check_dials(plan)
    allocated = kind.allocation_nodes() if options.one_job else []
    scheduler = kind(spec, folder, run_id)
    queues = [] if allocated or options.pilots else await cluster.listed_queues(scheduler)
    site = fitting.Site.of(queues, spec, scheduler.nodes_a_job())
    scheduler.spec = spec = fitting.with_fitting_walltime(site, spec, facts.user_job)

    if allocated:
        name, choice = ALLOCATION, _whole_allocation(options, names, allocated)
    else:
        choice = await _choice(fitting.with_fitting_sample(site, options), names, scheduler, timeout, say)
    least = max(scheduler.nodes_a_job(), site.bound(NODES, 1) if options.one_job else 1)
    jobs = [
        job._replace(name=f"{job_prefix(run_id)}{number}", size=max(job.size, least))
        for number, job in enumerate(choice.jobs, 1)
    ]
    transfer.check_space(folder, spec, len(jobs))

    secret_files = {keys.CERTIFICATE_FILE: certificate.pem, keys.KEYS_FILE: as_json(run_keys)}
    files = _job_files(scheduler, plan, run_keys.job, jobs, choice.nodes) | secret_files
    now = time.time()
    run = Run(
        format=FORMAT,
        created=now,
        expires=now + TOKEN_LIFETIME,
        scheduler=name,
        login=this_host,
        plan=plan._replace(token=""),
        nodes=choice.nodes,
        jobs=jobs,
        walltime=spec.walltime,
        sampled=choice.sampled,
        group_by=options.group_by,
        workload=options.workload,
        approved=options.yes,
        min_coverage=options.min_coverage,
        notes=[note for note in (choice.note, *spec.notes) if note],
        named=names is not None,
        obstacles=fitting.obstacles(site, spec, max((job.size for job in jobs), default=1)),
        queues=[queue.name for queue in usable(queues)],
    )
    return NewRun(folder, run, files)


def _check_dials(plan: Plan) -> None:
    if len(plan.addresses) * len(plan.ports) > MAX_DIALS:
        raise BadInput(
            f"{len(plan.addresses):,} addresses on {count(len(plan.ports), 'port')} are more than the "
            f"{MAX_DIALS:,} connections that a node can test; name fewer with --address or --port"
        )


def _job_files(
    scheduler: Scheduler, plan: Plan, job_key: str, jobs: Sequence[Job], nodes: Sequence[Node]
) -> dict[str, str]:
    spec, agents_plan = scheduler.spec, as_json(plan._replace(job_key=job_key))
    pack = functools.partial(packing.packed_with_plan, agents_plan, plan.probes)
    payload = Payload(plan.run, pack(), spec, lambda: pack(WINDOWS))
    files = scheduler.files(payload, jobs, {node.name: node for node in nodes})
    files |= {SPEC_FILE: as_json(spec), PILOT_FILE: as_json(plan)}
    if spec.returned:
        files[INBOUND_FILE] = transfer.inbound_file().decode("utf-8", "surrogateescape")
    return files


async def _choice(
    options: Options,
    names: Sequence[str] | None,
    scheduler: Scheduler,
    timeout: float,
    say: cluster.Say,
) -> Choice:
    if options.pilots:
        return Choice([Node(name, name) for name in names or ()], ())
    if scheduler.is_local:
        if names or (options.count or 1) > 1:
            raise BadInput(
                f"--scheduler {scheduler.name} probes only this machine, so it takes no --nodes or --count"
            )
        here = cluster.this_machine()
        return Choice([Node(here, here)], [Job("", [here])], sampled=True, note=LOCAL_NOTE)
    if scheduler.needs_named_nodes and not names:
        raise BadInput(
            f"--scheduler {scheduler.name} cannot list nodes; name them with --nodes or --nodes-file"
        )
    return choose(options, names, await cluster.listed_nodes(scheduler, names or (), timeout, say))


def _whole_allocation(options: Options, names: Sequence[str] | None, allocated: list[str]) -> Choice:
    if names or options.count:
        raise BadInput(
            "inside an allocation --one-job probes all its nodes, so it takes no --nodes or --count"
        )
    nodes = [Node(name, name) for name in allocated]
    return Choice(nodes, [Job("", allocated, size=len(allocated))], note="Probed from inside the allocation.")
