"""The agent inside someone else's job: `check`, `pick` and `exec`.

`pick` delays every worker's start, and a zipapp compiles what it imports each time. So the modules
that it needs import the others only where they use them.
"""
