"""Finds a sentence-transformers model on Hugging Face or in a folder, and keeps a converted copy of it."""

import hashlib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from xxhash import xxh3_64_hexdigest

from classmark_engine.contract import EngineError

CONVERSION_VERSION = 1
"""Part of every fingerprint. If the embeddings change, add a number and keep this one working."""

_FILES = (
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
    "model.safetensors",
)
_OPTIONAL_FILES = ("README.md", "tokenizer_config.json")
_FINGERPRINT = re.compile(rf"{CONVERSION_VERSION}:(?P<name>.+)@(?P<revision>[0-9a-f]{{40,64}})")


@dataclass(frozen=True)
class Source:
    """One exact state of a model: a repository at a commit, or a folder with the hash of its files."""

    name: str  # a repository's name, or a folder's absolute path
    revision: str

    @classmethod
    def resolve(cls, name: str) -> "Source":
        """Return the current `Source` of an absolute path, a repository's name or `repository@revision`."""
        if Path(name).is_absolute():
            return cls(name, _hash_folder(name))
        repository, _, revision = name.partition("@")
        # Hugging Face's cache keeps a file in a folder named for its commit.
        try:
            return cls(repository, _download(repository, "config.json", revision or "main").parent.name)
        except FileNotFoundError as error:
            raise _unusable(name, error) from error

    @classmethod
    def of(cls, fingerprint: str) -> "Source | None":
        """Parse a fingerprint. Return None if it has another form, as the English encoder's has."""
        match = _FINGERPRINT.fullmatch(fingerprint)
        return cls(match["name"], match["revision"]) if match else None

    @property
    def fingerprint(self) -> str:
        return f"{CONVERSION_VERSION}:{self.name}@{self.revision}"

    @property
    def folder_name(self) -> str:
        """What the folder of its converted files is called."""
        return xxh3_64_hexdigest(self.fingerprint.encode())

    def converted(self) -> Path:
        """Return the folder of the converted model. The first process on a machine to ask converts it."""
        from huggingface_hub import cached_assets_path

        folder = cached_assets_path("classmark", "encoders", "converted") / self.folder_name
        if not folder.exists():
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    self._convert_into(folder)
        return folder

    def _convert_into(self, folder: Path) -> None:
        from classmark_engine.encoder.conversion import convert

        if Path(self.name).is_absolute() and _hash_folder(self.name) != self.revision:
            raise EngineError(
                f"This model was trained with other files than {self.name} holds now. "
                "Train it again, or put those files back."
            )
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            try:
                convert(self._find, draft)
            except EngineError:
                raise
            except Exception as error:  # each of the libraries that read the files has errors of its own
                raise _unusable(self.name, error) from error
            draft.rename(folder)

    def _find(self, file: str) -> Path:
        in_folder = Path(self.name).is_absolute()
        return Path(self.name, file) if in_folder else _download(self.name, file, self.revision)


def _unusable(name: str, error: Exception) -> EngineError:
    return EngineError(
        f"{name} could not be made an encoder: {error}. It must be a sentence-transformers model of the "
        "BERT, RoBERTa or MPNet family, with weights in model.safetensors and mean or CLS pooling."
    )


def _hash_folder(folder: str) -> str:
    digest = hashlib.sha256()
    for name in _FILES:
        if not Path(folder, name).is_file():
            raise EngineError(f"The encoder's folder {folder} has no {name}. It needs {', '.join(_FILES)}.")
        with Path(folder, name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    for name in _OPTIONAL_FILES:
        if Path(folder, name).is_file():
            digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()


def _download(repository: str, file: str, revision: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except RemoteEntryNotFoundError as error:
        raise FileNotFoundError(f"it has no {file}") from error
    except Exception as error:  # the client's network errors share no base class
        raise EngineError(
            f"The sentence encoder {repository} is not on this machine, and its {file} could not be "
            "downloaded. Check its name, choose another `encoder` or the `fast` profile, or set "
            "CLASSMARK_ENCODER to a folder that `save_encoder` has put it in."
        ) from error
