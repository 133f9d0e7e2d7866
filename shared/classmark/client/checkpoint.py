"""What a long run has received, kept in a folder so that the run can be taken up again."""

import contextlib
import secrets
from pathlib import Path

import msgspec

from classmark.messages.jobs import Result


class Journal:
    """Given the same folder, the same documents give their results again, and none is submitted twice."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, token = folder, folder / "token"
        self.resumed = token.exists()
        if not self.resumed:
            _write(token, secrets.token_hex(16).encode())
        self.token = token.read_text()  # sets this run's idempotency keys apart from any other's

    def has_results(self) -> bool:
        return any(self._folder.glob("*.json"))

    def results(self, part: str) -> list[Result] | None:
        """Kept here, since the service may drop results once it has delivered them."""
        try:
            return msgspec.json.decode((self._folder / f"{part}.json").read_bytes(), type=list[Result])
        except (FileNotFoundError, msgspec.DecodeError):  # the second after a power cut
            return None

    def keep(self, part: str, results: list[Result]) -> None:
        with contextlib.suppress(FileNotFoundError):  # the run has been given up meanwhile
            _write(self._folder / f"{part}.json", msgspec.json.encode(results))


def _write(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(path)
