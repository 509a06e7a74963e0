"""Runs a plan on a node and delivers the result. Standard library, Python 3.6."""
