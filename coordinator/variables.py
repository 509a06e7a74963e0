"""Variables that programs are known to read. One that a script sets and only echoes was meant for them."""

import re

READ_BY_PROGRAMS = re.compile(
    r"(?:OMP|MKL|OPENBLAS|KMP|NCCL|GLOO|OMPI|I_MPI|UCX|DASK|MASTER|CUDA_VISIBLE)_\w+"
    r"|LD_(?:LIBRARY_PATH|PRELOAD)"
    r"|PYTHON(?:PATH|HOME|UNBUFFERED)|(?i:(?:https?|no)_proxy)"
)
