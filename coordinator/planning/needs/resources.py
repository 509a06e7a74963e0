"""What the user's job needs on its node. A probe of something that the job does not use is left out."""

import re

from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs, Planner, Why
from coordinator.planning.needs.job_text import JobText, job_text
from coordinator.workloads import workload
from probes.host import shm
from probes.job import container, credentials, gpu, memory
from probes.job.credentials import KERBEROS, PROXY, TOKEN

_USE_SEMAPHORES = ("parsl", "dask")  # through Python's multiprocessing, as soon as a worker starts
_FILL_SHM = ("nccl", "torch", "ray")
_LARGE = (*_USE_SEMAPHORES, *_FILL_SHM)

_GPU_REQUEST = (
    r"(?im)^(?:--gres=.*\bgpu\b(?!:0\b)|(?:--gpus[\w-]*|request_?gpus)=(?!0\b)|-l.*\bn?gpus=(?!0\b))"
)
_GPU_USE = r"\s--nv\b"
# The test job has one GPU of a request that counts over tasks or nodes, so it cannot count the job's.
_SHARED_OUT = r"(?m)^#(?:SBATCH\b.*\s(?:--gpus[= ]|-G|--gpus-per-(?:task|socket))|PBS\b.*(?:-l\s*|,)ngpus=)"
_CONTAINER = (
    r"(?<![\w/$}.-])((?:/[\w.+/-]*/)?(?:apptainer|singularity))(?: +-\S+)* +(?:exec|run|instance)\b(.*)"
)

# By variable: the programs that make such a credential, and those that cannot do without one.
_CREDENTIALS = {
    KERBEROS: ("kinit|k5start|auks", "aklog|eosfusebind"),
    PROXY: ("(?:voms|grid)-proxy-init|myproxy-logon|arcproxy", "globus-url-copy|gsissh|gsiscp"),
    TOKEN: ("htgettoken|oidc-token", "httokendecode|htdecodetoken"),
}
_PLAIN_PLACE = r"(?:FILE:)?(?:/|~/|\$HOME\b|\$\{HOME\})(?:[\w./+@-]|\$\{?(?:USER|UID)\b\}?)*"


def _program(facts: Facts, names: tuple[str, ...]) -> str:
    """The job's workload, or a module that it imports, if it is one of these."""
    if facts.options.workload in names:
        return workload(facts.options.workload).title
    imported = re.findall(r"(?<![\w.])\w+", " ".join(facts.options.imports))
    return next((name for name in imported if name in names), "")


async def _shm(facts: Facts, why: Why) -> Needs:
    essential = _program(facts, _USE_SEMAPHORES) if facts.options.workload in _USE_SEMAPHORES else ""
    return Needs(shm.Settings(essential, _program(facts, _FILL_SHM)))


async def _memory(facts: Facts, why: Why) -> Needs | None:
    """Only a limit that the user chose says anything: the test job's own request is small."""
    is_users = facts.scheduler.dialect is None or re.search(r"(?i)mem[\w-]*=", job_text(facts).directives)
    program = _program(facts, _LARGE)
    return Needs(memory.Settings(program)) if why is Why.ASKED or (program and is_users) else None


async def _gpu(facts: Facts, why: Why) -> Needs | None:
    text = job_text(facts)
    is_requested = re.search(_GPU_REQUEST, text.directives)
    # Under a scheduler, a job that requests no GPU is rightly kept from them.
    is_used = facts.scheduler.dialect is None and (facts.options.workload == "nccl" or text.finds(_GPU_USE))
    if not (why is Why.ASKED or is_requested or is_used):
        return None
    return Needs(gpu.Settings(_ranks(facts, text)), seconds=gpu.TIMEOUT)


def _ranks(facts: Facts, text: JobText) -> int:
    """Only those that cannot share a GPU, as plain MPI ranks can."""
    found = text.finds(r"--nproc[_-]per[_-]node[= ](\d{1,4})\b")
    if facts.options.workload == "nccl":
        found = found or re.search(r"(?:tasks-per-node|mpiprocs)=(\d{1,4})\b", text.directives)
    return int(found[1]) if found and not re.search(_SHARED_OUT, text.script) else 0


async def _container(facts: Facts, why: Why) -> Needs | None:
    wrapped = re.search(_CONTAINER, facts.options.wrap)
    if not (found := wrapped or job_text(facts).finds(_CONTAINER)):
        return Needs(container.Settings()) if why is Why.ASKED else None
    is_image = re.search(r"\.sif\b|\b(?:docker|library|oras)://", found[2])
    return Needs(container.Settings(found[1], bool(is_image) and "--unsquash" not in found[2], bool(wrapped)))


async def _credentials(facts: Facts, why: Why) -> Needs | None:
    text = job_text(facts)
    wanted = [each for variable in _CREDENTIALS if (each := _credential(facts, text, variable))]
    return Needs(credentials.Settings(wanted, text.walltime)) if wanted or why is Why.ASKED else None


def _credential(facts: Facts, text: JobText, variable: str) -> credentials.Wanted | None:
    makers, users = _CREDENTIALS[variable]
    is_named = any(word.partition("=")[0].strip() == variable for word in facts.options.env)
    is_named |= variable == PROXY and bool(re.search(r"(?i)x509userproxy=(?!false)", text.directives))
    is_used = is_named or bool(text.finds(rf"\b(?:{users})\b"))
    if not (is_used or text.finds(rf"\b{variable}=|\$\{{?{variable}\b") or variable in text.directives):
        return None
    values = re.findall(rf"(?m)^[ \t]*(?:export )?{variable}=(.*)", text.commands)
    place = re.sub(r"\$\(id -u\)|`id -u`", "${UID}", "".join(values[-1:])).strip().strip("\"'")
    if values and not re.fullmatch(_PLAIN_PLACE, place):
        return None  # only running the script would tell where it is
    target = "|".join([rf"\$\{{?{variable}\b", *[re.escape(place)] * bool(place)])
    if re.search(rf"\b(?:{makers})\b|(?:\b(?:cp|scp|mv|install) .*|>\s*\"?)(?:{target})", text.commands):
        return None  # the script makes its own
    return credentials.Wanted(variable, place, is_used)


PLANNERS = {
    "shm": Planner(_shm),
    "memory": Planner(_memory),
    "gpu": Planner(_gpu),
    "container": Planner(_container),
    "credentials": Planner(_credentials),
}
