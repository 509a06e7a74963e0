"""The smallest FUSE server: an empty folder that takes no pipes. Runs on a lab host, as root.

With a second argument it reads requests and never answers. The kernel then holds the caller even against
SIGKILL, as it does when a server freezes in the middle of a request.
"""

import errno
import os
import struct
import subprocess
import sys

LOOKUP, FORGET, GETATTR, STATFS, INIT, INTERRUPT = 1, 2, 3, 17, 26, 36
REPLIES = {
    INIT: struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096),
    GETATTR: struct.pack("QII6Q10I", 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0o41777, 2, 0, 0, 0, 4096, 0),
    STATFS: struct.pack("5Q10I", *[10**6] * 5, 4096, 255, 4096, *[0] * 7),
}

point, swallows = sys.argv[1], len(sys.argv) > 2
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
subprocess.run(
    ["mount", "--mkdir", "-i", "-t", "fuse", "-o", options, "lab", point], pass_fds=[device], check=True
)
while True:
    _, operation, number = struct.unpack_from("IIQ", os.read(device, 1 << 17))
    if operation == INIT or not (swallows or operation in (FORGET, INTERRUPT)):
        body = REPLIES.get(operation, b"")
        error = 0 if body else errno.ENOENT if operation == LOOKUP else errno.EPERM
        os.write(device, struct.pack("IiQ", 16 + len(body), -error, number) + body)
    if operation == INIT:
        print(flush=True)
