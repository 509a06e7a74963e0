"""Reads Slurm's partitions, with the limits of the job's account and QOS. `sbatch --test-only` skips most."""

import getpass
import grp
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from coordinator import nodesets
from coordinator.schedulers.commands import Reply, SchedulerDown
from coordinator.schedulers.job_spec import ACCOUNT, NODES, QUEUE, WALLTIME, JobSpec
from coordinator.schedulers.queues import (
    CPU_MINUTES,
    CPUS,
    GPUS,
    MEMORY,
    PER_NODE,
    Limit,
    Queue,
    Reservation,
    mebibytes,
)
from coordinator.schedulers.slurm import dialect

Ask = Callable[..., Awaitable[Reply]]
Record = Mapping[str, str]

_TRES = {"cpu": CPUS, "mem": MEMORY, "node": NODES, "gres/gpu": GPUS}
# Settings of a QOS or association that list amounts. A job that alone is over a shared limit never runs.
_LISTS = ("MaxTRESPJ", "MaxTRESPN", "MaxTRESMinsPJ", "MinTRESPJ", "GrpTRES", "MaxTRESPU", "MaxTRESPA")
_QOS_FIELDS = "Name,Flags,MaxWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MinTRES,GrpTRES,MaxTRESPU,MaxTRESPA"
_QOS_NAMES = ("Name", "Flags", "MaxWallPJ", *_LISTS)
# A partition's limits, each with the flag by which a QOS lifts it.
_OWN = {"MaxTime": "PartitionTimeLimit", "MaxNodes": "PartitionMaxNodes", "MinNodes": "PartitionMinNodes"}


class Accounting(NamedTuple):
    account: str = ""  # the job's; empty where accounts are not enforced
    associations: Sequence[Record] = ()  # the user's, and every account's
    allowed_qos: Sequence[Sequence[str]] = ()  # rows of account, partition, QOS list and default QOS
    qos: Mapping[str, Record] = {}
    enforces_limits: bool = False

    def lineage(self, partition: str) -> list[Record]:
        """The association that a job in this partition would use, and its ancestors."""
        own = [each for each in self.associations if each["UserName"] and each["Account"] == self.account]
        chain = [each for name in (partition, "") for each in own if each["Partition"] == name][:1]
        accounts = {each["Account"]: each for each in self.associations if not each["UserName"]}
        name = self.account
        while chain and name in accounts:
            chain.append(accounts.pop(name))
            name = chain[-1].get("ParentAccount", "").partition("(")[0]
        return chain

    def default_qos(self, partition: str) -> str:
        rows = [
            row for name in (partition, "") for row in self.allowed_qos if [*row[:2]] == [self.account, name]
        ]
        listed, default = rows[0][2:] if rows else ("", "")
        return default or (listed if listed and "," not in listed else "normal")


