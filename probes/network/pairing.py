"""Asks the collector for partners: over the network, or else through the shared run folder."""

import contextlib
import json
import os
import time
from typing import Optional, Tuple

from probes.codec import decode, encode
from probes.context import Context, Endpoint
from probes.host.isolated_call import CannotFork, isolated
from probes.network import channel, protocol
from probes.network.endpoints import NO_ENDPOINT
from probes.network.protocol import PairingReply, PairingRequest

REPLY_SLACK = 5.0  # beyond the wait for peers
FOLDER_POLL = 0.1


def ask_for_partners(
    context: Context, endpoint: Optional[Endpoint], request: PairingRequest, wait: float
) -> Tuple[PairingReply, float]:
    """The reply, and a time no later than that at which it was decided. Raises OSError."""
    if endpoint is None:
        asked = time.monotonic()
        reply = _by_folder(context, request, context.timeout(wait + REPLY_SLACK))
    else:
        with channel.connect(context, endpoint) as tls:
            tls.settimeout(context.timeout(wait + REPLY_SLACK))
            asked = time.monotonic()
            reply = channel.ask(tls, context.plan, protocol.MEET_PATH, request, PairingReply)
    return reply, asked + reply.waited


def _by_folder(context: Context, request: PairingRequest, timeout: float) -> PairingReply:
    folder = os.path.join(context.plan.inbox, protocol.pairing_folder(context.plan.run))
    # In a process of its own, as the mount may hang.
    with contextlib.suppress(CannotFork, RuntimeError):
        reply = isolated(lambda: _exchange_files(folder, request), PairingReply, timeout)
        if reply:
            return reply
    raise OSError(NO_ENDPOINT)


def _exchange_files(folder: str, request: PairingRequest) -> PairingReply:
    stem = os.path.join(folder, os.urandom(8).hex())
    with open(stem, "w", encoding="ascii") as file:
        json.dump(encode(request), file)
    os.rename(stem, stem + protocol.REQUEST_SUFFIX)
    while not os.path.exists(stem + protocol.REPLY_SUFFIX):
        time.sleep(FOLDER_POLL)
        os.close(os.open(folder, os.O_RDONLY))  # NFS then forgets that the file was missing
    with open(stem + protocol.REPLY_SUFFIX, encoding="ascii") as file:
        return decode(PairingReply, json.load(file))
