"""A PDF on stdin to its text on stdout: a process of its own, since a crafted file can run without end."""

import resource
import sys

from classmark.errors import ClassmarkError
from classmark.readers import ReadOptions, read_stream

CPU_SECONDS = 20
MEMORY_BYTES = 1 << 30
EXPANDED_BYTES = 64 << 20
REFUSED = 3  # the exit status that goes with a reason on stdout


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if sys.platform == "linux":  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        for record in read_stream(sys.stdin.buffer, "The PDF", ReadOptions(format="pdf"), EXPANDED_BYTES):
            sys.stdout.buffer.write((record.document or {})["text"].encode())
    except ClassmarkError as error:
        sys.stdout.buffer.write(error.detail.encode(errors="replace"))
        sys.exit(REFUSED)


if __name__ == "__main__":
    main()
