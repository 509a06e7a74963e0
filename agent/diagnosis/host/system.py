"""Findings about the user, the limits, and how the node differs from the login node."""

import functools
import re
from typing import Iterator, Tuple

from agent.diagnosis.host.sizes import SCALES
from agent.diagnosis.host.tmpdir import with_line
from agent.diagnosis.observed import Observed
from agent.findings.causes.node import NODE_DIFFERS, NODE_LIMIT, NODE_USER_UNKNOWN
from agent.findings.finding import ERROR, INFO, WARNING, Finding, evidence
from probes.host import mounts, procd, system
from probes.host.limits import ADDRESS_SPACE, DATA, PROCESSES, Limit
from probes.text import clip, listing

_BUILD_THERE = "Build your programs on such a node, or run them in a container."


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(system.Observation)
    if seen is None:
        return
    settings = observed.plan.settings_of(system.Settings)
    if not seen.account.name and not seen.account.borrowed:
        yield Finding(
            NODE_USER_UNKNOWN,
            INFO if not settings.login_knows_user else ERROR if settings.login else WARNING,
            f"the user database has no entry for uid {seen.account.uid}",
            str(seen.account.uid),
            evidence=evidence(
                "ssh, and any program that asks for the user's name or home, fails without one"
            ),
        )
    for name, scale in SCALES.items():
        limit, on_login = seen.limits.get(name), settings.login_limits.get(name)
        if name == PROCESSES and _cannot_fork(observed):
            continue
        if limit and limit.soft < scale.least:
            yield low_limit(name, limit, "is too low for ordinary programs", scale.least * 4)
        elif limit and on_login and scale.is_far_lower(limit.soft, on_login.soft):
            how = f"is far lower than on the login node ({scale.show(on_login.soft)})"
            yield low_limit(name, limit, how, on_login.soft)._replace(severity=INFO)
    if settings.login:
        yield from _unlike_login(seen.platform, settings.login)


def _cannot_fork(observed: Observed) -> bool:
    """That finding gives the limit."""
    seen = observed.get(procd.Observation)
    return bool(seen and seen.fork)


def login_mounts(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(mounts.Observation)
    if seen and seen.listed:
        lacking = [point for point in observed.plan.settings_of(mounts.Settings).login if seen.lacks(point)]
        if lacking:
            summary = f"the login node has mounts that these nodes lack: {clip(listing(lacking), 120)}"
            yield Finding(NODE_DIFFERS, INFO, summary, "mounts", fix="Keep the job's files elsewhere.")


def low_limit(name: str, limit: Limit, how: str, wanted: int, others: str = "") -> Finding:
    scale = SCALES[name]
    proof = evidence(f"{scale.show(limit.soft)} (hard limit {scale.show(limit.hard)})", others)
    finding = Finding(NODE_LIMIT, WARNING, f"the limit on {name} {how}", name, evidence=proof)
    if name in (ADDRESS_SPACE, DATA):
        if limit.hard > limit.soft and limit.hard >= scale.least:
            return with_line(finding, f'ulimit -S {scale.option} "$(ulimit -H {scale.option})"')
        fix = (
            f"Remove any `ulimit {scale.option}` from the job script and your shell's start-up files, and "
            "raise any request such as vmem or pmem. If there is none, ask the site to raise the hard limit."
        )
    elif limit.hard >= wanted:
        fix = f"Put `{scale.command(wanted)}` in the job script, before the worker starts."
    else:
        fix = "A job cannot exceed the hard limit: ask the site to raise it for the daemon that starts jobs."
    return finding._replace(fix=fix)


def numbers_in(version: str) -> Tuple[int, ...]:
    return tuple(int(digits) for digits in re.findall(r"[0-9]{1,9}", version))


@functools.lru_cache(maxsize=64)  # a cluster has few platforms
def _unlike_login(node: system.Platform, login: system.Platform) -> Tuple[Finding, ...]:
    return tuple(_differences(node, login))


def _differences(node: system.Platform, login: system.Platform) -> Iterator[Finding]:
    """All ordinary, and only what can stop a program that was built on the login node."""

    def differs(subject: str, summary: str, proof: str, fix: str = _BUILD_THERE) -> Finding:
        return Finding(NODE_DIFFERS, INFO, summary, subject, evidence=evidence(proof), fix=fix)

    if node.architecture != login.architecture:
        summary = f"the architecture differs from the login node's ({login.architecture})"
        yield differs("architecture", summary, node.architecture, "Build your programs on such a node.")
        return
    if node.glibc and numbers_in(node.glibc) < numbers_in(login.glibc):
        summary = f"glibc is older than the login node's {login.glibc}, so programs built there may not start"
        yield differs("glibc", summary, f"glibc {node.glibc} of {node.os or 'an unknown OS'}")
    elif node.os and login.os and node.os.partition(".")[0] != login.os.partition(".")[0]:
        yield differs("OS", f"the login node runs another OS ({login.os}); libraries may differ", node.os)
    lacking = sorted(set(login.instructions.split()) - set(node.instructions.split()))
    if node.cpu and lacking:
        yield differs(
            "CPU flags",
            "the CPU lacks instructions that the login node's has",
            f"{node.cpu} has no {listing(lacking)}",
            "Do not build with -march=native on the login node.",
        )
