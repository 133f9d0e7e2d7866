"""The cores and memory that the service may use, which in a container are fewer than the machine's."""

import contextlib
import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")  # version 2; a container sees its own limits here


def count_cores() -> int:
    """Return the number of cores that this process may use, given its CPU affinity and cgroup quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # without a limit, the file says `max`
        quota, period = map(int, (CGROUP / "cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def memory_bytes() -> int:
    """Return the machine's memory in bytes, or the cgroup's limit if that is lower."""
    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):
        return min(total, int((CGROUP / "memory.max").read_text()))
    return total
