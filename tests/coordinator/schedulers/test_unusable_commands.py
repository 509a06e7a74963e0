"""A scheduler's commands are on PATH, but lack their configuration or belong to another scheduler."""

import pytest

from tests.support import coordinator

# The commands, what each of them prints, a directive, and the setting that the fix names.
UNCONFIGURED = {
    "slurm": (
        "sbatch sinfo scontrol sacctmgr",
        "sinfo: error: resolve_ctls_from_dns_srv: res_nsearch error: Host name lookup failure\n"
        "sinfo: fatal: Could not establish a configuration source",
        "#SBATCH --time=5",
        "SLURM_CONF",
    ),
    "condor": (
        "condor_submit condor_status condor_config_val",
        "Neither the environment variable CONDOR_CONFIG,\n/etc/condor/, /usr/local/etc/, nor ~condor/",
        "executable = /bin/true\nqueue",
        "condor.sh",
    ),
    "pbs": (
        "qsub qstat pbsnodes",
        "pbsconf error: pbs conf variables not found: PBS_HOME PBS_EXEC PBS_SERVER",
        "#PBS -l walltime=00:05:00",
        "PBS_CONF_FILE",
    ),
    "sge": (
        "qsub qstat qconf qselect qhost",
        "critical error: Please set the environment variable SGE_ROOT.",
        "#$ -l h_rt=300",
        "settings.sh",
    ),
    "lsf": (
        "bsub bhosts bqueues lshosts bparams",
        "lsb_init: Failed in an LSF library call: Unable to open file lsf.conf",
        "#BSUB -W 5",
        "profile.lsf",
    ),
}


def install(folder, commands, body):
    for name in commands.split():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)


@pytest.mark.parametrize("scheduler", UNCONFIGURED)
def test_commands_with_no_configuration_are_not_taken_for_a_site_that_refuses(tmp_path, scheduler):
    commands, complaint, directive, setting = UNCONFIGURED[scheduler]
    install(tmp_path, commands, f"echo '{complaint}' >&2; exit 1")
    (tmp_path / "job").write_text(f"#!/bin/sh\n{directive}\n")

    def answer(*words):
        return coordinator(*words, "--scheduler", scheduler, cwd=tmp_path, path=tmp_path)

    run, check = answer("run", "--address", "127.0.0.1"), answer("check", "job")

    assert (run.returncode, setting in run.stderr) == (2, True), run.stdout + run.stderr
    assert not (tmp_path / "dialback-runs").exists()
    assert (check.stdout.startswith("INCOMPLETE"), setting in check.stdout) == (True, True), check.stdout


def test_scripts_for_another_machine_need_no_configuration(tmp_path):
    commands, complaint, *_ = UNCONFIGURED["slurm"]
    install(tmp_path, commands, f"echo '{complaint}' >&2; exit 1")

    done = coordinator("generate", "--nodes", "n1", "--address", "127.0.0.1", cwd=tmp_path, path=tmp_path)

    assert "--nodelist=n1" in (tmp_path / done.stdout.strip() / "private/submit.sh").read_text()


@pytest.mark.parametrize(("options", "is_asked"), [((), False), (("--scheduler", "sge"), True)])
def test_a_dry_run_goes_to_a_qsub_of_another_kind_only_if_the_user_says_so(tmp_path, options, is_asked):
    """Torque reads Grid Engine's `-w v` as a working folder, and would submit the job."""
    install(tmp_path, "qsub qstat", 'echo "$@" >>asked; echo "Version: 6.1.3" >&2')
    (tmp_path / "job").write_text("#!/bin/sh\n#$ -l h_rt=300\n")

    done = coordinator("check", "job", *options, cwd=tmp_path, path=tmp_path)

    assert ("-w v" in (tmp_path / "asked").read_text()) == is_asked
    assert done.stdout.startswith("INCOMPLETE"), done.stdout
