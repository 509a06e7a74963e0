"""The mount table, accounts and control groups, on staged files."""

import os
import pwd

import pytest

from probes.host import account, cgroups, mount_table, mounts

MOUNTINFO = r"""
20 1 8:1 / / rw - xfs /dev/sda1 rw
21 20 0:5 / /proc rw shared:2 - proc proc rw
22 20 0:40 / /home rw shared:3 - autofs auto.home rw
23 22 0:41 /bob /home/bob rw - nfs4 files:/bob rw
24 20 0:42 / /lus/big\040disk rw - lustre mgs:/big rw
25 20 8:2 / /local rw - ext4 /dev/sda2 rw
26 20 8:2 /job7 /jobdir rw - ext4 /dev/sda2 rw
27 20 0:43 / /run/user/1000 rw - tmpfs tmpfs rw
28 20 0:44 / /local rw - nfs files:/local rw
"""
TABLE = mount_table.parse(MOUNTINFO)


def test_mounts_that_come_and_go_are_not_compared():
    assert mounts.lasting(TABLE) == ["/home", "/local", "/lus/big disk"]


@pytest.mark.parametrize(
    ("mounted", "compared"),
    [
        ({"/usr/local/software": "nfs4", "/usr/lib/driver": "tmpfs"}, ["/usr/local/software"]),
        ({"/cvmfs/sw.example": "fuse"}, ["/cvmfs/sw.example"]),
        ({"/cvmfs": "autofs", "/cvmfs/sw.example": "fuse"}, []),
        ({"/data": "nfs4", "/data/nested": "nfs4", "/data/fast": "lustre"}, ["/data", "/data/fast"]),
        ({"/tank": "zfs", "/tank/.zfs/snapshot/daily": "zfs"}, ["/tank"]),
        ({"/": "nfs", "/data": "nfs"}, ["/data"]),
    ],
)
def test_software_mounts_are_compared_and_submounts_are_not(mounted, compared):
    table = [mount_table.Mount(point, kind, "0:1", True) for point, kind in mounted.items()]

    assert mounts.lasting(table) == compared


@pytest.mark.parametrize(
    ("uid", "home", "shell", "service"),
    [
        (4000, "/home/a", "/bin/bash", False),
        (4000, "/nonexistent", "/bin/bash", True),
        (4000, "/home/a", "/usr/sbin/nologin", True),
        (105, "/home/a", "/bin/bash", True),
    ],
)
def test_a_service_account_is_recognised(monkeypatch, uid, home, shell, service):
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    monkeypatch.setattr(pwd, "getpwuid", lambda _: pwd.struct_passwd(("a", "x", uid, uid, "", home, shell)))

    assert account.current().service == service


@pytest.mark.parametrize(
    ("path", "kind"), [("/home/bob/x", "nfs4"), ("/home/bobby", "autofs"), ("/local", "nfs"), ("/tmp", "xfs")]
)
def test_a_path_lies_on_the_deepest_and_latest_mount(path, kind):
    assert mount_table.holder_of(path, TABLE).type == kind


def stage(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return str(root)


def test_delegation_is_read_at_the_schedulers_group_and_not_at_the_jobs_leaf(tmp_path):
    scope = "system.slice/slurmstepd.scope"
    files = {"": "cpuset memory", f"{scope}/": "memory", f"{scope}/job_7/": ""}
    root = stage(tmp_path, {f"{group}cgroup.controllers": text for group, text in files.items()})

    seen = cgroups.hierarchy(root, f"0::/{scope}/job_7\n")

    assert seen == cgroups.Observation((), 2, ["cpuset", "memory"], f"/{scope}", ["memory"])


def test_version_1_has_the_controllers_that_are_mounted(tmp_path):
    root = stage(tmp_path, {"cpu/cgroup.procs": "", "freezer/cgroup.procs": ""})

    seen = cgroups.hierarchy(root, "3:cpu,cpuacct:/\n2:freezer:/\n1:name=systemd:/\n0::/\n")

    assert (seen.version, seen.available) == (1, ["cpu", "freezer"])


@pytest.mark.parametrize(("plugin", "needed"), [("task/affinity,task/cgroup", ["memory"]), ("task/none", [])])
def test_slurm_needs_what_it_is_set_to_constrain(tmp_path, plugin, needed):
    wishes = "ConstrainRAMSpace=yes # for all\n#ConstrainCores=yes\nConstrainSwapSpace=no\n"
    folder = stage(tmp_path, {"slurm.conf": f"TaskPlugin={plugin}\n", "cgroup.conf": wishes})

    assert [need.controller for need in cgroups.slurm_needs(folder)] == needed
