import json
import shutil
import subprocess
from pathlib import Path

import pytest

from agent.findings.causes.paths import NET_PROXY
from agent.findings.finding import WARNING, Finding
from coordinator.diagnosis import reporting
from coordinator.errors import BadInput
from coordinator.workloads import TOOLS
from probes.plan import Address
from tests.coordinator.render.command import command
from tests.synthetic import build, nodes

RELEASED = Path(__file__).parents[2] / "contract/released/runs"


@pytest.fixture
def advice(tmp_path):
    """Builds a run, and returns a function from a tool to its advice."""

    def of_run(kinds, plan=None, run=None, probes=("addresses",), **options):
        def edit_run(recorded):
            hosts = [node._replace(host=f"cn0{node.name[1:]}") for node in recorded.nodes]
            return recorded._replace(plan=recorded.plan._replace(**plan or {}), nodes=hosts, **run or {})

        folder = build(
            tmp_path / str(len(list(tmp_path.iterdir()))), kinds, probes=probes, edit_run=edit_run, **options
        )
        return lambda tool: command("report", folder, "--for", tool).text

    return of_run


def in_effect(text):
    return "\n".join(line for line in text.splitlines() if line and not line.startswith("#"))


def remarks(text):
    return " ".join(line[2:].strip() for line in text.splitlines() if line.startswith("#"))


def renaming(node, old, new):
    def edit(name, result):
        seen = result["observations"]["addresses"]
        for each in (*seen["local"], *seen["dials"]) if name == node else ():
            each["interface"] = new if each["interface"] == old else each["interface"]

    return edit


def test_each_tool_gets_its_own_words(advice):
    for_tool = advice(nodes(healthy=1, ib_only=1), ports=(50000, 50001, 50002))

    lines = {tool: in_effect(for_tool(tool)).splitlines() for tool in TOOLS}

    assert lines.pop("openmpi")[:2] == [
        f"export OMPI_MCA_{part}_tcp_if_include=ib0" for part in ("btl", "oob")
    ]
    assert lines.pop("torch")[0] == "export GLOO_SOCKET_IFNAME=ib0"
    assert lines == {
        "ray": [
            'RAY_HEAD_OPTIONS="--node-ip-address=10.2.0.1 --port=6379"',
            'RAY_WORKER_OPTIONS="--address=10.2.0.1:6379"',
        ],
        "parsl": [
            "from parsl.addresses import address_by_interface",
            *("settings = dict(", '    address=address_by_interface("ib0"),'),
            *("    worker_port_range=(50000, 50002),", ")"),
        ],
        "dask": [
            *("settings = dict(", '    interface="ib0",'),
            *('    scheduler_options={"interface": "ib0", "port": 50000},', ")"),
        ],
        "swift": [
            'site.mysite.execution.options.internalHostName: "10.2.0.1"',
            'TCPPortRange: "50000, 50002"',
        ],
        "nccl": ["export NCCL_SOCKET_IFNAME==ib0"],
        "condor": ["NETWORK_INTERFACE = ib0"],
        "env": [
            *("export DIALBACK_ADDRESS=10.2.0.1", "export DIALBACK_PORT=50000"),
            *("export DIALBACK_PORT_RANGE=50000-50002", "export DIALBACK_LOGIN_INTERFACE=ib0"),
            *("export DIALBACK_NODE_INTERFACE=ib0", "export DIALBACK_EXCLUDE=''"),
        ],
    }
    assert "Every port of 50000-50002 passed" in remarks(for_tool("parsl"))
    assert "No single setting" not in for_tool("parsl")


def test_unrelated_ports_are_no_range_and_a_sample_is_called_one(advice):
    ports = (50000, 50050, 50099)
    unrelated = advice(nodes(healthy=1), ports=ports)
    sampled = advice(nodes(healthy=1), {"settings": {"ports": {"low": 50000, "high": 50099}}}, ports=ports)

    assert "worker_port=50000," in in_effect(unrelated("parsl"))
    assert "TCPPortRange" not in in_effect(unrelated("swift"))
    assert "worker_port_range=(50000, 50099)," in in_effect(sampled("parsl"))
    assert "a sample of 3" in remarks(sampled("parsl"))


def test_a_range_never_spans_a_port_that_failed(advice):
    def block_the_middle(_, result):
        for dial in result["observations"]["addresses"]["dials"]:
            if dial["port"] == 50050:
                dial["attempts"] = [{"began": 0, "seconds": 2, "reached": "nothing", "error": "timeout"}]

    plan = {"settings": {"ports": {"low": 50000, "high": 50099}}}
    for_tool = advice(nodes(healthy=1), plan, ports=(50000, 50050, 50099), edit=block_the_middle)

    assert "worker_port=50000," in in_effect(for_tool("parsl"))


