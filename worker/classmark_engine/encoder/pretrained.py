"""A pretrained model's files: from a folder that a variable names, else from Hugging Face."""

import os
from dataclasses import dataclass
from pathlib import Path

from classmark_engine.contract import EngineError


@dataclass(frozen=True)
class Pretrained:
    what: str
    repository: str
    files: tuple[str, ...]
    variable: str
    way_out: str  # how to do without it

    @property
    def folder(self) -> str | None:
        return os.environ.get(self.variable)

    def paths(self, folder: str | None) -> list[Path]:
        paths = [Path(folder, name) if folder else self._download(name) for name in self.files]
        if not all(map(Path.is_file, paths)):
            raise EngineError(
                f"{self.variable} names {folder}, "
                f"which must hold {', '.join(self.files)} from {self.repository}."
            )
        return paths

    def require(self, wanted: str | None, found: str) -> None:
        """A stored model works only with the files whose fingerprint it recorded."""
        if wanted not in (None, found):
            raise EngineError(
                f"This model was trained with a different {self.what}. "
                f"Train it again, or set {self.variable} to the folder of the one it was trained with."
            )

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(self.repository, name), str):
            return Path(cached)
        try:
            return Path(hf_hub_download(self.repository, name))
        except Exception as error:  # the client's network errors share no base class
            raise EngineError(
                f"The {self.what} {self.repository} is not on this machine and could not be downloaded. "
                f"{self.way_out}, or set {self.variable} to a folder that holds it."
            ) from error
