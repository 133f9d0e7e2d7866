"""The commands that run the service and look at it: `up`, `run` and `status`."""

import enum
import os
from typing import Annotated

import typer

from classmark_cli.options import Json
from classmark_cli.output import terminal

Host = Annotated[str, typer.Option(help="The address that the API listens on.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The API's port.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes; by default one for each core.")]


class Role(enum.StrEnum):
    """What `classmark run` can run."""

    api = enum.auto()
    worker = enum.auto()
    trainer = enum.auto()
    fetcher = enum.auto()
    scheduler = enum.auto()
    migrate = enum.auto()


def up(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Workers = None,
    private_for: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the whole service here, until Ctrl-C."""
    from classmark.environment import read_environment
    from classmark_cli.service.supervisor import Supervisor

    Supervisor(read_environment(), host=host, port=port, workers=workers, private_for=private_for).run()


def run(
    role: Annotated[Role, typer.Argument(help="`migrate` only prepares the storage.")],
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Workers = None,
) -> None:
    """Run one role, as each Compose service does."""
    from classmark.environment import read_environment
    from classmark_cli.service import roles, storage

    storage.prepare_storage(read_environment())
    if role != Role.migrate:
        command = roles.command(role, host, port, workers)
        os.execv(command[0], command)


def status(as_json: Json = False) -> None:
    """Say whether the service answers jobs, and what is wrong."""
    import msgspec

    from classmark import local
    from classmark.client.client import Client
    from classmark.environment import read_environment
    from classmark.messages.operations import Health

    environment = read_environment()
    here = None if environment.url else local.find_service(environment)
    with Client(patience=0) as client:
        health = client.call(Health, "GET", "/v1/status")
    if as_json:
        where = {"url": client.url, "redis_url": here.redis_url if here else environment.redis_url}
        terminal.json_lines(
            [where | {"processes": here.processes if here else []} | msgspec.structs.asdict(health)]
        )
    else:
        terminal.line(f"classmark at {client.url} {'answers' if health.ready else 'does not answer'} jobs.")
        terminal.line(
            "Running: "
            + ", ".join(["api", *(f"{count} {role}" for role, count in sorted(health.roles.items()))])
        )
        for problem in health.problems:
            terminal.line(f"- {problem}")
    raise typer.Exit(0 if health.ready else 1)
