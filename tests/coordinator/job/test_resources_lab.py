"""What a job needs on its node. A real program fails with each fault, and runs after the printed fix."""

import datetime
import shutil
import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.lab import Lab
from tests.probes.host.staging import hosts, proof

LOCK = "python3 -c 'import multiprocessing; multiprocessing.Lock()'"
ALLOCATE = "python3 -c 'import mmap; mmap.mmap(-1, 3 << 29, mmap.MAP_PRIVATE)'"
# Past the deepest nesting the kernel refuses just as it does at user.max_user_namespaces = 0.
NO_NAMESPACES = '#!/bin/sh\nunshare -c true 2>/dev/null && exec unshare -c "$0" "$@"\nexec "$@"\n'
RUNTIME = (
    '#!/bin/sh\n[ "$1" != buildcfg ] || exec echo LIBEXECDIR=/opt/libexec\nshift 2\nexec unshare -c "$@"\n'
)
DRIVER = """
#include <stdlib.h>
static int setting(char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
int cuInit(int flags) { return setting("STATUS", 0); }
int cuDriverGetVersion(int *version) { *version = setting("VERSION", 12040); return 0; }
int cuDeviceGetCount(int *count) { *count = setting("DEVICES", 2); return 0; }
"""


@pytest.fixture(scope="module")
def site(open_lab):
    with open_lab(Lab) as lab:
        login, nodes = hosts(lab, ["n1", "n2", "n3", "n4"])

        def probe(*options, prelude="", on=nodes):
            """Each node also runs its own node.sh, which stages its fault."""
            login.write("prelude.sh", f"[ ! -f node.sh ] || . ./node.sh\n{prelude}\n")
            return lab.probe(login, list(on), "--prelude", "prelude.sh", *options)

        lab.login, lab.nodes, lab.run = login, list(nodes.values()), probe
        yield lab


@pytest.fixture(autouse=True)
def _unstaged(site):
    for node in site.nodes:
        node.write("node.sh", "")


def found(report, code):
    return {node: each for each in report.matching(code) for node in each["nodes"]}


def runs(node, *lines):
    return node.run("sh", "-ec", "\n".join([". ./node.sh", *lines])).returncode == 0


def test_four_faults_at_once_are_each_named_by_a_default_run(site):
    n1, n2, *_ = site.nodes
    n1.tmpfs("/dev/shm", "size=4k,mode=1777")
    n1.run("sh", "-c", "head -c 4096 /dev/zero >/dev/shm/left-over", check=True)
    settings = "export SLURM_MEM_PER_CPU=1 SLURM_MEM_PER_NODE=2 NCCL_SOCKET_IFNAME=nosuch0"
    n1.write("node.sh", f"ulimit -S -v 1048576\n{settings}\n")

    report = site.run(on=[n1, n2])

    assert {
        (each["code"], each["subject"], *each["nodes"]) for each in report.matching(severity="warning")
    } == {
        ("fs.shm-small", "/dev/shm", "n1"),
        ("node.limit", "address space", "n1"),
        ("env.bad-setting", "SLURM_MEM_PER_CPU", "n1"),
        ("env.bad-setting", "NCCL_SOCKET_IFNAME", "n1"),
    }, report
    assert [runs(node, program) for node in (n1, n2) for program in (LOCK, ALLOCATE)] == [0, 0, 1, 1]
    assert runs(n1, report.json["remedy"]["prelude"], ALLOCATE)
    assert runs(n1, "rm /dev/shm/left-over", LOCK)
    n1.root("umount", "/dev/shm")


def test_a_low_limit_is_named_when_every_node_has_it(site):
    report = site.run("--probes", "system", prelude="ulimit -v 1048576; ulimit -S -d 200000")

    hard, soft = (report.finding("node.limit", subject=name) for name in ("address space", "data size"))
    assert hard["nodes"] == soft["nodes"] == ["n1", "n2", "n3", "n4"]
    assert "Remove any `ulimit -v`" in hard["fix"]
    after = ("", report.json["remedy"]["prelude"])
    assert [runs(site.nodes[0], "ulimit -S -d 200000", line, ALLOCATE) for line in after] == [False, True]


def test_shared_memory_is_weighed_by_what_the_workload_needs(site):
    n1, n2, n3, _ = site.nodes
    for node, options in ((n1, "ro"), (n2, "nr_inodes=1,mode=1777"), (n3, "size=64m,mode=1777")):
        node.tmpfs("/dev/shm", options)

    parsl, ray = (site.run("--probes", "shm", "--workload", name) for name in ("parsl", "ray"))

    assert [runs(node, LOCK) for node in site.nodes] == [False, False, True, True]
    for report, expected in (
        (parsl, {"n1": "error", "n2": "error"}),
        (ray, dict.fromkeys(["n1", "n2", "n3"], "warning")),
    ):
        assert {node: each["severity"] for node, each in found(report, "fs.shm-small").items()} == expected
    for node in (n1, n2, n3):
        node.root("umount", "/dev/shm")


