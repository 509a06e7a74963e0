"""The coordinator's calls to a collector on this machine. They go over loopback alone."""

import ssl
from typing import Any

import httpx

from coordinator.collector.sockets import hosts_to_bind
from coordinator.runs.folder import RunFolder
from coordinator.runs.keys import CERTIFICATE_FILE, KEYS_FILE, Keys
from coordinator.runs.records import Run

TIMEOUT = 10.0


class NoAnswer(Exception):
    pass


async def call(folder: RunFolder, run: Run, port: int, path: str) -> Any:
    key = folder.read_private(KEYS_FILE, Keys).control
    trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusted.check_hostname = False
    trusted.load_verify_locations(folder.private / CERTIFICATE_FILE)
    host = hosts_to_bind(run.plan.addresses)[0].replace("0.0.0.0", "127.0.0.1")
    url = httpx.URL(scheme="https", host=host, port=port, path=path)
    try:
        async with httpx.AsyncClient(verify=trusted, trust_env=False, timeout=TIMEOUT) as client:
            reply = await client.post(url, headers={"Authorization": f"Bearer {key}"})
            return reply.raise_for_status().json()
    except httpx.HTTPError as error:
        raise NoAnswer(str(error) or type(error).__name__) from error
