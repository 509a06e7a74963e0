"""Causes, findings, and the rules that need one node's observations alone. No I/O."""
