"""Every message form that `explain` knows, by subject."""

from coordinator.explain.signatures import (
    access,
    condor,
    connections,
    environment,
    filesystems,
    harmless,
    limits,
    pbs,
    procd,
    programs,
    slurm,
    slurm_steps,
    symptoms,
    transfer,
    workers,
)

# Particular before general: of two signatures that claim the same words, the first has them.
_TABLES = (
    harmless.SIGNATURES,
    procd.SIGNATURES,
    access.SIGNATURES,
    transfer.SIGNATURES,
    condor.SIGNATURES,
    pbs.SIGNATURES,
    slurm_steps.SIGNATURES,
    slurm.SIGNATURES,
    workers.SIGNATURES,
    environment.SIGNATURES,
    limits.SIGNATURES,
    programs.SIGNATURES,
    filesystems.SIGNATURES,
    connections.SIGNATURES,
    symptoms.SIGNATURES,
)
SIGNATURES = tuple(signature for table in _TABLES for signature in table)
