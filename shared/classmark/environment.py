"""The CLASSMARK_* variables, and the home folder that supplies their defaults."""

import os
import secrets
from pathlib import Path

import platformdirs
import pydantic
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from classmark.errors import Invalid


class Environment(BaseSettings):
    """The service's configuration. Each field is read from the variable CLASSMARK_ plus its name."""

    model_config = SettingsConfigDict(
        env_prefix="CLASSMARK_", env_ignore_empty=True, hide_input_in_errors=True
    )

    home: Path = Field(
        default=platformdirs.user_data_path("classmark"),
        description="The folder for all data, made with mode 700. By default, in the user's data folder.",
    )
    api_key: str | None = Field(
        default=None,
        repr=False,
        description="The key that reaches everything. By default, made once, as `api-key` in the home.",
    )
    url: str | None = Field(
        default=None,
        description="The service that clients use; if it is away, they fail. By default, the home's.",
    )
    redis_url: str | None = Field(
        default=None,
        repr=False,
        description="By default, a private Redis on loopback, with a password and half the machine's memory.",
    )
    redis_port: int | None = Field(
        default=None,
        description="The host's port on which Compose publishes Redis, for `consume` keys. By default, 6379.",
    )
    database_url: str | None = Field(
        default=None, repr=False, description="`postgresql://…`. By default, SQLite in the home."
    )
    models_url: str | None = Field(
        default=None, description="Any fsspec URL, such as `s3://…`. By default, `models/` in the home."
    )
    project_memory: pydantic.PositiveInt = Field(
        default=1 << 30,
        description="Bytes of Redis for one project's waiting documents and results. By default, 1 GiB.",
    )
    fetch_allow: str = Field(
        default="",
        description="Private hosts or networks that may be fetched or called back. By default, none.",
    )

    @pydantic.field_validator("redis_url")
    @classmethod
    def _check_scheme(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://")):
            raise ValueError("it should start with redis:// or rediss://")
        return url

    @pydantic.field_validator("redis_port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Ignore a `tcp://…` value, which Kubernetes sets if it has a service named classmark-redis."""
        return None if str(port).startswith("tcp://") else port

    def folder(self, *parts: str) -> Path:
        """Return a folder in the home, or the home itself, making it if it is missing."""
        home = self.home.expanduser().absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = home.joinpath(*parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def read_or_create(self, name: str, first_value: str) -> str:
        """Return the text of a private file in the home, creating it with `first_value` if it is missing."""
        path = self.folder() / name
        if not path.exists():
            draft = path.with_name(f".{name}.{secrets.token_hex(4)}")
            draft.touch(mode=0o600)
            with draft.open("w") as file:
                print(first_value, file=file, flush=True)
                os.fsync(file.fileno())  # else a power cut can leave an empty secret
            try:
                path.hardlink_to(draft)  # unlike a rename, it never replaces another process's file
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        if value := path.read_text().strip():
            return value
        raise Invalid("invalid_environment", f"{path} is empty. Delete it, and a new one is made.")

    def master_key(self) -> str:
        """Return the API key with full access, generating it at first use."""
        return self.api_key or self.read_or_create("api-key", secrets.token_urlsafe(32))


def read_environment() -> Environment:
    """Read and validate the CLASSMARK_* variables.

    A variable that is not set is read from a file of its name in the folder CLASSMARK_SECRETS, if there is
    one.
    """
    folder = os.environ.get("CLASSMARK_SECRETS") or None
    if folder and not Path(folder).is_dir():
        raise Invalid("invalid_environment", f"CLASSMARK_SECRETS: {folder} is not a folder.")
    try:
        return Environment(_secrets_dir=folder)  # type: ignore[call-arg]
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        name, cause = str(first["loc"][0]).upper(), first["msg"].removeprefix("Value error, ")
        raise Invalid("invalid_environment", f"CLASSMARK_{name}: {cause}.") from None
