"""Saves the results of a long run in a folder, so that the run can resume after an interruption."""

import contextlib
import secrets
from pathlib import Path

import msgspec

from classmark.messages.jobs import Result


class Checkpoint:
    """The saved results of one run, with a file for each job.

    A run with the same folder and documents gets the saved results, and submits no document twice.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, token = folder, folder / "token"
        self.resumed = token.exists()
        if not self.resumed:
            _write_atomically(token, secrets.token_hex(16).encode())
        self.token = token.read_text()  # sets this run's idempotency keys apart from any other's

    def has_results(self) -> bool:
        return any(self._folder.glob("*.json"))

    def load(self, part: str) -> list[Result] | None:
        """Return a job's saved results, or None if there are none."""
        try:
            return msgspec.json.decode((self._folder / f"{part}.json").read_bytes(), type=list[Result])
        except (FileNotFoundError, msgspec.DecodeError):  # a power cut can leave a broken file
            return None

    def save(self, part: str, results: list[Result]) -> None:
        """Save a job's results, since the service may drop them once it has delivered them."""
        with contextlib.suppress(FileNotFoundError):  # the folder has been deleted meanwhile
            _write_atomically(self._folder / f"{part}.json", msgspec.json.encode(results))


def _write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(path)
