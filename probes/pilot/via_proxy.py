"""Asks the job's own proxy to connect to the addresses that a pilot was given. Nothing is sent to them."""

import base64
import contextlib
import http.client
import os
import socket
import threading
import time
from typing import Callable, Dict, List, Optional, Sequence
from urllib.parse import unquote, urlsplit

from probes.network import proxy
from probes.pilot.service import Proxied, Typed

_REFUSALS = (400, 403, 405, 501)  # of CONNECT itself; a plain HTTP request may still be forwarded

Proof = Optional[Callable[[socket.socket], None]]  # of who answers; raises OSError


def dial(addresses: Sequence[Typed], timeout: float, prove: Proof = None) -> List[Proxied]:
    """An entry for each address that a worker would send to a proxy."""
    settings = proxy.read(os.environ, [typed.host for typed in addresses])
    names = {name.lower(): name for name in settings.proxies}
    replies: Dict[Typed, Proxied] = {}
    threads = []

    def ask(typed: Typed, variable: str) -> None:
        replies[typed] = _connect(typed, variable, timeout, prove)

    for typed in addresses:
        variable = next((names[name] for name in _variables_for(typed) if name in names), "")
        if variable and typed.host not in settings.exempt:
            replies[typed] = Proxied(typed.text, variable, False, "no reply")
            thread = threading.Thread(target=ask, args=(typed, variable), daemon=True)
            try:
                thread.start()
                threads.append(thread)
            except RuntimeError:
                replies[typed] = Proxied(typed.text, variable, None, "no thread could be started to ask it")
    deadline = time.monotonic() + timeout
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    return list(replies.values())


def _variables_for(typed: Typed) -> Sequence[str]:
    scheme = typed.text.lower().partition("://")[0]
    if scheme in ("http", "https"):
        return f"{scheme}_proxy", "all_proxy"
    return "https_proxy", "http_proxy", "all_proxy"  # in gRPC's order


def _connect(typed: Typed, variable: str, timeout: float, prove: Proof) -> Proxied:
    """No reply quotes the variable's value or the proxy's words, as they may hold a password."""
    url = os.environ[variable].strip()
    target = f"[{typed.host}]:{typed.port}" if ":" in typed.host else f"{typed.host}:{typed.port}"
    headers = {"Host": target}
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme != "http" or not parts.hostname or not proxy.host_and_port(url):
            return Proxied(typed.text, variable, None, "only an http://host:port proxy can be tested")
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            headers["Proxy-Authorization"] = "Basic " + base64.b64encode(login).decode()
        with contextlib.closing(
            http.client.HTTPConnection(parts.hostname, parts.port or 80, timeout)
        ) as link:
            link.request("CONNECT", target, headers=headers)
            with link.sock.dup() as sock, link.getresponse() as response:
                status = response.status
                if prove and status // 100 == 2:
                    prove(sock)
    except OSError as error:
        return Proxied(typed.text, variable, False, error.strerror or "no reply")
    except (ValueError, http.client.HTTPException):
        return Proxied(typed.text, variable, None, "its address or its reply cannot be read")
    is_open = status == 407 or (status in _REFUSALS and typed.text.lower().startswith("http://"))
    return Proxied(typed.text, variable, None if is_open else status // 100 == 2, f"HTTP status {status}")
