"""Slurm, through its own commands: its qsub wrapper silently drops the choice of host."""
