"""Every message form that `explain` knows, by subject."""

from coordinator.explain.signatures import (
    access,
    condor,
    condor_holds,
    connections,
    environment,
    families,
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
    versions,
    workers,
)

# Particular before general: of two signatures that claim the same words, the first has them.
_TABLES = (
    harmless.SIGNATURES,
    procd.SIGNATURES,
    access.SIGNATURES,
    transfer.SIGNATURES,
    condor.SIGNATURES,
    condor_holds.SIGNATURES,
    pbs.SIGNATURES,
    slurm_steps.SIGNATURES,
    slurm.SIGNATURES,
    workers.SIGNATURES,
    environment.SIGNATURES,
    versions.SIGNATURES,
    limits.SIGNATURES,
    programs.SIGNATURES,
    filesystems.SIGNATURES,
    connections.SIGNATURES,
    symptoms.SIGNATURES,
    families.SIGNATURES,
)
SIGNATURES = tuple(signature for table in _TABLES for signature in table)
