"""Runs `parsers` in processes of their own."""

import asyncio
import sys
from subprocess import DEVNULL, PIPE
from typing import Any

import msgspec

from classmark_worker.outbound import parsers
from classmark_worker.outbound.failures import FetchError

AT_ONCE = 2


class ConfinedParser:
    def __init__(self, kind: str) -> None:
        self._kind, self._turns = kind, asyncio.Semaphore(AT_ONCE)

    async def parse(self, body: bytes, *arguments: str) -> Any:
        command = [sys.executable, "-P", "-m", parsers.__name__, self._kind]
        async with self._turns:
            process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            try:
                output, _ = await process.communicate(msgspec.json.encode(arguments) + b"\n" + body)
            finally:
                if process.returncode is None:
                    process.kill()
                    await process.wait()
        if process.returncode == 0:
            return msgspec.json.decode(output)
        ended = f"The {self._kind} is malformed, or takes too much time or memory to read."
        message = output.decode() if process.returncode == parsers.REFUSED else ended
        raise FetchError(f"unreadable_{self._kind.lower()}", message)
