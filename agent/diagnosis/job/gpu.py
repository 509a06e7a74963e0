"""Findings about the GPUs of a job that uses them."""

import re
from typing import Iterator, Optional

from agent.diagnosis.observed import Observed
from agent.findings.causes.node import GPU_UNUSABLE
from agent.findings.finding import ERROR, LIKELY, WARNING, Finding, evidence
from probes.host import limits, system
from probes.job import environment, gpu
from probes.text import count

# What cuInit returns, from cuda.h.
_OUT_OF_MEMORY, _STUB_LIBRARY, _NO_DEVICE, _INVALID_DEVICE = 2, 34, 100, 101
_REQUESTS = {
    802: "start the NVIDIA fabric manager on the node",
    803: "reboot the node, whose NVIDIA kernel module and libraries differ in version",
}


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(gpu.Observation)
    if seen is None or seen.skipped:
        return
    if seen.driver and seen.driver.devices:
        yield from _too_old(observed, seen.driver.cuda, seen.toolkit)
        yield from _too_few(observed.plan.settings_of(gpu.Settings).ranks, seen.driver.devices)
    else:
        yield _no_gpu(observed, seen)


def _no_gpu(observed: Observed, seen: gpu.Observation) -> Finding:
    def found(summary: str, proof: str, fix: str = "", request: str = "") -> Finding:
        return Finding(
            GPU_UNUSABLE, ERROR, summary, "GPU", evidence=evidence(proof), fix=fix, request=request
        )

    driver = seen.driver
    if driver is None:
        summary = "the NVIDIA driver does not answer"
        hung = found(summary, "cuInit did not return in time", request="check the node's GPUs")
        return hung._replace(severity=WARNING, certainty=LIKELY)
    if not seen.cards and not seen.has_device_file:
        summary = "the scheduler gave the job a GPU, and the node has none"
        proof = "there is no NVIDIA card on the PCI bus, and no /dev/nvidiactl"
        return found(summary, proof, request="check the node's GPUs, or stop offering them")
    if not driver.found and seen.has_device_file:
        return found(
            "the job cannot load the NVIDIA driver's library",
            "/dev/nvidiactl exists, and libcuda.so.1 is not found",
            "In a container, add --nv (Apptainer) or --gpus all (Docker). Otherwise ask the site to install "
            "the driver's libraries.",
        )
    status = f"cuInit returns {driver.status}" if driver.found else "libcuda.so.1 is not found"
    if driver.status == _STUB_LIBRARY:
        fix = "Take the CUDA toolkit's `stubs` folder out of LD_LIBRARY_PATH."
        return found("the job loads a stub in place of the NVIDIA driver", status, fix)
    if not seen.has_device_file:
        proof = f"{count(seen.cards, 'NVIDIA card')}, and no /dev/nvidiactl; {status}"
        return found("no NVIDIA driver is loaded", proof, request="load the NVIDIA driver on the node")
    if driver.status in (0, _NO_DEVICE, _INVALID_DEVICE) and (seen.hidden or not seen.granted):
        fix = "Request a GPU, and remove any line that sets CUDA_VISIBLE_DEVICES: the scheduler sets it."
        return found("the job sees none of the node's GPUs", status, fix)
    if driver.status == _OUT_OF_MEMORY and _limits_address_space(observed.get(system.Observation)):
        fix = "Remove `ulimit -v`, or the job's vmem request: CUDA reserves far more than it uses."
        return found("CUDA cannot start under the limit on address space", status, fix)._replace(
            certainty=LIKELY
        )
    request = _REQUESTS.get(driver.status, "check the node's GPUs and their driver")
    return found("the NVIDIA driver cannot start", status, request=request)


def _limits_address_space(seen: Optional[system.Observation]) -> bool:
    limit = seen.limits.get(limits.ADDRESS_SPACE) if seen else None
    return bool(limit and limit.soft < limits.UNLIMITED)


def _too_old(observed: Observed, supported: int, toolkit: int) -> Iterator[Finding]:
    """A driver runs any program of its own major version of CUDA."""
    seen = observed.get(environment.Observation)
    modules = seen.versions.modules if seen and seen.versions else {}
    builds = ((name, re.search(r"\+cu([0-9]{1,2})[0-9]\b", version)) for name, version in modules.items())
    built = [(int(found.group(1)), name) for name, found in builds if found]
    needed, program = max(built, default=(toolkit, "the toolkit on LD_LIBRARY_PATH"))
    major = supported // 1000
    if 0 < major < needed:
        finding = Finding(
            GPU_UNUSABLE,
            ERROR,
            f"the NVIDIA driver is too old for {program}, which is built for CUDA {needed}",
            "driver",
            evidence=evidence(f"the driver supports up to CUDA {major}.{supported % 1000 // 10}"),
            fix=f"Use a build for CUDA {major}, or ask the site to upgrade the driver.",
        )
        yield finding if built else finding._replace(severity=WARNING, certainty=LIKELY)


def _too_few(ranks: int, devices: int) -> Iterator[Finding]:
    if ranks > devices:
        yield Finding(
            GPU_UNUSABLE,
            WARNING,
            f"the job starts {ranks} ranks on a node, and sees fewer GPUs",
            "ranks",
            LIKELY,
            evidence(f"it sees {count(devices, 'GPU')}; NCCL refuses two ranks on one"),
            f"Request {ranks} GPUs for each node, or start only {count(devices, 'rank')} on it.",
        )
