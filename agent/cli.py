"""The `probe-agent` command."""

import argparse


def main() -> int:
    argparse.ArgumentParser(prog="probe-agent", description="The dialback agent.").parse_args()
    return 0