def test_each_group_gets_its_settings_and_its_exclusions(advice):
    text = advice(nodes(ib_only=2, eth_only=1, cut_off=1, queued=1), run={"scheduler": "slurm"})("condor")

    preface, first, second = text.split("\n\n")
    assert "No single setting serves all nodes" in preface
    assert "Not tested, and so not excluded either: n5" in preface
    assert in_effect(text) == "NETWORK_INTERFACE = ib0"
    assert "#SBATCH --exclude=cn[03-04]" in first
    assert "# NETWORK_INTERFACE = eth0\n" in second
    assert "#SBATCH --exclude=cn[01-02,04]" in second


def test_a_node_that_connects_and_has_another_error_is_excluded(advice):
    def without_its_user(name, result):
        if name == "n2":
            result["observations"]["system"]["account"]["name"] = ""

    text = advice(nodes(healthy=2), probes=("addresses", "system"), edit=without_its_user)("env")

    assert "DIALBACK_EXCLUDE=cn02" in text
    assert "workers may fail: node.user-unknown" in remarks(text)


def test_an_interface_with_two_addresses_is_not_named(advice):
    def second_address(_, result):
        result["observations"]["addresses"]["local"].insert(
            0, {"interface": "ib0", "address": "10.9.0.5", "prefix": 24}
        )

    addresses = [Address("10.9.0.1", "ib0"), Address("10.2.0.1", "ib0")]
    for_tool = advice(nodes(ib_only=1), {"addresses": addresses}, edit=second_address)

    assert 'address="10.2.0.1",' in for_tool("parsl")
    assert '"host": "10.2.0.1"' in for_tool("dask")
    assert "ib0" not in in_effect(for_tool("dask") + for_tool("condor"))
    assert "btl_tcp_if_include=10.2.0.0/16\n" in for_tool("openmpi")


def test_interface_names_may_differ_between_the_ends_and_among_nodes(advice):
    ends = advice(nodes(ib_only=1), edit=renaming("n1", "ib0", "hsn0"))
    among = advice(nodes(ib_only=2), edit=renaming("n1", "ib0", "hsn0"))

    assert '    interface="hsn0",\n    scheduler_options={"interface": "ib0"' in ends("dask")
    assert "On these nodes it is `NETWORK_INTERFACE = hsn0`" in ends("condor")
    assert "interface=" not in among("dask")
    assert "btl_tcp_if_include=10.2.0.0/16\n" in among("openmpi")
    assert in_effect(among("nccl")) == "export NCCL_SOCKET_IFNAME==hsn0,ib0"


def test_a_bridge_within_the_nodes_subnet_is_cut_out_of_it(advice):
    def with_bridge(name, result):
        renaming("n1", "ib0", "hsn0")(name, result)
        bridge = {"interface": "docker0", "address": "10.2.192.1", "prefix": 18}
        result["observations"]["addresses"]["local"].append(bridge)

    text = advice(nodes(ib_only=2), edit=with_bridge)("openmpi")

    assert "btl_tcp_if_include=10.2.0.0/17,10.2.128.0/18\n" in text


def test_parsl_gets_an_address_where_only_a_name_was_tested(advice):
    assert 'address="10.1.0.1",' in advice(nodes(healthy=1), {"addresses": [Address("login", named=True)]})(
        "parsl"
    )


def test_a_grouped_run_excludes_by_the_attribute(tmp_path):
    def by_site(run):
        jobs = [job._replace(group=site) for job, site in zip(run.jobs, ("East", "West"), strict=True)]
        return run._replace(scheduler="condor", group_by="GLIDEIN_Site", jobs=jobs)

    run = build(tmp_path, nodes(healthy=1, cut_off=1), edit_run=by_site)
    text = command("report", run, "--for", "env").text

    assert 'requirements = stringListIMember(TARGET.GLIDEIN_Site, "West") =!= true' in text


def test_a_group_with_one_node_that_is_cut_off_is_left_out(tmp_path):
    def by_site(run):
        jobs = [
            job._replace(group=site) for job, site in zip(run.jobs, ("East", "West", "West"), strict=True)
        ]
        return run._replace(scheduler="condor", group_by="GLIDEIN_Site", jobs=jobs)

    run = build(tmp_path, nodes(healthy=2, cut_off=1), edit_run=by_site)

    assert json.loads(command("report", run, "--format", "json").text)["remedy"]["exclude"] == ["West"]
    assert 'TARGET.GLIDEIN_Site, "West")' in command("report", run, "--for", "env").text


