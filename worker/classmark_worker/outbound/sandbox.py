"""Parses fetched PDFs and feeds in sandboxed processes, without blocking the event loop."""

import asyncio
import io
from collections.abc import Callable
from subprocess import DEVNULL, PIPE
from typing import Any

import msgspec

from classmark.errors import ClassmarkError
from classmark.readers import sandbox
from classmark_worker.outbound.http.failures import FetchError

MAX_PROCESSES = 2


class SandboxedParser:
    """Runs one function of `parsers` under limits of time and memory. `kind` names the format in errors."""

    def __init__(self, kind: str, parser: Callable[..., bytes]) -> None:
        self._kind, self._parser, self._slots = kind, parser, asyncio.Semaphore(MAX_PROCESSES)

    async def parse(self, body: bytes, *arguments: str) -> Any:
        """Return the parser's decoded result. Raise FetchError if it fails or passes a limit."""
        async with self._slots:
            process = await asyncio.create_subprocess_exec(
                *sandbox.COMMAND, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
            )
            try:
                output, _ = await process.communicate(sandbox.request(self._parser, body, *arguments))
            finally:
                if process.returncode is None:
                    process.kill()
                    await process.wait()
        try:
            return msgspec.json.decode(sandbox.outcome(io.BytesIO(output)))
        except ClassmarkError as error:
            message = error.detail.encode(errors="replace").decode()
        except sandbox.Stopped:
            message = f"The {self._kind} is malformed, or takes too much time or memory to read."
        raise FetchError(f"unreadable_{self._kind.lower()}", message)
