"""Runs `parsers` in processes of their own, without holding up the event loop."""

import asyncio
import io
from collections.abc import Callable
from subprocess import DEVNULL, PIPE
from typing import Any

import msgspec

from classmark.errors import ClassmarkError
from classmark.readers import sandbox
from classmark_worker.outbound.http.failures import FetchError

AT_ONCE = 2


class ConfinedParser:
    def __init__(self, kind: str, parser: Callable[..., bytes]) -> None:
        self._kind, self._parser, self._turns = kind, parser, asyncio.Semaphore(AT_ONCE)

    async def parse(self, body: bytes, *arguments: str) -> Any:
        async with self._turns:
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
