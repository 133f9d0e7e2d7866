"""`classmark methods`."""

from classmark_cli.options import Json
from classmark_cli.output import terminal

_HEADINGS = {
    "categories": "--method for categories",
    "clusters": "--method for clusters",
    "topics": "--method for topics",
    "views": "--features: any of",
    "weightings": "--features: one of",
    "options": "--features: also",
}


def methods(as_json: Json = False) -> None:
    """List the methods and features, and the extras that this machine lacks for them."""
    from classmark.messages.analyses import on_offer
    from classmark.messages.catalogue import install_line

    offer = on_offer()
    if as_json:
        terminal.json_lines([offer])
        return
    sections = offer.methods | offer.features
    for section, entries in sections.items():
        rows = ([one.name, one.summary + f" (needs `{one.extra}`)" * (not one.installed)] for one in entries)
        terminal.table([_HEADINGS[section], ""], rows)
        terminal.line("")
    terminal.line("Without either, a project uses its profile's own. `analyze PROJECT compare` tries them.")
    lacking = {one.extra for entries in sections.values() for one in entries if not one.installed}
    if extras := ",".join(sorted(filter(None, lacking))):
        terminal.line(f"For the rest, in classmark's source folder: {install_line(extras)}")
