"""One input for each general mechanism, with its right answer (model-labelled), and others of its kind."""

import json
from email.message import EmailMessage
from pathlib import Path

import pytest
from click.testing import CliRunner

from coordinator.cli.explain import explain
from tests.coordinator.explain.texts import explain_text, explain_texts

KINDS = Path(__file__).with_name("kinds")
ANSWERS = {
    "banner": ("fs.full", "/tmp on the node is full"),
    "errno-number": ("fs.not-writable", "read-only filesystem: /srv/condor/spool"),
    "exported-function": ("env.mangled", "unset -f"),
    "firewall-line": ("net.inbound-blocked", "to port 6818"),
    "first-error-first": ("dns.unresolved", "desk7"),
    "locked-memory": ("node.limit", "64 KiB"),
    "loopback-advertised": ("net.own-address", "NCCL_SOCKET_IFNAME"),
    "malformed-address": ("net.bad-address", "srun: job 4410 queued"),
    "nested-fatal": ("container.unusable", "could not create a user namespace"),
    "own-advice": ("log.unexplained", "relay init-keys"),
    "preempted-steps": ("sched.preempted", "not preempted"),
    "reason-in-second-table": ("sched.node-offline", "slurm.conf claims more"),
    "shared-memory-full": ("fs.shm-small", "Moving TMPDIR does not help"),
    "site-rule": ("sched.rejected", "name a project with -P"),
    "windows-password": ("cred.missing", "condor_store_cred add"),
    "wrapped-path": ("transfer.output-missing", "histograms.npz"),
}
OTHERS = [
    ("store: open /data/x.db failed: EDQUOT", "fs.full", "quota"),
    ("fatal: write to /out/a failed (os error 28)", "fs.full", "/out/a"),
    ("worker: cannot connect to tcp://login1:None", "net.bad-address", "login1:None"),
    ("$ qsub a.sh\nJobs here need a licence tag; add -l lic=1.", "sched.rejected", "-l lic=1"),
    ("TERM_RUNLIMIT: job killed after reaching LSF run time limit.", "job.killed", "#BSUB -W"),
    ("#$ -cwd\n\nfailed 37 : qmaster enforced h_rt, h_cpu, or h_vmem limit", "job.killed", "#$ -l h_rt"),
    ("distributed.dask_worker - INFO - Timed out starting worker", "net.dropped", "gave up waiting"),
    ("0.502s: job.exception type=timeout severity=0 resource allocation expired", "job.killed", "#flux: -t"),
    (
        "dialback: x cannot reach the login node at any address\ndialback:   [net.no-working-address]\n"
        "dialback:   Fix: Open port 5000.",
        "net.no-working-address",
        "Open port 5000.",
    ),
    (
        "INFO - Start worker at: tcp://10.1.0.23:38761\n\n"
        "OSError: Timed out trying to connect to tcp://10.1.0.23:38761 after 30 s",
        "net.peer-blocked",
        "--worker-port",
    ),
    ("FATAL: container creation failed: failed to find loop device", "container.unusable", "loop device"),
    ("torch.OutOfMemoryError: CUDA out of memory.", "gpu.unusable", "smaller batches"),
    (
        "ERROR ~ Error executing process > 'A'\n\nCommand error:\n  tool: cannot parse in.fq\n",
        "log.unexplained",
        'is "tool: cannot parse in.fq"',
    ),
    ("ERROR dialback: fs.hung: /home does not answer.", "fs.hung", "/home does not answer"),
]
CASES = [((KINDS / f"{name}.txt").read_text(), *answer) for name, answer in ANSWERS.items()] + OTHERS


@pytest.mark.parametrize(("text", "code", "words"), CASES, ids=[*ANSWERS, *range(len(OTHERS))])
def test_the_first_finding_names_the_cause(text, code, words):
    first = explain_text(text, "log")[0]
    assert first.cause.code == code
    assert words in f"{first.summary} {first.advice}"


def test_only_the_jobs_own_success_is_ok():
    done = (KINDS / "healthy-workflow.txt").read_text()
    assert explain_texts({"log": done}).verdict == "ok"
    assert explain_texts({"log": f"error: could not connect to the cache\n{done}"}).verdict == "ok"
    assert explain_texts({"log": f"{done}upload: cannot sign: key is empty\n"}).verdict == "failed"
    assert explain_texts({"log": f"cp: No space left on device\n{done}"}).verdict == "warning"
    assert explain_texts({"log": "KeyError: 'a'\nJob finished successfully\n"}).verdict == "failed"
    assert explain_texts({"log": "rm: cannot remove a: busy\n" + "step done\n" * 50}).findings == []
    steps = (KINDS / "preempted-steps.txt").read_text()
    assert explain_texts({"log": steps.replace("PREEMPTED", "  RUNNING")}).verdict == "incomplete"


def test_addresses_mean_nothing_without_a_failure():
    for line in ("c01:21:21 [0] NCCL INFO Bootstrap : Using lo:127.0.0.1<0>", "QUEUE_URL=tcp://login1:None"):
        assert explain_text(line, "log") == []


def test_an_orderly_shutdown_excuses_a_cancelled_pilot():
    pilot = {"err": "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-03T09:14:02 ***\n"}
    assert explain_texts(pilot).verdict == "failed"
    assert explain_texts({**pilot, "parsl.log": "[INFO]  DFK cleanup complete\n"}).verdict == "incomplete"


def test_another_schedulers_directive_is_not_advised():
    error = "setenv: command not found\n"
    assert "#PBS -S" in explain_text(f"job.sh: line 2: {error}", "log")[0].advice
    advice = explain_text(f"/home/li/.lsbatch/17.4.shell: line 2: {error}", "log")[0].advice
    assert "#BSUB -L" in advice
    assert "PBS" not in advice


def test_a_prefix_names_the_node_and_stays_in_the_quote():
    (finding,) = explain_text("c01: ready\nc02: cp: No space left on device\n", "log")
    assert (finding.nodes, finding.evidence[0].text[:8]) == (("c02",), "c02: cp:")


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
def test_saved_mail_is_decoded(encoding):
    mail = EmailMessage()
    mail["Subject"] = "job 7"
    mail.set_content(f"cp: {'a' * 60}: No space left on device\n", cte=encoding)
    assert explain_text(mail.as_string(), "mail.eml")[0].cause.code == "fs.full"


def test_a_baseline_shows_what_only_the_bad_job_has(tmp_path):
    shared = "sh: line 1: nvcc: command not found\nstep 1 of 2 on /scratch/{}\n"
    (tmp_path / "good").write_text(shared.format("one") + "Job finished successfully\n")
    (tmp_path / "bad").write_text(shared.format("two") + "licence pool is empty\n")

    def findings(*words):
        done = CliRunner().invoke(explain, [*map(str, words), "--format", "json"], standalone_mode=False)
        return json.loads(done.stdout)["findings"]

    assert findings(tmp_path / "bad")[0]["code"] == "job.cannot-exec"
    for words in ([tmp_path / "bad", "--baseline", tmp_path / "good"], [tmp_path]):
        (finding,) = findings(*words)
        assert finding["code"] == "log.unexplained"
        assert [item["text"] for item in finding["evidence"]] == ["licence pool is empty"]


def test_secrets_stay_out_of_an_unknown_error_and_its_advice():
    (finding,) = explain_text(
        "relay: cannot use API_TOKEN=hunter2\nrelay: try again with PASSWORD=hunter2", "log"
    )
    assert "hunter2" not in repr(finding)
