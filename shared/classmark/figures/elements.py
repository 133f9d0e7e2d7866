"""A tree of HTML and SVG elements.

The console turns the tree into DOM nodes, and the standalone page escapes its texts, so a document's text is
never parsed as markup.
"""

import html
from collections.abc import Iterable

import msgspec


class Element(msgspec.Struct, array_like=True):
    """An HTML or SVG element. It is sent to the console as a JSON array."""

    tag: str
    attributes: dict[str, str]
    children: list["Element | str"]


def element(selector: str, *content: "Element | str | Iterable[Element]", **attributes: object) -> Element:
    """Build an element, as in `element("p.muted", "text", aria_label="…")`.

    The selector and the attribute names are not escaped, so they must never come from a user.
    """
    tag, *classes = selector.split(".")
    named = {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    children = [one for part in content for one in ([part] if isinstance(part, Element | str) else part)]
    return Element(tag, named | ({"class": " ".join(classes)} if classes else {}), children)


def markup(node: Element | str) -> str:
    """Serialize a tree as HTML, escaping its texts and attribute values."""
    if isinstance(node, str):
        return html.escape(node)
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in node.attributes.items())
    return f"<{node.tag}{attributes}>{''.join(map(markup, node.children))}</{node.tag}>"


def scrolling(name: str, content: Element) -> Element:
    """Wrap content in a frame that scrolls sideways on a narrow screen, also by keyboard."""
    return element("div.sideways", content, tabindex=0, role="group", aria_label=name)
