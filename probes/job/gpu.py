"""The NVIDIA GPUs that a CUDA program would find. No context is made, and nothing runs on a GPU."""

import glob
import os
import re
from typing import NamedTuple, Optional

from probes.context import Context
from probes.host.files import text_of
from probes.host.isolated_call import CannotFork, isolated

TIMEOUT = 20.0  # a driver that is not kept loaded takes seconds for each GPU
# Only a scheduler sets these, and only for a job that it gave a GPU.
_GRANTS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "_CONDOR_AssignedGPUs")
_NVIDIA = "0x10de"


class Settings(NamedTuple):
    ranks: int = 0  # on a node, each of which wants a GPU of its own


class Driver(NamedTuple):
    found: bool = False  # libcuda.so.1
    status: int = 0  # of cuInit
    cuda: int = 0  # the newest CUDA that it supports, such as 12040 for 12.4
    devices: int = 0


class Observation(NamedTuple):
    driver: Optional[Driver] = None  # None if it hung
    granted: bool = False
    cards: int = 0  # on the PCI bus
    has_device_file: bool = False
    hidden: bool = False  # CUDA_VISIBLE_DEVICES is set
    toolkit: int = 0  # the lowest major version of libcudart on LD_LIBRARY_PATH
    skipped: str = ""


def observe(context: Context) -> Observation:
    try:
        import ctypes  # noqa: F401 (some Pythons lack it; and a forked child should import nothing)

        driver = isolated(_ask_driver, Driver, context.timeout(TIMEOUT))
    except (ImportError, CannotFork):
        return Observation(skipped="the driver cannot be asked without ctypes and a child process")
    seen = Observation(
        driver,
        granted=any(map(os.environ.get, _GRANTS)) or bool(text_of(os.environ.get("PBS_GPUFILE", ""), 1)),
        cards=sum(map(_is_nvidia_gpu, glob.glob("/sys/bus/pci/devices/*"))),
        has_device_file=os.path.exists("/dev/nvidiactl"),
        hidden="CUDA_VISIBLE_DEVICES" in os.environ,
        toolkit=_toolkit(),
    )
    if driver is None or driver.devices or seen.cards or seen.has_device_file:
        return seen
    if os.path.exists("/dev/kfd") or glob.glob("/dev/dri/renderD*"):
        return Observation(skipped="only NVIDIA GPUs are checked")
    return seen if seen.granted else Observation(skipped="no GPU here, and the scheduler gave the job none")


def _ask_driver() -> Driver:
    import ctypes

    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Driver()
    version, devices = ctypes.c_int(), ctypes.c_int()
    cuda.cuDriverGetVersion(ctypes.byref(version))
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(devices))
    return Driver(True, status, version.value, devices.value)


def _is_nvidia_gpu(device: str) -> bool:
    return text_of(device + "/vendor").strip() == _NVIDIA and text_of(device + "/class").startswith("0x03")


def _toolkit() -> int:
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    paths = (path for folder in folders for path in glob.glob(glob.escape(folder) + "/libcudart.so.*"))
    found = (re.search(r"libcudart\.so\.([0-9]{1,3})", path) for path in paths)
    return min((int(each.group(1)) for each in found if each), default=0)
