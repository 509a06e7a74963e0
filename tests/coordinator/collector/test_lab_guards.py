"""The agents' token does not make the collector, or another agent, dial a third host."""

import json
import sys

from coordinator.runs.keys import Keys
from tests.lab import wait_until
from tests.probes.network.staging import serve

CLIENT = """
import json, sys
from probes.codec import decode
from probes.context import Endpoint
from probes.network.channel import call
from probes.plan import Plan
plan, requests = json.load(sys.stdin)
replies = [call(decode(Plan, plan), Endpoint("10.1.0.1", 40000), path, body, 30) for path, body in requests]
print(json.dumps(replies))
"""
COUNTING = "table ip seen { chain input { type filter hook input priority 0; tcp flags syn counter; }; }"


def test_only_the_address_that_asks_is_dialled(lab):
    login = lab.host("login", eth0="10.1.0.1/24")
    n1 = lab.host("n1", eth0="10.1.0.11/24")
    bystander = lab.host("bystander", eth0="10.1.0.99/24", dialback=False)
    bystander.nft(COUNTING)
    n1.listen(5000)
    options = ("--port", "40000", "--probes", "inbound,peers", "--dir", "run")
    login.coordinator("generate", *lab.shell_options([n1]), *options, check=True)
    login.start("coordinator", "serve", "run")
    wait_until(lambda: n1.dial("10.1.0.1", 40000) == "ok")
    plan = json.loads(login.read("run/private/pilot.json"))
    job = json.loads(login.read("run/run.json"))["jobs"][0]["name"]

    def statuses(*requests, plan=plan):
        done = n1.run(sys.executable, "-c", CLIENT, input=json.dumps([plan, requests]), check=True)
        return [status for status, _ in json.loads(done.stdout)]

    own = {"address": n1.address, "port": 5000}
    others = [own | {"address": address} for address in (bystander.address, "bystander", "127.0.0.1", "")]
    others += [own | {"port": port} for port in (22, 0, -1, 65536)]
    assert set(statuses(*(("/v1/dial-back", door) for door in others))) == {403}
    assert set(statuses(*(("/v1/meet", {"job": job, "door": door}) for door in others))) == {403}
    assert statuses(
        ("/v1/meet", {"job": "", "door": own}),
        ("/v1/dial-back", {"address": n1.address, "port": "5000"}),
        ("/v1/hold", None),  # not in this plan
        ("/v1/meet", {"job": job, "door": own}),
    ) == [403, 400, 404, 200]
    assert statuses(("/v1/dial-back", own), plan=plan | {"token": "another"}) == [401]
    job_key = Keys(**json.loads(login.read("run/private/keys.json"))).job
    sample = own | {"sample": [5000, 5001], "key": job_key}
    changes = ({"key": plan["token"]}, {"address": bystander.address}, {"sample": [22]}, {}, {})
    assert statuses(*(("/v1/dial-back", sample | each) for each in changes)) == [403, 403, 403, 200, 429]
    many = [("/v1/dial-back", own | {"port": port}) for port in range(5000, 5018)]
    assert statuses(*many) == 16 * [200] + 2 * [429]
    assert "packets 0 " in bystander.root("nft", "list", "table", "ip", "seen").stdout


RECORDER = """
import socket
server = socket.create_server(("", 5000))
print(flush=True)
connection = server.accept()[0]
received = connection.recv(4096)
connection.sendall(bytes(4096))
try:
    while more := connection.recv(4096):
        received += more
except OSError:
    pass
print(len(received))
"""


def test_the_token_aims_no_agent_and_a_whole_job_script_gets_one_greeting_on_its_own_subnet(lab):
    login = lab.host("login", eth0="10.1.0.1/24")
    n1 = lab.host("n1", eth0="10.1.0.11/24", ib0="10.2.0.11/24")
    n2 = lab.host("n2", eth0="10.1.0.12/24")
    router = lab.router(near="10.1.0.254/24", far="10.9.0.254/24")
    neighbour = lab.host("neighbour", ib0="10.2.0.99/24", dialback=False)
    distant = lab.host("distant", eth0="10.9.0.99/24", dialback=False)
    n1.route(via=router)
    for host in (neighbour, distant):
        host.nft(COUNTING)
    recorder = serve(neighbour, RECORDER)
    options = ("--port", "40000", "--probes", "peers", "--dir", "run")
    login.coordinator("generate", *lab.shell_options([n1, n2]), *options, check=True)
    login.start("coordinator", "serve", "run")
    wait_until(lambda: n1.dial("10.1.0.1", 40000) == "ok")
    plan = json.loads(login.read("run/private/pilot.json"))
    jobs = [job["name"] for job in json.loads(login.read("run/run.json"))["jobs"]]
    job_key = Keys(**json.loads(login.read("run/private/keys.json"))).job
    assert job_key not in login.read("run/private/pilot.json") + login.read("run/run.json")

    offers = [
        {"address": n2.address, "port": 22},
        {"address": neighbour.address, "port": 5000, "range_port": 22},
        {"address": distant.address, "port": 5000},
    ]
    member = {"id": "0", "hostname": "n2", "offers": offers, "routed": distant.address}
    keys = ("", plan["token"], job_key)
    requests = [("/v1/meet", {"job": jobs[1], "member": member, "key": key}) for key in keys]
    n1.write("job.sh", login.read("run/private/job.sh"))
    agent = n1.start("sh", "job.sh", jobs[0], "n1")
    done = n2.run(sys.executable, "-c", CLIENT, input=json.dumps([plan, requests]), check=True)
    agent.communicate()

    assert [status for status, _ in json.loads(done.stdout)] == [403, 403, 200]
    assert recorder.communicate()[0].strip() == "32"
    assert "packets 1 " in neighbour.root("nft", "list", "table", "ip", "seen").stdout
    assert "packets 0 " in distant.root("nft", "list", "table", "ip", "seen").stdout