@pytest.mark.skipif(not shutil.which("cc"), reason="the stand-in for the driver needs a C compiler")
def test_gpus_by_a_stand_in_for_the_driver(site, tmp_path):
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "so"], input=DRIVER, text=True, check=True
    )
    n1, n2, n3, n4 = site.nodes
    for node in (n1, n2, n3):
        node.write("/dev/nvidiactl", "")
        node.write("cuda/libcuda.so.1", (tmp_path / "so").read_bytes())
        node.write("cuda/libcudart.so.12", "")
    loads = 'export LD_LIBRARY_PATH="$HOME/cuda"\n'

    def summaries(*lines):
        for node, line in zip(site.nodes, lines, strict=True):
            node.write("node.sh", line)
        report = site.run("--probes", "gpu", prelude=": torchrun --nproc_per_node=2")
        return {n: (f["severity"], f["summary"]) for n, f in found(report, "gpu.unusable").items()}, report

    first, report = summaries(loads, loads + "export VERSION=11080", loads + "export DEVICES=1", "")
    second, _ = summaries(
        "",
        loads + "export STATUS=100 CUDA_VISIBLE_DEVICES=",
        loads + "export STATUS=803",
        "export SLURM_JOB_GPUS=0",
    )

    assert first == {
        "n2": (
            "warning",
            "the NVIDIA driver is too old for the toolkit on LD_LIBRARY_PATH, which is built for CUDA 12",
        ),
        "n3": ("warning", "the job starts 2 ranks on a node, and sees fewer GPUs"),
    }
    assert (list(report.checked("gpu", "passed")), list(report.checked("gpu", "skipped"))) == (
        ["n1"],
        [n4.name],
    )
    assert second == {
        "n1": ("error", "the job cannot load the NVIDIA driver's library"),
        "n2": ("error", "the job sees none of the node's GPUs"),
        "n3": ("error", "the NVIDIA driver cannot start"),
        "n4": ("error", "the scheduler gave the job a GPU, and the node has none"),
    }


def test_a_runtime_with_no_user_namespace_or_no_fuse(site):
    n1, n2, n3, n4 = site.nodes
    for node in site.nodes:
        node.write("/usr/local/bin/apptainer", RUNTIME, mode=0o755)
        node.write(
            "/usr/local/bin/enter", NO_NAMESPACES if node is n1 else '#!/bin/sh\nexec "$@"\n', mode=0o755
        )
    for node in (n2, n3):
        node.root("rm", "-f", "/dev/fuse")
    n3.write("/opt/libexec/apptainer/bin/starter-suid", "", mode=0o4755)
    n3.write("/dev/loop-control", "")
    n4.root("sh", "-c", "[ -e /dev/fuse ] || install -m 666 /dev/null /dev/fuse")
    options = ("--probes", "container", "--launcher", f"{site.launcher} enter")
    uses = ": apptainer exec image.sif true"

    report = site.run(*options, prelude=uses)
    after = site.run(*options, prelude=f"{uses}\n{report.json['remedy']['prelude']}", on=[n2])
    wrapped = site.run(*options, "--wrap", "apptainer exec image.sif", on=[n1, n4])

    faults = found(report, "container.unusable")
    assert {node: each["severity"] for node, each in faults.items()} == {"n1": "error", "n2": "warning"}, (
        report
    )
    assert [runs(node, "enter apptainer exec image.sif true") for node in (n1, n4)] == [False, True]
    assert list(after.checked("container", "passed")) == ["n2"]
    first = wrapped.json["findings"][0]
    assert (first["code"], first["nodes"]) == ("container.unusable", ["n1"]), wrapped
    assert wrapped.finding("job.cannot-exec")["parent"] == first["id"]


def proxy(hours):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "proxy")])
    dates = now - datetime.timedelta(days=1), now + datetime.timedelta(hours=hours)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + secret


def test_a_proxy_that_is_absent_or_expired_and_a_token_that_is_never_read(site):
    n1, n2, n3, n4 = site.nodes
    for node, hours in ((n2, -1), (n3, 1), (n4, 1)):
        node.write("proxy", proxy(hours), mode=0 if node is n3 else 0o600)
        node.write("token", "sesame-1234")
    n4.root("touch", "-a", "-d", "@0", "/home/alice/token")
    lines = "export X509_USER_PROXY=$HOME/proxy BEARER_TOKEN_FILE=$HOME/token"

    report = site.run("--probes", "credentials", "--env", "X509_USER_PROXY", prelude=lines)

    assert {
        (*each["nodes"], each["severity"], each["summary"]) for each in report.matching("cred.missing")
    } == {
        ("n1", "error", "the job's X.509 proxy is missing"),
        ("n2", "error", "the job's X.509 proxy has expired"),
        ("n3", "error", "the job's X.509 proxy cannot be read"),
        ("n1", "warning", "the job's bearer token is missing"),
    }
    assert "60 min ago" in proof(report.finding("cred.missing", node=n2))
    assert [runs(node, "openssl x509 -checkend 0 -in proxy") for node in site.nodes] == [0, 0, 0, 1]
    assert report.checked("credentials", "skipped") == {
        "n4": "a token's end cannot be known without reading it"
    }
    assert n4.path("token").stat().st_atime == 0
    assert site.login.run("grep", "-rlE", "sesame|PRIVATE KEY", ".", "--exclude-dir=private").stdout == ""
    n1.run("sh", "-c", "cat >/tmp/x509up_u$(id -u)", input=proxy(1).decode())
    fix = report.finding("cred.missing", node=n1, subject="X509_USER_PROXY")["fix"].splitlines()[-1]
    assert runs(n1, fix, 'openssl x509 -checkend 0 -in "$X509_USER_PROXY"')
