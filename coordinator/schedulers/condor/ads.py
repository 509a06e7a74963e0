"""A job's or slot's ClassAd as text, and the commands that print them."""

import getpass
import re
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from agent.findings.finding import Evidence
from coordinator.schedulers.commands import Reply

Ask = Callable[..., Awaitable[Reply]]


class Ad(NamedTuple):
    """Attributes by lower-case name, each as the text of a ClassAd expression."""

    attributes: dict[str, str]
    places: Mapping[str, Evidence] = {}  # of the few attributes that findings quote
    from_submit_file: bool = False

    def compact(self) -> "Ad":
        """For keeping thousands: slots repeat each other's names and most of their values."""
        return self._replace(attributes={sys.intern(k): sys.intern(v) for k, v in self.attributes.items()})

    def changed(self, changes: Mapping[str, str]) -> "Ad":
        return self._replace(attributes={**self.attributes, **changes})

    def text(self, name: str) -> str:
        return self.attributes.get(name, "").strip('"')

    def number(self, name: str) -> int | None:
        value = re.fullmatch(r"([0-9]{1,18})(?:\.0)?", self.text(name))
        return int(value[1]) if value else None

    def flag(self, name: str) -> bool:
        return self.text(name).lower() == "true"

    def quoted(self, *names: str) -> tuple[Evidence, ...]:
        return tuple(self.places[name] for name in names if name in self.places)

    @property
    def job(self) -> str:
        cluster, process = self.number("clusterid"), self.number("procid")
        return "" if cluster is None else str(cluster) + ("" if process is None else f".{process}")


def parse(text: str) -> list[Ad]:
    """The output of `-long`."""
    blocks = ((line.partition("=") for line in ad.split("\n")) for ad in text.split("\n\n"))
    ads = ({name.rstrip().lower(): value.lstrip() for name, _, value in lines if value} for lines in blocks)
    return [Ad(attributes) for attributes in ads if attributes]


def dry_run(reply: Reply, most: int) -> list[Ad]:
    """The jobs of `condor_submit -dry-run -`, which shows of each later one only how it differs."""
    printed = reply.out.split("\n.\n", most)[:-1]
    found = [] if reply.status else parse("\n\n".join(printed))
    owner = {"owner": f'"{getpass.getuser()}"'}  # the schedd would fill it in
    return [found[0].changed(ad.attributes | owner) for ad in found]


async def slots_where(ask: Ask, constraint: str = "true") -> list[Ad]:
    """Most ads are of running jobs' slots, and matching needs only the disk that those will give back."""
    query = ("condor_status", "-long", "-constraint")
    few = ("-attributes", "Machine,DynamicSlot,State,Disk,DiskUsage")
    replies = (
        await ask(*query, f"DynamicSlot =!= true && ({constraint})"),
        await ask(*query, f"DynamicSlot =?= true && ({constraint})", *few),
    )
    return [] if replies[0].status else [ad for reply in replies for ad in parse(reply.out)]
