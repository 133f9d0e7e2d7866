"""The cores and memory that the service may use, which in a container are fewer than the machine's."""

import contextlib
import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")  # version 2; a container sees its own limits here


def count_cores() -> int:
    """Return how many processes can run at full speed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # without a limit, the file says `max`
        quota, period = map(int, (CGROUP / "cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def memory_bytes() -> int:
    """Return how much memory there is before the kernel ends a process."""
    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):
        return min(total, int((CGROUP / "memory.max").read_text()))
    return total
