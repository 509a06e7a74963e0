"""Settings to paste into other tools, from what was seen to work.

A tool is a function from a `Route` to `Lines`, and a line in TOOLS.
"""

TOOLS = {
    "parsl": "workers",
    "dask": "workers",
    "swift": "workers",
    "openmpi": "parallel",
    "nccl": "parallel",
    "condor": "workers",
    "env": "workers",
}
BETWEEN_NODES = ("dask", "openmpi", "nccl")  # their processes connect to one another
