"""Who is let in, and how much they may take."""

import contextlib
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent import delivery
from agent.framing import LARGEST_RESULT
from coordinator.collector.routes import CANCEL_PATH, STATUS_PATH
from coordinator.runs.keys import new_keys
from probes.context import CollectorEndpoints
from probes.network import channel, protocol
from tests.coordinator.collector.serving import TIMEOUT, Served, peak_megabytes


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """It would wait longer than the tests do, so a refusal that they see did not wait for a deadline."""
    with Served(tmp_path_factory.mktemp("guards")) as served:
        yield served.serve(files=400, server={"HEAD_DEADLINE": 600, "BODY_DEADLINE": 600})


@pytest.fixture
def fresh(tmp_path):
    with Served(tmp_path) as served:
        yield served


def delivers(served):
    home, result = CollectorEndpoints(), served.result()
    home.add(served.endpoint)
    outcome = delivery.to_collector(result, served.plan, home, TIMEOUT)
    return outcome.startswith(delivery.ACKNOWLEDGED) and served.stored()[result["id"]] == result


def status_of(served, data):
    with served.connect() as tls:
        tls.sendall(data)
        return int(tls.recv(4096).split()[1])


def with_body(served, body):
    return served.head(f"Content-Length: {len(body)}") + body


def test_only_this_run_s_token_adds_a_result(served):
    result, token = served.result(), served.plan.token
    for wrong in ("", token[:-1], token + "x", token.swapcase(), new_keys().token):
        assert served.post(result, token=wrong).status == 401
    assert status_of(served, b"POST /v1/results HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n") == 401
    assert served.post(None, "/v1/unknown", token="").status == 401  # a stranger learns no route
    assert served.post(result, token=served.keys.control).status == 403
    assert served.post(result | {"run": "another"}).status == 400
    assert result["id"] not in served.stored()
    assert delivers(served)


def test_another_run_s_token_is_refused(served, fresh):
    assert served.post(served.result(), token=fresh.plan.token).status == 401
    with pytest.raises(OSError, match="another certificate"):  # and its agents would not even send it
        channel.call(fresh.plan, served.endpoint, delivery.RESULTS_PATH, None, TIMEOUT)


def test_an_agent_s_token_neither_controls_nor_reads_nor_replaces(served):
    assert [served.post(None, path).status for path in (CANCEL_PATH, STATUS_PATH)] == [403, 403]
    assert served.post(None, STATUS_PATH, token=served.keys.control).status == 200
    assert status_of(served, served.head().replace(b"POST", b"GET")) == 405
    first = served.result()
    assert [served.post(each).status for each in (first, first | {"node": "forged"})] == [200, 200]
    assert served.stored()[first["id"]] == first


def test_a_token_expires(fresh):
    fresh.serve(routes={"time": FarFuture})
    for path in (delivery.RESULTS_PATH, protocol.HELLO_PATH):
        assert fresh.post(fresh.result(), path) == (401, {"error": "the token has expired"})
    assert fresh.post(None, STATUS_PATH, token=fresh.keys.control).status == 200


class FarFuture:
    @staticmethod
    def time():
        return time.time() + 31 * 24 * 3600


def test_plain_http_gets_no_answer(served):
    result = served.result()
    with socket.create_connection(served.endpoint, TIMEOUT) as plain, contextlib.suppress(ConnectionError):
        plain.sendall(with_body(served, json.dumps(result).encode()))
        assert b"HTTP" not in plain.recv(4096)
    assert delivers(served)
    assert result["id"] not in served.stored()


def test_oversized_requests_are_refused_before_they_end(served):
    chunk = b"10000\r\n" + 0x10000 * b" " + b"\r\n"
    assert status_of(served, served.head(f"Content-Length: {LARGEST_RESULT + 1}")) == 413
    assert status_of(served, served.head("Content-Length: 5000", path=protocol.HELLO_PATH)) == 413
    assert status_of(served, served.head("Transfer-Encoding: chunked") + 17 * chunk) == 413
    assert status_of(served, served.head("Padding: " + 9000 * "x")) == 431
    assert status_of(served, b"POST /" + 9000 * b"x") == 431
    assert served.post(served.result(log=[(LARGEST_RESULT - 1000) * "x"])).status == 200


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{", b"\xff", 100_000 * b"[", 30 * b"[" + 30 * b"]", 5000 * b"9"],
    ids=lambda body: f"{body[:2]}-{len(body)}",
)
def test_a_body_that_is_no_result(served, body):
    assert status_of(served, with_body(served, body)) == 400


def test_what_is_stored_can_be_read_again(served):
    deep = json.loads(30 * "[" + 30 * "]")
    assert "nested" in served.post(served.result(observations={"x": deep})).body["error"]
    assert served.post(served.result(id=65 * "x")).status == 400
    result = served.result(id="null", node="é\n\u2028")
    text = json.dumps(result, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert status_of(served, with_body(served, text.encode("utf-16"))) == 400
    assert status_of(served, with_body(served, text.encode())) == 200
    assert served.stored()["null"] == result


def test_dripping_does_not_put_off_a_deadline(fresh):
    fresh.serve(server={"HEAD_DEADLINE": 0.5, "BODY_DEADLINE": 0.5})

    def is_cut_off(opening):
        with contextlib.suppress(OSError):
            with socket.create_connection(fresh.endpoint) if opening[0] == 0x16 else fresh.connect() as sock:
                sock.sendall(opening)
                for _ in range(1000):
                    sock.sendall(b"x")
                    time.sleep(0.02)
            return False
        return True

    openings = (b"\x16\x03\x01\x20\x00", b"POST /", fresh.head("Content-Length: 9000"))  # TLS, head, body
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(is_cut_off, openings))
    assert delivers(fresh)


def test_agents_get_through_a_flood_of_idle_connections(served):
    with contextlib.ExitStack() as flood:
        for _ in range(3):  # to three times the collector's room
            for _ in range(200):
                flood.enter_context(socket.create_connection(served.endpoint, TIMEOUT))
            assert delivers(served)


def test_agents_get_through_idle_connections_that_began_a_handshake(fresh):
    fresh.serve(files=64, server={"HEAD_DEADLINE": 600}, **{"admission:PeerState.NO_TOKEN": {"_value_": 0.2}})
    with contextlib.ExitStack() as flood:
        for _ in range(100):
            flood.enter_context(socket.create_connection(fresh.endpoint, TIMEOUT)).sendall(b"\x16")
        assert delivers(fresh)


@pytest.mark.parametrize("limit", [{"MAX_RESULTS": 2}, {"MAX_RESULT_BYTES": 3000}])
def test_the_quota_holds_across_a_restart(fresh, limit):
    def statuses():
        return [fresh.post(fresh.result(log=[1500 * "x"])).status for _ in range(3)]

    fresh.serve(routes=limit)
    assert statuses() == [200, 200, 429]
    fresh.kill()
    fresh.serve(routes=limit)
    assert (statuses(), len(fresh.stored())) == ([429, 429, 429], 2)


def test_many_large_bodies_at_once_take_little_memory(served):
    before = peak_megabytes(served.process.pid)
    unfinished = served.head(f"Content-Length: {LARGEST_RESULT}") + (LARGEST_RESULT - 1) * b" "
    with contextlib.ExitStack() as held:
        for _ in range(100):
            tls = held.enter_context(served.connect())
            tls.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, LARGEST_RESULT)
            tls.settimeout(0.005)
            with contextlib.suppress(TimeoutError):  # it is not reading this one
                tls.sendall(unfinished)
        assert delivers(served)
        assert peak_megabytes(served.process.pid) - before < 50
