"""What --like takes from an HTCondor submit file, checked against condor_submit where that can be done."""

import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning.job_spec import job_spec_of
from coordinator.schedulers.condor import dialect
from coordinator.schedulers.condor.adapter import Condor as Adapter
from tests.lab import Condor
from tests.support import QUICK, alarms, evidence_of

FILES = {"common.inc": "request_memory = $(base:300)\n", "jobs.txt": "a, 300\nb 300\n", "300.dat": ""}

# Each asks for 300 MB and no GPU.
READABLE = [
    "include : common.inc\nqueue",
    "name = common\n@include ifexist : $(name).inc\nqueue",
    "request_memory = $(mem)\nqueue mem in (300)",
    "request_memory = $(mem)\nmem = 1\nqueue 2 name, mem from (\n# no\na, 300\nb 300\n)",
    "request_memory = $(mem)\nqueue name,mem from jobs.txt",
    "request_memory = $(Item)\nqueue in [1:2] (100, 300, 500)",
    "request_memory = 300\ntransfer_input_files = $(f)\nqueue f matching files *.dat",
    "queue request_memory in 300",
    "request_memory = 300\nif defined gpu\nrequest_gpus = 1\nendif\nqueue",
    "big = no\nif $(big)\nif true\nrequest_gpus = 1\nelse\nrequest_gpus = 2\nendif\n"
    "elif ! defined small\nrequest_memory = 300\nelse\nrequest_memory = 1\nendif\nqueue",
    "request_memory = 300\nif false\nuse template : x\ninclude command : false\nendif\nqueue",
    "if $ENV(DIALBACK_UNSET:true)\nrequest_memory = $ENV(DIALBACK_UNSET:300)\nendif\nqueue",
    "a = 1\nrequest_memory = $(a)\na = 3\na = $(a)00\nqueue",
    "a = 100 * 3\nrequest_memory = $INT(a)\nqueue",
    "which = b\nb = 300\nrequest_memory = $(none:$($(which)))\nqueue",
    "request_memory @=end\n300\n@end\ntext @=end\nrequest_gpus = 1\n@end\nqueue",
    "request_memory = 300\nRequestMemory = 1\nrequest_gpus =\nqueue",
    "request_memory = 1\nqueue 0\nrequest_memory = 300\nqueue\narguments = 2\nqueue\nrequest_gpus = 1",
]

UNREADABLE = [
    ("include command : touch ran", "runs no command"),
    ("include : touch ran |", "runs no command"),
    ("include ifexist command into cache : touch ran", "runs no command"),
    ("request_memory = $(m)\nqueue m from touch ran |", "runs no command"),
    ("include : absent.inc", "no file 'absent.inc'"),
    ("use template : Big", "templates"),
    ("if version >= 9.0\nendif", "cannot tell"),
    ("request_memory = $(mem)", "does not define $(mem)"),
    ("request_memory = $RANDOM_CHOICE(1,2)", "$RANDOM_CHOICE()"),
    ("request_memory = $(a)\na = $(b)\nb = $(a)", "without end"),
    ("request_memory = $(m)\nqueue m in (1GB, 64GB)", "differ"),
    ("request_memory = 100 * $(Process)\nqueue 9", "differ"),
    ("request_gpus = $(n:)\nqueue\nn = 1\nqueue", "differ"),
    ("universe = parallel", "universe = vanilla"),
    ("universe = grid", "universe = vanilla"),
    ("universe = local", "universe = vanilla"),
    ("requirements @=end\nA", "is missing"),
]


@pytest.fixture
def like(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)

    def spec(text, *directives):
        Path("job.sub").write_text(f"executable = /bin/true\n{text}\n")
        return job_spec_of(Options(like=Path("job.sub"), directive=directives), "condor", Adapter)

    return spec


@pytest.fixture(scope="module")
def pool(open_lab):
    """Only n1 shares files with the login host, and only n2 has Java and a plug-in for tape:// addresses."""
    with open_lab(Condor, nodes=2) as pool:
        n1, n2 = pool.nodes
        pool.configure(n1, "FILESYSTEM_DOMAIN = login")
        n2.write("/opt/tape", "#!/bin/sh\necho 'SupportedMethods = \"tape\"'\n", mode=0o755)
        pool.configure(n2, "HasJava = true\nSTARTD_ATTRS = HasJava\nFILETRANSFER_PLUGINS = /opt/tape")
        for name, text in FILES.items():
            pool.login.write(name, text)
        yield pool


@pytest.mark.parametrize("text", READABLE)
def test_a_file_means_what_it_does_to_condor_submit(pool, like, text):
    def requests(commands):
        pool.login.write("dry.sub", f"executable = /bin/true\n{commands}\n")
        ad = pool.login.run("condor_submit", "-dry-run", "-", "dry.sub", check=True).stdout
        return set(re.findall(r"(?mi)^Request(?:Memory|GPUs)=.*", ad))

    taken = [f"{directive.option} = {directive.value}" for directive in like(text).directives]

    assert requests("\n".join([*taken, "queue"])) == requests(text) == {"RequestMemory=300"}


@pytest.mark.parametrize(("text", "why"), UNREADABLE)
def test_what_cannot_be_honoured_is_refused_in_one_line(like, text, why):
    with pytest.raises(BadInput, match=r"^--like job.sub: line 2, .*--directive.*\Z") as refusal:
        like(text)

    assert why in str(refusal.value)
    assert not Path("ran").exists()


