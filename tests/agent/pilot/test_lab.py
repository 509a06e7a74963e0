"""Pilots on nodes that have only the single-file agent."""

import json
import signal

import pytest

from coordinator.packing import zipapp
from tests.lab import pythons, wait_until
from tests.lab.report import Report

PORT = 50000
SERVICE = f"10.2.0.1:{PORT}"
RUN = ("--run", "pilot.json")


@pytest.fixture
def hosts(lab):
    login = lab.host("login", eth0="10.1.0.1/24", ib0="10.2.0.1/24")
    nodes = [lab.host(f"n{n}", eth0=f"10.1.0.1{n}/24", ib0=f"10.2.0.1{n}/24", dialback=False) for n in (1, 2)]
    login.listen(PORT)
    for node in nodes:
        node.write("agent.pyz", zipapp())
    return login, *nodes


def agent(node, *words, **options):
    return node.run("python3", "agent.pyz", *words, **options)


def check(node, *words, **options):
    return Report(agent(node, "check", "--dial-timeout", "1", "--format", "json", *words, **options))


def generate(login, nodes, *options):
    login.coordinator("generate", "--dir", "run", *options, check=True)
    for node in nodes:
        node.write("pilot.json", login.read("run/private/pilot.json"))


def serve(login):
    server = login.start("coordinator", "serve", "run")
    assert "Collecting" in server.stderr.readline()
    return server


def test_each_address_gets_its_outcome_and_one_that_works_is_enough(hosts):
    login, n1, n2 = hosts
    n2.use_python(pythons.oldest())
    login.block(address="10.1.0.1", ports=PORT)
    login.block(source=n2, address="10.2.0.1", how="prohibit")
    n1.resolves("alias", "127.0.1.1")
    outcomes = {
        f"10.1.0.1:{PORT}": "net.dropped",
        "10.2.0.1:9": "net.refused",
        f"10.9.0.1:{PORT}": "net.no-route",
        f"gone:{PORT}": "dns.unresolved",
        f"127.0.0.1:{PORT}": "net.own-address",
        f"alias:{PORT}": "dns.loopback",
        SERVICE: "ok",
    }

    one_works, none_works = (check(node, ",".join(outcomes)) for node in (n1, n2))

    assert (one_works.exit, one_works.verdict) == (0, "ok"), one_works
    assert {f"{a['host']}:{a['port']}": a["outcome"] for a in one_works.nodes["n1"]["addresses"]} == outcomes
    assert (none_works.exit, none_works.states) == (1, {"n2": "failed"})
    assert none_works.findings[0]["code"] == "net.no-working-address"
    assert none_works.outcome(n2, "10.2.0.1", PORT) == "net.prohibited"


def test_pick_awaits_no_dropped_address_and_takes_its_own_last(hosts):
    login, n1, n2 = hosts
    login.block(address="10.1.0.1")
    n1.listen(PORT)
    own = f"127.0.0.1:{PORT},n1:{PORT}"

    def pick(node, addresses, timeout):
        return agent(node, "pick", addresses, "--dial-timeout", timeout).stdout.strip()

    # Waiting out the dial timeout would pass the limit that the lab sets on a command.
    assert pick(n1, f"{own},10.1.0.1:{PORT},http://{SERVICE}", 3600) == f"http://{SERVICE}"
    assert pick(n1, f"127.0.0.1:9,n1:{PORT}", 3600) == f"n1:{PORT}"
    assert pick(n1, f"10.1.0.1:{PORT},n1:{PORT}", 0.5) == f"n1:{PORT}"
    assert check(n1, f"10.1.0.1:{PORT},{own}").finding("net.own-address", severity="warning")

    waiting = n2.start(
        "python3", "agent.pyz", "exec", f"10.1.0.1:{PORT}", "--dial-timeout", 3600, "--", "true"
    )
    wait_until(lambda: len(n2.processes()) == 2, "the agent to start dialling")
    waiting.terminate()
    assert waiting.wait(60) == -signal.SIGTERM
    wait_until(lambda: not n2.processes(), "the agent's child to end")


