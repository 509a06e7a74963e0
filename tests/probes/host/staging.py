"""Faults of the node, for the lab's hosts."""

from pathlib import Path

PROBES = ("--probes", "system,folders,mounts,procd,cgroups")
CODES = ("procd.", "cgroup.", "fs.", "node.", "vm.", "probe.")


def hosts(lab, names):
    """A login host, and nodes by name."""
    login = lab.host("login", eth0="10.1.0.1/24")
    nodes = {name: lab.host(name, eth0=f"10.1.0.{n}/24", dialback=False) for n, name in enumerate(names, 11)}
    return login, nodes


def fuse(host, point, *, swallows=False):
    source = Path(__file__).with_name("fuse_server.py").read_text()
    server = host.start("/usr/bin/python3", "-IS", "-c", source, point, *["swallow"] * swallows, root=True)
    assert server.stdout.readline(), server.stderr.read()
    return server


def limit(host, option):
    """Set as Python starts, since a process limit counts alice's processes in every lab."""
    host.write(
        "/usr/local/bin/python3", f'#!/bin/sh\nexec prlimit {option} /usr/bin/python3 "$@"\n', mode=0o755
    )


def cpu(host, model, flags):
    text = f"processor\t: 0\nmodel name\t: {model}\nflags\t\t: fpu {flags}\n\n"
    host.root("mount", "--bind", host.write("/opt/lab/cpuinfo", text), "/proc/cpuinfo")


def hide_other_users(host):
    host.root("mount", "-o", "remount,hidepid=2", "/proc")


def about_node(report, node=None):
    """The findings about the node itself, as (code, severity)."""
    return {
        (finding["code"], finding["severity"])
        for finding in report.matching(node=node)
        if finding["code"].startswith(CODES)
    }


def proof(finding):
    return "\n".join(line["text"] for line in finding["evidence"])