def records(text: str, first: str) -> list[Record]:
    """The lines of `scontrol -o show` that begin with this key. A key's first value counts."""
    lines = (line for line in text.splitlines() if line.startswith(f"{first}="))
    return [dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", line))) for line in lines]


async def read_queues(ask: Ask, spec: JobSpec) -> list[Queue]:
    partitions = records(await _answer(ask, "scontrol", "-a", "-o", "show", "partition"), "PartitionName")
    accounting = await _accounting(ask, spec.value(ACCOUNT).lower())
    reservations = await read_reservations(ask)
    return [_queue(partition, spec, accounting, reservations) for partition in partitions]


async def read_reservations(ask: Ask) -> list[Record]:
    return records((await ask("scontrol", "-o", "show", "reservation")).out, "ReservationName")


def hosts_of(record: Record) -> frozenset[str]:
    listed = record.get("Nodes", "(null)")
    return frozenset(() if listed == "(null)" else nodesets.expand(listed))


async def _answer(ask: Ask, *words: str) -> str:
    reply = (await ask(*words)).raise_if_down()
    if reply.status:
        raise SchedulerDown(f"{words[0]}: {reply.words}")
    return reply.out


async def _accounting(ask: Ask, account: str) -> Accounting:
    config = dict(re.findall(r"(?m)^(\w+) += (.*)", await _answer(ask, "scontrol", "show", "config")))
    enforced = config.get("AccountingStorageEnforce", "")
    if "associations" not in enforced:
        return Accounting()
    user = getpass.getuser()
    state = await _answer(ask, "scontrol", "-o", "show", "assoc_mgr", f"users={user}", "flags=users,assoc")
    default = next((each.get("DefAccount", "") for each in records(state, "UserName")), "")
    database = ("sacctmgr", "-nP", "show")
    mine = (f"user={user}", f"cluster={config.get('ClusterName')}", "format=Account,Partition,QOS,DefaultQOS")
    allowed = _rows(await _answer(ask, *database, "assoc", *mine), 4)
    qos = _rows(await _answer(ask, *database, "qos", f"format={_QOS_FIELDS}"), len(_QOS_NAMES))
    return Accounting(
        account or default,
        [
            each
            for each in records(state, "ClusterName")
            if each.keys() >= {"Account", "UserName", "Partition"}
        ],
        allowed,
        {row[0]: dict(zip(_QOS_NAMES, row, strict=True)) for row in qos},
        "limits" in enforced,
    )


def _rows(text: str, size: int) -> list[list[str]]:
    return [row for line in text.splitlines() if len(row := line.split("|")) == size]


def _queue(partition: Record, spec: JobSpec, accounting: Accounting, reservations: list[Record]) -> Queue:
    name, state = partition["PartitionName"], partition.get("State", "UP")
    title, hosts = f"partition {name}", hosts_of(partition)
    lineage = accounting.lineage(name)
    qos = accounting.qos.get(spec.value("qos").lower() or accounting.default_qos(name), {})
    limits = list(_partition_limits(partition, title, qos.get("Flags", "")))
    if accounting.enforces_limits:
        limits += _accounting_limits(accounting.qos.get(partition.get("QoS", ""), {}), qos, lineage)
    asked = spec.value(QUEUE)
    return Queue(
        name,
        title,
        limits,
        barred=_bar(partition, accounting, lineage, qos.get("Name", "")),
        stopped="" if state == "UP" else f"State={state}",
        is_chosen=name in asked.split(",") if asked else partition.get("Default") == "YES",
        hosts=hosts,
        reservations=list(_maintenance(reservations, hosts)) if not spec.find("reservation") else [],
    )


def _partition_limits(partition: Record, title: str, flags: str) -> Iterator[Limit]:
    kinds = {"MaxTime": WALLTIME, "MaxNodes": NODES, "MinNodes": NODES}
    kinds |= {"MaxMemPerNode": MEMORY + PER_NODE, "MaxCPUsPerNode": CPUS + PER_NODE}
    for key, what in kinds.items():
        value = partition.get(key, "")
        if re.fullmatch(r"\d[\d:-]*", value) and _OWN.get(key) not in flags.split(","):
            amount = dialect.seconds(value) if what == WALLTIME else int(value)
            yield Limit(what, amount, title, f"{key}={value}", key == "MinNodes")


def _accounting_limits(of_partition: Record, of_job: Record, lineage: Sequence[Record]) -> list[Limit]:
    """Of two settings of one name, the partition's QOS outranks the job's, and that the association."""
    both = [of_job, of_partition] if "OverPartQOS" in of_job.get("Flags", "") else [of_partition, of_job]
    owners = [(f"QOS {qos['Name']}", qos) for qos in both if qos]
    owners += [(f"account {each['Account']}", each) for each in lineage[:1]]
    first: dict[tuple[str, str], Limit] = {}
    for owner, record in owners:
        for key, limit in _limits_in(owner, record):
            first.setdefault((key, limit.what), limit)
    of_qos = {key for key, limit in first.items() if limit.owner.startswith("QOS")}
    shared = [
        limit
        for each in lineage[1:]
        for key, limit in _limits_in(f"account {each['Account']}", each)
        if key == "GrpTRES" and (key, limit.what) not in of_qos
    ]
    return [*first.values(), *shared]


def _limits_in(owner: str, record: Record) -> Iterator[tuple[str, Limit]]:
    if wall := record.get("MaxWallPJ"):
        yield "MaxWall", Limit(WALLTIME, dialect.seconds(wall), owner, f"MaxWall={wall}")
    for key in _LISTS:
        for name, value in re.findall(r"([\w/:]+)=(\d[\w.]*)", record.get(key, "")):
            what = _TRES.get(name, "") if key != "MaxTRESMinsPJ" else CPU_MINUTES * (name == "cpu")
            if what and (amount := mebibytes(value, "m")) is not None:  # a bare number is left as it is
                what += PER_NODE * (key == "MaxTRESPN")
                yield key, Limit(what, amount, owner, f"{key} {name}={value}", key == "MinTRESPJ")


def _bar(partition: Record, accounting: Accounting, lineage: Sequence[Record], qos: str) -> str:
    if partition.get("State") in ("DRAIN", "INACTIVE"):
        return f"State={partition['State']}"
    if partition.get("RootOnly") == "YES" and os.getuid():
        return "RootOnly=YES"
    # Newer releases let an account in by its parent.
    mine = {"Accounts": {each["Account"] for each in lineage}, "Qos": {qos} - {""}, "Groups": _groups()}
    for kind, names in mine.items():
        allowed, denied = partition.get(f"Allow{kind}", "ALL"), partition.get(f"Deny{kind}", "")
        if names and allowed != "ALL" and names.isdisjoint(allowed.split(",")):
            return f"Allow{kind}={allowed}"
        if names and {"Accounts": accounting.account, "Qos": qos}.get(kind) in denied.split(","):
            return f"Deny{kind}={denied}"
    if accounting.account and accounting.associations and not lineage:
        return f"no association of yours with account {accounting.account}"
    return ""


def _groups() -> set[str]:
    try:
        return {grp.getgrgid(number).gr_name for number in {os.getgid(), *os.getgroups()}}
    except KeyError:
        return set()  # then it is for sbatch to say


def _maintenance(reservations: Sequence[Record], hosts: frozenset[str]) -> Iterator[Reservation]:
    for each in reservations:
        if "MAINT" in each.get("Flags", "").split(",") and (held := hosts & hosts_of(each)):
            name, start = each["ReservationName"], each.get("StartTime", "")
            try:
                begins = time.mktime(time.strptime(start, "%Y-%m-%dT%H:%M:%S"))
            except ValueError:
                continue
            setting = f"reservation {name} has StartTime={start} EndTime={each.get('EndTime')} Flags=MAINT"
            is_mine = getpass.getuser() in each.get("Users", "").split(",")
            yield Reservation(name, held, max(int(begins - time.time()), 0), setting, is_mine)
