"""The CLASSMARK_* variables, and the home folder that supplies their defaults."""

import secrets
from pathlib import Path

import platformdirs
import pydantic
from pydantic_settings import BaseSettings, SettingsConfigDict

from classmark.errors import Invalid


class Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CLASSMARK_", env_ignore_empty=True, hide_input_in_errors=True
    )

    home: Path = platformdirs.user_data_path("classmark")
    api_key: str | None = pydantic.Field(default=None, repr=False)
    url: str | None = None
    redis_url: str | None = pydantic.Field(default=None, repr=False)
    database_url: str | None = pydantic.Field(default=None, repr=False)
    models_url: str | None = None
    project_memory: pydantic.PositiveInt = 1 << 30
    fetch_allow: str = ""

    def folder(self, *parts: str) -> Path:
        """A folder in the home, made if it is missing."""
        home = self.home.expanduser().absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = home.joinpath(*parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def kept(self, name: str, first_value: str) -> str:
        """The text of a private file in the home; whoever asks first decides it."""
        path = self.folder() / name
        if not path.exists():
            draft = path.with_name(f".{name}.{secrets.token_hex(4)}")
            draft.touch(mode=0o600)
            draft.write_text(first_value)
            try:
                path.hardlink_to(draft)  # unlike a rename, it never replaces what a rival wrote
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return path.read_text().strip()

    def master_key(self) -> str:
        return self.api_key or self.kept("api-key", secrets.token_urlsafe(32))


def read_environment() -> Environment:
    try:
        return Environment()
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise Invalid(
            "invalid_environment", f"CLASSMARK_{str(first['loc'][0]).upper()}: {first['msg']}."
        ) from None
