"""Finds a pretrained model's files: in a folder that an environment variable names, or on Hugging Face."""

import os
from dataclasses import dataclass
from pathlib import Path

from classmark_engine.contract import EngineError


@dataclass(frozen=True, kw_only=True)
class Pretrained:
    """A pretrained model on Hugging Face, pinned to one commit so that every machine gets the same files."""

    description: str  # what error messages call it
    repository: str
    revision: str  # a full commit hash, with which the client uses its cache without asking the network
    files: tuple[str, ...]
    folder_variable: str  # the environment variable that may name a local copy
    alternative: str  # tells the user how to do without it

    @property
    def folder(self) -> str | None:
        return os.environ.get(self.folder_variable)

    def paths(self, folder: str | None) -> list[Path]:
        """Return the paths of `files` in `folder`, or with no folder download them if they are not cached."""
        paths = [Path(folder, name) if folder else self._download(name) for name in self.files]
        if not all(map(Path.is_file, paths)):
            raise EngineError(
                f"{self.folder_variable} names {folder}, "
                f"which must hold {', '.join(self.files)} from {self.repository}."
            )
        return paths

    def check_fingerprint(self, recorded: str | None, found: str) -> None:
        """Raise an error if a stored model was trained with other files than those found here."""
        if recorded not in (None, found):
            raise EngineError(
                f"This model was trained with a different {self.description}. "
                f"Train it again, or set {self.folder_variable} to the folder of the one it was trained with."
            )

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # the client's network errors share no base class
            raise EngineError(
                f"The {self.description} {self.repository} is not on this machine and could not be "
                f"downloaded. {self.alternative}, or set {self.folder_variable} to a folder that holds it."
            ) from error
