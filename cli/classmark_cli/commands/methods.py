"""`classmark methods`: lists the methods and features."""

from classmark_cli.options import Json
from classmark_cli.output import terminal

_HEADINGS = {
    "categories": "--method for categories",
    "clusters": "--method for clusters",
    "topics": "--method for topics",
    "views": "--features: any of",
    "weightings": "--features: entry of",
    "options": "--features: also",
}


def methods(as_json: Json = False) -> None:
    """List the methods and features, and the extras that this machine lacks for them."""
    from classmark.messages.analyses import available_methods
    from classmark.messages.catalogue import install_command

    available = available_methods()
    if as_json:
        terminal.json_lines([available])
        return
    sections = available.methods | available.features
    for section, entries in sections.items():
        rows = (
            [entry.name, entry.summary + f" (needs `{entry.extra}`)" * (not entry.installed)]
            for entry in entries
        )
        terminal.table([_HEADINGS[section], ""], rows)
        terminal.line("")
    terminal.line("A project needs neither option. `classmark analyze PROJECT compare` tries them.")
    missing = {entry.extra for entries in sections.values() for entry in entries if not entry.installed}
    if extras := ",".join(sorted(filter(None, missing))):
        terminal.line(f"For the rest, in classmark's source folder: {install_command(extras)}")