def test_the_worker_is_not_led_astray_by_a_name_or_a_proxy(hosts):
    login, n1, _ = hosts
    login.block(address="10.1.0.1", ports=PORT)
    n1.resolves("head", "10.1.0.1", "10.2.0.1")
    n1.resolves("sound", "10.2.0.1", "10.1.0.1")
    head, sound = f"head:{PORT}", f"sound:{PORT}"

    for better in (SERVICE, sound):
        assert agent(n1, "pick", f"{head},{better}", "--dial-timeout", 3600).stdout == f"{better}\n"
    last_resort = agent(n1, "exec", head, "--dial-timeout", 1, "--", "echo", "{address}")
    assert last_resort.stdout == f"{head}\n"
    assert "dns.mismatch" in last_resort.stderr
    assert SERVICE in check(n1, head).finding("dns.mismatch", severity="warning")["fix"]
    spared = check(n1, f"{head},{sound}")
    assert (spared.verdict, spared.finding("dns.mismatch")["subject"]) == ("ok", head)

    proxied = {"http_proxy": "http://10.2.0.99:3128"}
    diverted = check(n1, f"http://{SERVICE}", "--fail-on", "net.proxy", env=proxied)
    assert (diverted.exit, diverted.finding("net.proxy")["subject"]) == (1, "10.2.0.1")
    assert check(n1, f"http://{SERVICE}", env={**proxied, "no_proxy": "10.2.0.0/24"}).verdict == "ok"


def test_a_run_takes_no_check_away_and_its_targets_delay_no_worker(hosts):
    login, n1, n2 = hosts
    targets = ("--target", "10.1.0.1:9", "--target", f"login:{PORT}")
    generate(login, (n1, n2), "--pilots", "--probes", "addresses", *targets)
    serve(login)
    login.block(ports=9)
    n1.tmpfs("/mnt/scratch", "size=4k,mode=1777")
    n1.run("sh", "-c", "head -c 9000 /dev/zero >/mnt/scratch/filler")
    proxied = {"http_proxy": "http://10.2.0.99:3128", "no_proxy": "10.2.0.1"}

    full = check(n1, SERVICE, *RUN, "--fail-on", "fs.full", env={**proxied, "TMPDIR": "/mnt/scratch"})
    assert full.exit == 1, full
    assert full.finding("net.dropped", subject="10.1.0.1:9")
    assert full.finding("net.proxy")["subject"] == "login"
    assert "net.proxy" not in check(n1, SERVICE, *RUN, env={**proxied, "no_proxy": "10.2.0.1,login"}).codes()

    assert agent(n2, "exec", SERVICE, *RUN, "--", "echo", "ran").stdout == "ran\n"
    assert login.report("report", "run").states == {"n1": "failed", "n2": "ok"}


def test_exec_works_at_the_process_limit(hosts):
    _, n1, _ = hosts
    words = ("python3", "agent.pyz", "exec", f"login:{PORT}", "--", "echo", "{host}")
    done = n1.run("prlimit", "--nproc=1", *words)
    assert (done.returncode, done.stdout) == (0, "login\n")
    assert "answers" in done.stderr


@pytest.mark.parametrize("kind", ["pilots", "plain"])
def test_the_report_shows_each_nodes_latest_state(kind, lab, hosts):
    login, n1, n2 = hosts
    generate(login, (n1, n2), *(["--pilots"] if kind == "pilots" else lab.shell_options([n1, n2])))
    serve(login)
    login.block(source=n2, ports=PORT)

    assert check(n1, *RUN).nodes["n1"]["via"] == ["network"]
    assert agent(n2, "exec", SERVICE, *RUN, "--dial-timeout", "1", "--", "true").returncode == 125
    broken = login.report("report", "run")
    assert broken.states == {"n1": "ok", "n2": "failed"}, broken
    assert broken.finding("net.dropped", subject=SERVICE)["nodes"] == ["n2"]

    login.unblock()
    assert agent(n2, "pick", SERVICE, *RUN).stdout == f"{SERVICE}\n"
    fixed = login.report("report", "run")
    assert (fixed.exit, fixed.states) == (0, {"n1": "ok", "n2": "ok"}), fixed
    assert fixed.outcome(n2, "10.2.0.1", PORT) == "ok"
    assert fixed.json["tables"][-1]["rows"] == [[SERVICE, "ok", "n2"]]
    assert "not verified" in " ".join(fixed.json["notes"])
    results = [json.loads(line)["result"] for line in login.read("run/results.jsonl").splitlines()]
    assert [result["job"] for result in results] == ["", "", ""]


