"""The rules for one node, on what the lab cannot stage."""

import pytest

from agent.diagnosis import rules
from agent.diagnosis.host import RULES
from agent.diagnosis.observed import Observed
from coordinator.diagnosis.survey import scheduler_traits
from probes.codec import encode
from probes.host import cgroups, folders, procd, system, vm
from probes.host.account import Account
from probes.host.folders import Folder
from probes.plan import Plan, probe_of
from probes.result import Result

TMP = Folder(folders.SCRATCH, "/tmp", mode=0o1777)
MEMORY = [cgroups.Need(cgroups.SLURM, "ConstrainRAMSpace", "memory")]
FULL_AD = {"HasVM": "true", "VM_Type": "kvm", "VM_AvailNum": "4", "VM_Memory": "2000"}
LOGIN = system.Platform("rhel 9.4", "5.14", "x86_64", "2.34")


def by_probe(records):
    return {probe_of(type(record)): encode(record) for record in records}


def diagnose(observation, *settings):
    plan = Plan("run", (), (), "", (), 10, 30, settings=by_probe(settings))
    result = Result("run", "id", "", "n1", "n1", 0, 0, by_probe([observation]))
    observed = Observed(plan, result, scheduler=scheduler_traits(plan))
    return rules.apply(rules.by_probe(RULES), observed)


def codes(*records):
    return [(finding.cause.code, finding.severity) for finding in diagnose(*records)]


def test_a_pilot_under_root_says_that_permissions_are_untested():
    assert codes(folders.Observation([TMP], root=True)) == [("node.as-root", "info")]
    assert codes(folders.Observation([TMP], root=True), folders.Settings("local", login_is_root=True)) == []


def test_scratch_on_fat_cannot_hold_large_files():
    scratch = Folder(folders.SCRATCH, "D:\\execute")

    assert codes(folders.Observation([scratch._replace(largest_file=2**32 - 1)])) == [
        ("transfer.limit", "warning")
    ]
    assert codes(folders.Observation([scratch])) == []


def test_root_sees_from_its_mode_that_tmp_is_closed_to_users():
    assert ("fs.not-writable", "error") in codes(folders.Observation([TMP._replace(mode=0o755)], root=True))


def test_a_quota_is_named():
    (finding,) = diagnose(folders.Observation([TMP._replace(write_error="EDQUOT", free_bytes=1 << 40)]))

    assert finding.summary == "/tmp is over quota"


def test_a_full_run_folder_is_reported_once_and_not_again_for_the_home_around_it():
    home = Folder(folders.HOME, "/home/a", mount="/home", free_bytes=0)
    output = Folder(folders.OUTPUT, "/home/a/run/inbox", mount="/home", write_error="ENOSPC", free_bytes=0)

    (finding,) = diagnose(folders.Observation([home, output]))

    assert (finding.cause.code, finding.severity, finding.subject) == ("fs.full", "error", "/home/a/run")


@pytest.mark.parametrize(
    ("scheduler", "severity"), [("pbs", "warning"), ("torque", "warning"), ("shell", "info")]
)
def test_an_unshared_home_matters_where_the_scheduler_expects_it(scheduler, severity):
    seen = folders.Observation([Folder(folders.HOME, "/home/a", other=True)])

    assert codes(seen, folders.Settings(scheduler)) == [("fs.not-shared", severity)]


@pytest.mark.parametrize(
    ("seen", "severity", "words"),
    [
        (cgroups.Observation(MEMORY, 2, ["memory"], "/slurm", ["cpu"]), "warning", "not delegated to /slurm"),
        (cgroups.Observation(MEMORY, 1, ["cpu"]), "warning", "is not enabled"),
        (cgroups.Observation(MEMORY), "info", "can see none"),
    ],
)
def test_a_controller_that_the_scheduler_lacks(seen, severity, words):
    (finding,) = diagnose(seen)

    assert (finding.cause.code, finding.severity) == ("cgroup.unusable", severity)
    assert words in repr(finding)


def test_a_delegated_controller_is_quiet():
    assert codes(cgroups.Observation(MEMORY, 2, ["memory"], "/slurm", ["memory"])) == []


def test_a_leftover_htcondor_on_a_slurm_node_is_no_fault():
    seen = procd.Observation(procd.Checks(binary="missing"), execute_node=True)

    assert codes(seen, procd.Settings("slurm")) == []
    assert codes(seen._replace(in_other_job=True)) == []
    assert codes(seen) == [("procd.binary", "error")]


def test_a_service_account_needs_no_home_unless_it_started_the_run():
    seen = folders.Observation([Folder(folders.OWN_HOME, "/nonexistent", "ENOENT")], service_account=True)
    own_run = folders.Settings("slurm", [folders.Wanted(folders.OUTPUT, "/run/inbox")])

    assert codes(seen) == [("node.user-unknown", "info")]
    assert codes(seen, own_run) == [("node.user-unknown", "warning")]
    assert codes(seen._replace(service_account=False)) == [("node.user-unknown", "warning")]


def test_procd_checks_that_hung_are_untested():
    assert [finding.untested for finding in diagnose(procd.Observation())] == [True]


def test_a_job_may_see_less_of_kvm_than_the_startd_does():
    (finding,) = diagnose(vm.Observation(vm.Checks(kvm="missing"), FULL_AD, configured=True))

    assert (finding.severity, finding.certainty) == ("warning", "possible")


def test_a_slot_that_offers_no_vms_for_no_visible_reason_is_not_passed():
    seen = vm.Observation(vm.Checks(), {"HasVM": "false"}, configured=True)

    assert codes(seen) == [("vm.prerequisite", "warning")]


@pytest.mark.parametrize(
    ("change", "subjects"),
    [
        ({"glibc": "2.9"}, ["glibc"]),
        ({"glibc": "2.100", "os": "rhel 9.6", "kernel": "6.1"}, []),
        ({"glibc": "", "os": "alpine 3.20"}, ["OS"]),
        ({"architecture": "aarch64", "glibc": "2.17"}, ["architecture"]),
    ],
)
def test_only_what_can_stop_a_program_built_on_the_login_node_is_mentioned(change, subjects):
    seen = system.Observation(LOGIN._replace(**change), "3.9.1", Account(1000, "a"), {})

    found = diagnose(seen, system.Settings(LOGIN))

    assert [(finding.subject, finding.severity) for finding in found] == [(each, "info") for each in subjects]


def test_a_borrowed_account_needs_no_entry():
    assert codes(system.Observation(LOGIN, "3.9.1", Account(4000, borrowed=True), {})) == []
