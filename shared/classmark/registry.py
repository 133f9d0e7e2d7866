"""Model versions as files: `{project}/{version}/`, on any fsspec file system."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from classmark.environment import Environment

FORMAT = 1
CARD = "card.json"


class Damaged(Exception):
    """A version's files are missing, changed, or of a format that this classmark does not read."""


class Registry:
    def __init__(self, environment: Environment) -> None:
        self._files, self._root = fsspec.url_to_fs(
            environment.models_url or str(environment.folder("models"))
        )
        self._local = isinstance(self._files, LocalFileSystem)
        self._environment = environment

    def publish(self, project: str, version: int, draft: Path, card: dict[str, Any]) -> str:
        """Store a folder's files under a card that lists their checksums; return the card's own.

        Nothing reads a version until the database names it, which is after this returns.
        """
        checksums = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
        (draft / CARD).write_text(json.dumps({"format": FORMAT, "checksums": checksums, **card}, indent=1))
        target = self._folder(project, version)
        self.remove(project, version)
        if self._local:
            _move_durably(draft, Path(target))
            return _checksum(Path(target, CARD))
        for name in [*checksums, CARD]:
            self._files.put_file(str(draft / name), f"{target}/{name}")
        return _checksum(draft / CARD)

    def draft(self) -> tempfile.TemporaryDirectory[str]:
        """A folder to write a version aside in, from which it can be renamed into place."""
        parent = Path(self._root, ".drafts") if self._local else self._environment.folder("cache")
        parent.mkdir(parents=True, exist_ok=True)
        _drop_old(parent)
        return tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)

    def open(
        self, project: str, version: int, checksum: str, *names: str
    ) -> tuple[dict[str, Any], list[Path]]:
        """The card, and verified local paths. The files are pickles, so nothing unverified is handed out."""
        card = json.loads(self._verified(project, version, CARD, checksum).read_text())
        if card["format"] != FORMAT:
            raise Damaged(f"it has format {card['format']}, not {FORMAT}")
        return card, [self._verified(project, version, name, card["checksums"][name]) for name in names]

    def remove(self, project: str, version: int | None = None) -> None:
        folder = self._folder(project, version)
        self._files.invalidate_cache()
        if self._files.exists(folder):
            self._files.rm(folder, recursive=True)

    def _folder(self, project: str, version: int | None) -> str:
        return f"{self._root}/{project}" + ("" if version is None else f"/{version}")

    def _verified(self, project: str, version: int, name: str, checksum: str) -> Path:
        source = f"{self._folder(project, version)}/{name}"
        try:
            path = Path(source) if self._local else self._download(source, checksum)
            if _checksum(path) == checksum:
                return path
        except FileNotFoundError:
            raise Damaged(f"{name} is missing") from None
        raise Damaged(f"{name} does not match its checksum")

    def _download(self, source: str, checksum: str) -> Path:
        """Cached by checksum, so that a machine's workers map one copy."""
        path = self._environment.folder("cache") / checksum
        if not path.exists() or _checksum(path) != checksum:
            with self.draft() as folder:
                self._files.invalidate_cache()
                self._files.get_file(source, f"{folder}/download")
                Path(folder, "download").replace(path)
        return path


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_durably(draft: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.rename(target)
    for path in [*target.iterdir(), target, target.parent]:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _drop_old(folder: Path) -> None:
    """Remove downloads and drafts of over a day ago. A process that has one mapped keeps its pages."""
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process came first
            if path.stat().st_mtime < time.time() - 86_400:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
