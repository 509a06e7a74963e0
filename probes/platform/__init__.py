"""What differs between Linux and Windows. `native` is `linux` or `windows`, which have the same names.

A job carries only the one that it needs.
"""

import sys

if sys.platform == "win32":
    from probes.platform import windows as native
else:
    from probes.platform import linux as native

__all__ = ["native"]