def test_diff_and_advice_claim_only_the_addresses_that_pilots_were_given(hosts):
    login, n1, _ = hosts
    generate(login, (n1,), "--pilots")
    serve(login)

    def run_after(name, *addresses):
        check(n1, *addresses, *RUN, "--dial-timeout", "1")
        login.run("cp", "-r", "run", name, check=True)
        return name

    def kinds(before, after):
        changes = json.loads(login.coordinator("diff", before, after, "--format", "json").stdout)["changes"]
        return {change["kind"] for change in changes} & {"broke", "healed"}

    login.block(ports=PORT)
    dead, none_given = run_after("dead", SERVICE), run_after("none")
    login.unblock()
    fixed = run_after("fixed", SERVICE)

    assert (kinds(dead, none_given), kinds(none_given, dead)) == (set(), set())
    assert (kinds(dead, fixed), kinds(fixed, dead)) == ({"healed"}, {"broke"})
    assert "A pilot does not verify" in " ".join(
        login.coordinator("report", fixed, "--for", "env").stdout.replace("#", "").split()
    )
    assert "from pilots" in login.coordinator("report", fixed, "--redact").stdout


def test_an_absent_collector_is_no_fault_of_the_node(hosts):
    login, n1, n2 = hosts
    generate(login, (n1, n2), "--pilots", "--port", "40000", "--dial-timeout", "3600")
    login.block(source=n2, ports=40000)

    alone = check(n1, *RUN)
    assert (alone.exit, alone.states, alone.codes("error")) == (0, {"n1": "untested"}, set()), alone
    assert alone.finding("run.collector-down")
    done = agent(n2, "exec", SERVICE, *RUN, "--dial-timeout", "3600", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "no collector answered" in done.stderr
    # No collector's absence explains dropped packets.
    assert check(n2, *RUN).findings[0]["code"] == "net.no-working-address"


def test_a_result_waits_in_a_shared_folder_and_never_overtakes_a_later_one(lab):
    login, n1 = (
        lab.host(name, eth0=f"10.1.0.{n}/24", shared_home=True) for name, n in (("login", 1), ("n1", 11))
    )
    login.write("agent.pyz", zipapp())
    generate(login, [n1], "--pilots")

    def waiting():
        return len(list(login.path("run/inbox").glob("*.json")))

    n1.root("python3", "agent.pyz", "check", *RUN, "--dial-timeout", "0.2", cwd="/home/alice")
    assert waiting() == 0
    check(n1, *RUN, "--dial-timeout", "0.2")
    assert login.report("report", "run").states == {"n1": "untested"}
    assert check(n1, *RUN, "--dial-timeout", "0.2", "--env", "NEEDED").nodes["n1"]["via"] == ["shared"]
    assert waiting() == 1
    (stale,) = login.path("run/inbox").glob("*.json")
    content = stale.read_text()
    assert login.report("report", "run").finding("env.missing")["nodes"] == ["n1"]

    serve(login)
    wait_until(lambda: not waiting(), "the collector to take the result")
    login.write(f"run/inbox/{stale.name}", content)
    check(n1, *RUN, "--env", "NEEDED", env={"NEEDED": "1"})
    assert waiting() == 0
    assert login.report("report", "run").states == {"n1": "ok"}
