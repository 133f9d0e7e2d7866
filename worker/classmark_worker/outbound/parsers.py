"""Reads a PDF or a feed from stdin, as a process with limits: a crafted one can take any time and memory."""

import resource
import sys
from collections.abc import Callable
from typing import Any

from classmark import intake
from classmark.errors import ClassmarkError, TooLarge
from classmark.readers import ReadOptions, feed_entries, read_stream

CPU_SECONDS = 20
MEMORY_BYTES = 1 << 30
EXPANDED_BYTES = 32 << 20
REFUSED = 3  # the exit status that goes with a reason on stdout, in place of JSON


def _pdf() -> str:
    records = read_stream(sys.stdin.buffer, "The PDF", ReadOptions(format="pdf"), EXPANDED_BYTES)
    return "".join(record.document["text"] for record in records if record.document)


def _feed(url: str, content_type: str) -> list[dict[str, Any]]:
    try:
        return feed_entries(sys.stdin.buffer.read(), url, content_type)
    except ClassmarkError as error:
        raise ClassmarkError(error.code, error.detail.replace(url, "The answer")) from None


PARSERS: dict[str, Callable[..., object]] = {"PDF": _pdf, "feed": _feed}


def main(kind: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if sys.platform == "linux":  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    # Not on the command line, where every user of the machine could read a URL.
    arguments = intake.decode_json(sys.stdin.buffer.readline(), list[str])
    try:
        parsed = intake.encode(PARSERS[kind](*arguments))
        if len(parsed) > EXPANDED_BYTES:
            raise TooLarge("file_too_large", f"The {kind} expands past {EXPANDED_BYTES:,} bytes.")
    except ClassmarkError as error:
        sys.stdout.buffer.write(error.detail.encode(errors="replace"))
        sys.exit(REFUSED)
    sys.stdout.buffer.write(parsed)


if __name__ == "__main__":
    main(sys.argv[1])
