"""`classmark keys`: making, listing and revoking access keys."""

import urllib.parse
from typing import Annotated, Literal

import typer

from classmark_cli.options import Json
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected

app = typer.Typer(help="Make, list and revoke access keys.", no_args_is_help=True, rich_markup_mode=None)

# A copy of the type in `classmark.messages`, whose import would slow down --help.
Scope = Literal["consume", "submit", "teach", "admin"]


@app.command()
def create(
    scope: Annotated[Scope, typer.Option(help="`consume` is a Redis user that reads the project's results.")],
    project: Annotated[str | None, typer.Option(help="The one project that it reaches.")] = None,
    everywhere: Annotated[bool, typer.Option("--all-projects", help="Let it reach every project.")] = False,
    name: Annotated[str, typer.Option(help="What it is for.")] = "",
) -> None:
    """Make a key and print it, once."""
    from classmark import local
    from classmark.environment import read_environment
    from classmark.messages.operations import NewKey

    if bool(project) == everywhere:
        raise typer.BadParameter("Give either --project or --all-projects.")
    with connected() as client:
        key = client.call(NewKey, "POST", "/v1/keys", {"scope": scope, "project": project, "name": name})
        environment = read_environment()
        here = None if environment.url else local.find_service(environment)
    terminal.note(f"Made {key.id}. It is not shown again.")
    if scope != "consume":
        terminal.line(key.secret)
        return
    published = f"localhost:{environment.redis_port or key.redis_port or 6379}"
    known_url = here.redis_url if here else environment.redis_url
    address = urllib.parse.urlsplit(known_url or f"redis://{published}")
    host = address.netloc.rpartition("@")[2]
    terminal.line(address._replace(netloc=f"{key.id}:{key.secret}@{host}").geturl())
    if key.redis_port and not here and host != published:
        terminal.note(f"From Compose's host, Redis is at {published}.")


@app.command("list")
def list_keys(as_json: Json = False) -> None:
    """List keys, without their secrets."""
    from classmark.messages.operations import Keys

    with connected() as client:
        found = client.call(Keys, "GET", "/v1/keys").keys
    if as_json:
        terminal.json_lines(found)
    else:
        terminal.table(
            ["id", "scope", "project", "name"],
            ([key.id, key.scope, key.project or "(all)", key.name] for key in found),
        )


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID", help="From `classmark keys list`.")]) -> None:
    """Revoke a key, at once."""
    from classmark.messages.base import Deleted

    with connected() as client:
        client.call(Deleted, "DELETE", f"/v1/keys/{urllib.parse.quote(key_id, safe='')}")
    terminal.line(f"Revoked {key_id}.")