def test_a_directive_settles_a_value_that_was_refused(like):
    text = "universe = parallel\nrequest_memory = $(m)\nqueue m in (1GB, 64GB)"

    spec = like(text, "universe = vanilla", "request_memory = 64GB")

    assert (spec.value("universe"), spec.value("request_memory")) == ("vanilla", "64GB")


def test_what_has_no_bearing_on_matching_raises_nothing(like):
    spec = like('arguments = $Fn(x) $(y)\nenvironment = "N=$(x) K=$ENV(K)"\nqueue x in (a, b)')

    assert (spec.value("environment"), spec.notes, spec.probes) == ('"N=a K=$ENV(K)"', [], [])


def test_what_is_left_out_is_named_and_run_times_are_kept(like):
    text = '+JobFlavour = "week"\n+MaxRuntime = 9\ndeferral_time = 5\nrequirements = Left > MY.MaxRuntime'

    spec = like(f'{text}\n+Label = "$(Process)"\nqueue 2')

    assert (spec.value("my.maxruntime"), spec.value("my.jobflavour")) == ("9", '"week"')
    assert dialect.borrow(f"{text}\nqueue").left_out == ["deferral_time"]
    assert "my.label" in spec.notes[0]


def test_an_attribute_cannot_take_the_choice_of_node_away(like):
    assert [(d.option, d.value) for d in like("+Requirements = A").directives] == [("requirements", "A")]
    assert dialect.parse("My.Requirements = A")[0].option == "requirements"


@pytest.mark.parametrize(
    "text",
    [
        "include : job.sub",
        "include : /dev/zero",
        "".join(f"a{n} = $(a{n + 1}:)$(a{n + 1}:)\n" for n in range(25)) + "requirements = $(a0)",
        "requirements = x\n" + "requirements = $(requirements)$(requirements)\n" * 60,
    ],
    ids=["itself", "device", "fan-out", "doubling"],
)
def test_a_file_without_end_is_refused(like, text):
    with pytest.raises(BadInput):
        like(text)


WORDS = [
    "queue ",
    "in ",
    "from ",
    "if ",
    "else",
    "endif",
    "defined ",
    "a",
    " = ",
    " @=a",
    "@a",
    "$(",
    "$INT(",
]
WORDS += [
    "(",
    ")",
    "\n",
    "\\",
    ":",
    ",",
    "[1:]",
    "2",
    "²",
    "\nrequest_x = ",
    "\nuniverse = vm\n",
    "vm_memory",
]


@given(st.lists(st.sampled_from(WORDS)).map("".join))
def test_no_file_breaks_the_reader(text):
    with contextlib.suppress(BadInput):
        assert not any(
            "\n" in directive.value for directive in dialect.borrow(f"executable = x\n{text}").directives
        )


def run_like(pool, text, *options):
    pool.login.write("job.sub", f"executable = /bin/true\n{text}\nqueue\n")
    return pool.login.report("run", "--nodes", "n1,n2", "--like", "job.sub", *QUICK, *options)


def test_a_job_that_transfers_nothing_needs_a_shared_filesystem(pool):
    report = run_like(pool, "should_transfer_files = NO", "--probes", "transfer")

    assert report.states == {"n1": "ok", "n2": "failed"}, report
    assert "should_transfer_files is NO" in evidence_of(report.finding("sched.never-matches"))


def test_a_job_that_transfers_if_needed_runs_with_shared_files_or_a_plug_in(pool):
    report = run_like(pool, "should_transfer_files = IF_NEEDED\ntransfer_input_files = 300.dat, tape://b")

    assert (report.states, alarms(report)) == ({"n1": "ok", "n2": "ok"}, set()), report


def test_a_url_that_no_plug_in_fetches_needs_shared_files(pool):
    report = run_like(pool, "transfer_input_files = other://b")

    assert report.states == {"n1": "ok", "n2": "failed"}, report
    assert "plug-in for other://" in evidence_of(report.finding("sched.never-matches"))


def test_a_universe_and_a_url_each_ask_something_of_the_node(pool):
    transfer = "should_transfer_files = YES\ntransfer_input_files = tape://b"

    report = run_like(pool, f"universe = java\narguments = Main\n{transfer}")

    assert report.states == {"n1": "failed", "n2": "ok"}, report
    assert "no Java" in evidence_of(report.finding("sched.never-matches"))
    assert "tape" in evidence_of(report.finding("sched.never-matches"))


@pytest.mark.parametrize(
    "clause",
    [
        'stringListMember("{}", HasFileTransferPluginMethods)',
        'stringList_regexpMember("^{}", HasFileTransferPluginMethods)',
        'split(HasFileTransferPluginMethods)[0] == "{}"',
    ],
)
@pytest.mark.parametrize("scheme", ["tape", "other"])
def test_check_knows_the_functions_that_the_pool_knows(pool, clause, scheme):
    clause = clause.format(scheme)
    pool.login.write("job.sub", f"executable = /bin/true\nrequirements = {clause}\nqueue\n")
    matches = bool(pool.login.run("condor_status", "-constraint", clause, "-af", "Name").stdout)

    report = pool.login.report("check", "job.sub")

    assert (report.verdict == "ok") == matches == (scheme == "tape"), report


def test_a_vm_job_calls_for_the_vm_probe(pool):
    report = run_like(pool, "universe = vm\nvm_type = kvm\nvm_memory = 512\nvm_disk = a.img:vda:w")

    assert (report.verdict, alarms(report)) == ("failed", {"vm.prerequisite"}), report
    assert "The vm universe itself was not used" in " ".join(report.json["notes"])
