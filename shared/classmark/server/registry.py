"""The model registry: each version's files under `{project}/{version}/`, on any fsspec file system.

A store that cannot be reached raises StoreUnavailable, which the roles wait out.
"""

import contextlib
import errno
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from classmark.environment import Environment
from classmark.errors import Invalid

FORMAT = 2
"""Format 2 may hold hierarchies, rules and metadata features, which a reader of format 1 would ignore."""
CARD = "card.json"
_UNREADABLE = (errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOTDIR, errno.ELOOP, errno.EIO)
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Damaged(Exception):
    """A version's files are missing, unreadable, changed or outdated."""


class Outdated(Damaged):
    """A version's files are whole, but another version of classmark or of a library wrote them."""


class StoreUnavailable(OSError):
    """A remote store does not answer, or not as it should."""


class Registry:
    """Stores, verifies and removes the files of model versions, locally or in a remote store such as S3."""

    def __init__(self, environment: Environment) -> None:
        # Callers retry between other work; botocore's own five tries would hold a worker for seconds.
        os.environ.setdefault("AWS_MAX_ATTEMPTS", "2")
        url = environment.models_url or str(environment.folder("models"))
        try:
            self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:  # fsspec names the package or the protocol
            raise Invalid("invalid_environment", f"CLASSMARK_MODELS_URL: {error}.") from None
        self._local = isinstance(self._files, LocalFileSystem)
        self._environment = environment

    def publish(self, project: str, version: int, draft: Path, card: dict[str, Any]) -> str:
        """Store the files in `draft` as a version, and return the checksum of its card.

        The card is `card.json`: the given `card`, plus the checksum of each file. Nothing reads a version
        until the database names it, which is after this returns.
        """
        checksums = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
        (draft / CARD).write_text(json.dumps({"format": FORMAT, "checksums": checksums, **card}, indent=1))
        target = self._folder(project, version)
        self.remove(project, version)
        if self._local:
            _move_durably(draft, Path(target))
            return _checksum(Path(target, CARD))
        with self._translating_errors():
            for name in [*checksums, CARD]:
                self._files.put_file(str(draft / name), f"{target}/{name}")
        return _checksum(draft / CARD)

    def draft(self) -> tempfile.TemporaryDirectory[str]:
        """A temporary folder to write a version in, from which it can be renamed into place."""
        parent = Path(self._root, ".drafts") if self._local else self._environment.folder("cache")
        parent.mkdir(parents=True, exist_ok=True)
        _drop_old(parent)
        return tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)

    def read_card(self, project: str, version: int, checksum: str) -> dict[str, Any]:
        """A version's card, verified against the checksum that the database holds."""
        card: dict[str, Any] = json.loads(self.verified_path(project, version, CARD, checksum).read_text())
        if card["format"] not in range(1, FORMAT + 1):
            raise Outdated(f"it has format {card['format']}, not {FORMAT}")
        return card

    def remove(self, project: str, version: int | None = None) -> None:
        """Delete the files of one version, or of the whole project."""
        with self._translating_errors(), contextlib.suppress(FileNotFoundError):
            self._files.rm(self._folder(project, version), recursive=True)

    def verified_path(self, project: str, version: int, name: str, checksum: str) -> Path:
        """The local path of one of a version's files. They are pickles, so none is handed out unverified."""
        source = f"{self._folder(project, version)}/{name}"
        # Downloads are cached by checksum, so that a machine's workers memory-map the same file.
        path = Path(source) if self._local else self._environment.folder("cache") / checksum
        if not (problem := _problem(path, checksum)):
            return path
        if self._local:
            raise Damaged(f"{name} {problem}")
        with self.draft() as folder:
            download = Path(folder, name)
            self._download(source, download)
            if problem := _problem(download, checksum):
                raise Damaged(f"{name} {problem}")
            return download.replace(path)

    def _folder(self, project: str, version: int | None) -> str:
        return f"{self._root}/{project}" + ("" if version is None else f"/{version}")

    def _download(self, source: str, target: Path) -> None:
        with self._translating_errors():
            try:
                self._files.get_file(source, str(target))
            except FileNotFoundError:
                # S3 says the same of a bucket that is misnamed on this machine, or not back yet.
                bucket = self._root.partition("/")[0] or "/"
                if self._files.exists(bucket):
                    raise Damaged(f"{target.name} is missing") from None
                raise StoreUnavailable(f"The model store has no bucket {bucket!r}.") from None

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turn the various connection errors of fsspec's clients into StoreUnavailable."""
        try:
            yield
        except (StoreUnavailable, Damaged, PermissionError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and (self._local or error.errno in _UNWRITABLE):
                raise
            raise StoreUnavailable(f"The model store does not answer: {error}") from error


def _problem(path: Path, checksum: str) -> str | None:
    """What is wrong with a file, or None if it matches its checksum."""
    try:
        return None if _checksum(path) == checksum else "does not match its checksum"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        if error.errno not in _UNREADABLE:  # such as too many open files, which is not this one's fault
            raise
        return f"cannot be read ({error.strerror})"


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_durably(draft: Path, target: Path) -> None:
    """Rename a folder into place, and sync it to disk."""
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
