"""Takes requests for partners from the shared run folder, for nodes that cannot reach the collector."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import trio

from coordinator.collector.http import Refusal, parse
from coordinator.collector.peer_groups import PeerGroups
from probes.codec import CodecError, decode, encode
from probes.network.protocol import REPLY_SUFFIX, REQUEST_SUFFIX, PairingReply, PairingRequest

POLL_INTERVAL = 0.2
MAX_REQUEST = 4096


async def serve(folder: Path, groups: PeerGroups) -> None:
    """The folder exists only meanwhile, so that no agent waits for a collector that is not there."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return
    try:
        async with trio.open_nursery() as nursery:
            while True:
                for stem, body in await trio.to_thread.run_sync(_take, folder, abandon_on_cancel=True):
                    nursery.start_soon(_answer, stem, body, groups)
                await trio.sleep(POLL_INTERVAL)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _take(folder: Path) -> list[tuple[Path, bytes]]:
    requests = []
    with contextlib.suppress(OSError):
        for path in folder.glob(f"*{REQUEST_SUFFIX}"):
            with contextlib.suppress(OSError), path.open("rb") as file:
                body = file.read(MAX_REQUEST)
                path.unlink()
                requests.append((path.with_suffix(""), body))
    return requests


async def _answer(stem: Path, body: bytes, groups: PeerGroups) -> None:
    try:
        reply = await groups.join(decode(PairingRequest, parse(body)), "", "")
    except (Refusal, CodecError):
        reply = PairingReply()
    await trio.to_thread.run_sync(_write, stem, reply, abandon_on_cancel=True)


def _write(stem: Path, reply: PairingReply) -> None:
    with contextlib.suppress(OSError):
        stem.write_text(json.dumps(encode(reply)), encoding="ascii")
        os.rename(stem, stem.with_suffix(REPLY_SUFFIX))
