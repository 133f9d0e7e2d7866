"""The command line that starts each role."""

import sys

from classmark.server.resources import count_cores

# These make glibc's malloc reuse large buffers. Mapping new ones for each job takes a third of the API's
# time.
_MALLOC_SETTINGS = (
    "/usr/bin/env",
    f"MALLOC_MMAP_THRESHOLD_={16 << 20}",
    f"MALLOC_TRIM_THRESHOLD_={32 << 20}",
    "MALLOC_ARENA_MAX=2",
)


def command(role: str, host: str, port: int, workers: int | None) -> list[str]:
    """Return the program and arguments that run a role. `workers` defaults to one process for each core."""
    python = [sys.executable, "-P", "-m"]  # -P: no module in the current folder may stand in for ours
    if role in ("api", "worker"):
        python = [*_MALLOC_SETTINGS, *python]
    if role == "api":
        return [*python, "classmark_api", host, str(port)]
    processes = (workers or count_cores()) if role == "worker" else 1
    return [*python, "classmark_worker", role, str(processes)]
