"""Carries a run out: owns its folder, listens for agents, and drives the scheduler."""
