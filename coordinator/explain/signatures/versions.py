"""A Python or package that is missing in the job, or is not the one that the code needs."""

from agent.diagnosis.causes.environment import (
    ENV_LEAKED,
    ENV_MISSING,
    ENV_PRELUDE_FAILED,
    ENV_VERSION_MISMATCH,
)
from agent.diagnosis.causes.node import FS_NOT_SHARED, NODE_NO_PYTHON
from agent.diagnosis.finding import LIKELY, POSSIBLE
from coordinator.explain.clues import sign

_UNKNOWN = "{command not found|not found}"

SIGNATURES = (
    sign(
        ENV_LEAKED,
        POSSIBLE,
        "Python cannot find its own library, though PYTHONHOME is not set",
        "no module named encodings",
        "init_fs_encoding: failed",
        "could not find platform independent libraries",
        near=r"PYTHONHOME = \(not set\)",
        rivals=(FS_NOT_SHARED, ENV_VERSION_MISMATCH),
        fix="Unset PYTHONPATH in the job script, and see that the whole installation is on the node.",
    ),
    sign(
        ENV_LEAKED,
        LIKELY,
        "Python cannot find its own library: PYTHONHOME or PYTHONPATH belongs to another installation",
        "no module named {encodings|site}",
        "{init_fs_encoding|Py_Initialize|initfsencoding}: {failed|unable}",
        "could not find platform independent libraries",
        "failed to import encodings module",
        fix=(
            "Unset PYTHONHOME and PYTHONPATH in the job script. If neither is set, "
            "the Python installation is not whole on the node."
        ),
    ),
    sign(
        ENV_LEAKED,
        POSSIBLE,
        "Python trips over its own start-up files, as when PYTHONPATH belongs to another version",
        "SyntaxError: invalid syntax",
        "has no attribute IntFlag",
        near=r"/(?:site|os|re|encodings/__init__)\.py., line",
        rivals=(ENV_VERSION_MISMATCH,),
        fix="Unset PYTHONHOME and PYTHONPATH in the job script.",
    ),
    sign(
        NODE_NO_PYTHON,
        LIKELY,
        "the job finds no Python",
        f"{{python|python2|python3}}: {_UNKNOWN}",
        f"python3.{{6|7|8|9|10|11|12|13|14}}: {_UNKNOWN}",
        "{python|python2|python3}: {bad interpreter|no such file or directory}",
        "command not found: {python|python3}",
        fix="Load or activate Python in the job script, or call it by a full path that exists on the node.",
    ),
    sign(
        ENV_VERSION_MISMATCH,
        LIKELY,
        "the worker's Python or packages differ from the client's",
        "{VersionMismatchWarning|mismatched versions found}",
        "{python|parsl} version mismatch",
        "manager version info ... does not match",
        "incompatible version info with the interchange",
        "python in worker has different version",
        "version mismatch: the cluster was started with",
        "unsupported pickle protocol",
        "code {takes at most|takes at least} {#_} arguments",
        "code argument {#_} must be {str|bytes} not",
        "{opal|orte|open MPI|PMIx} ... {version mismatch|mismatch in versions|different version}",
        "local class incompatible: stream classdesc",
        "bad magic number in",
        "{SystemError: unknown opcode|code expected at most}",
        unless="super-?block",
    ),
    sign(
        ENV_VERSION_MISMATCH,
        LIKELY,
        "the job's Python has no module {module}",
        "no module named {module}",
        behind=(ENV_PRELUDE_FAILED, ENV_MISSING, FS_NOT_SHARED),
    ),
    sign(
        ENV_VERSION_MISMATCH,
        LIKELY,
        "the job has other versions of its packages than the code needs",
        "ImportError: cannot import name",
        "numpy.dtype size changed",
        "module compiled against API version",
        "compiled using NumPy 1.x cannot be run",
        "{DistributionNotFound|pkg_resources.VersionConflict|PackageNotFoundError}",
        "can't get attribute ... on module",
        "UnsupportedClassVersionError",
        "there is no package called",
        "can't locate {_} in INC",
        "requires python ... but {the running|you have}",
        unless=r"circular import|on <module '__(?:mp_)?main__'",
    ),
    sign(
        ENV_VERSION_MISMATCH,
        POSSIBLE,
        "the job seems to run an older Python than the code was written for",
        "SyntaxError: {invalid syntax|future feature}",
        near=r"""\bf["']|:=|\basync |\) ?->|future feature|\w: (?:int|str|float|bool)\b""",
    ),
)