def test_dask_listens_on_the_address_that_a_name_had_on_the_nodes(advice):
    text = advice(nodes(healthy=1), {"addresses": [Address("login", named=True)]})("dask")

    assert '"host": "10.1.0.1"' in text


def test_ray_keeps_the_one_port_that_was_named_and_says_what_was_not_tested(tmp_path):
    text = command("report", shutil.copytree(RELEASED / "slurm", tmp_path / "run"), "--for", "ray").text

    assert 'RAY_WORKER_OPTIONS="--address=10.1.0.1:23456"' in text
    assert "only port 23456 passed: the others were NOT TESTED" in remarks(text)


def test_a_node_that_met_no_other_is_untested_and_not_excluded(tmp_path):
    text = command("report", shutil.copytree(RELEASED / "openpbs", tmp_path / "run"), "--for", "openmpi").text

    assert "Not tested, and so not excluded either: n2." in text
    assert "Avoid these" not in text


@pytest.mark.parametrize(("tool", "state"), [("parsl", "ok"), ("condor", "ok"), ("dask", "untested")])
def test_a_pilot_vouches_only_for_connections_from_its_node(tmp_path, tool, state):
    run = shutil.copytree(RELEASED / "pilots", tmp_path / "run")

    report = json.loads(command("report", run, "--workload", tool, "--format", "json").text)

    assert report["nodes"]["n1"]["state"] == state


def test_an_untested_node_does_not_speak_against_any_workload(tmp_path):
    def n1_dials_nothing(name, result):
        if name == "n1":
            result["observations"]["addresses"].update(dials=[], lookups=[])

    text = command("report", build(tmp_path, nodes(healthy=3), edit=n1_dials_nothing)).text

    assert "Workloads on the other nodes: parsl" in text
    assert "would not work" not in " ".join(text.split())


def test_each_part_of_the_prelude_stays_whole(advice, monkeypatch):
    parts = [f"set +u\nsource {name}\nset -u" for name in "ab"]
    found = [Finding(NET_PROXY, WARNING, part, part, nodes=("n1",), prelude=part) for part in parts]
    monkeypatch.setattr(reporting, "RULES", [("proxy", lambda _: found)])

    text = advice(nodes(healthy=1))("env")

    assert all(part in text for part in parts)


@pytest.mark.parametrize(("host", "is_printed"), [("manager", True), ("$(touch x)", False)])
def test_a_pilot_cannot_put_code_in_the_prelude(advice, host, is_printed):
    def as_pilot(_, result):
        seen = result["observations"]
        dial = next(each for each in seen["addresses"]["dials"] if each["host"] == "10.1.0.1")
        seen["proxy"] = {"proxies": {"http_proxy": "proxy:3128"}}
        seen["service"] = {
            "addresses": [{"text": host, "host": host, "port": dial["port"]}],
            "timeout": 2,
            "dials": [dial],
            "lookups": [{"name": host, "addresses": ["10.1.0.1"], "seconds": 0}],
        }

    text = advice(nodes(healthy=1), probes=("addresses", "proxy"), edit=as_pilot)("env")

    assert (f',{host}"' in text) == is_printed


def test_a_node_cannot_put_code_in_the_settings(advice, tmp_path):
    for_tool = advice(nodes(ib_only=1), edit=renaming("n1", "ib0", '";touch x;"\n'))

    for tool in TOOLS:
        assert "touch" not in in_effect(for_tool(tool))
    script = for_tool("env") + 'echo "$DIALBACK_ADDRESS"'
    assert subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True).stdout == b"10.2.0.1\n"


def test_a_pilot_that_dialled_nothing_is_not_tested(advice):
    def n1_as_pilot(name, result):
        if name == "n1":
            result.update(job="", observations={})

    among_others = advice(nodes(healthy=2), edit=n1_as_pilot)("env")
    alone = advice(nodes(healthy=1), edit=n1_as_pilot)("env")

    assert "Not tested, and so not excluded either: n1." in among_others
    assert "Nothing was seen to work" not in among_others
    assert "Leave these out" not in among_others
    assert "No address of the login node was tested" in alone


def test_nothing_is_set_where_nothing_worked(tmp_path):
    done = command("report", build(tmp_path, nodes(cut_off=1)), "--for", "parsl")

    assert (done.exit, in_effect(done.text)) == (1, "")
    assert "No setting was seen to work" in done.text


@pytest.mark.parametrize("other", [["--redact"], ["--format", "json"]])
def test_settings_have_one_form(other):
    with pytest.raises(BadInput, match=" ".join(other)):
        command("report", "--for", "dask", *other)
