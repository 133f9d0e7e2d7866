"""HTML and SVG as a tree. The console builds it node by node and the page escapes it, so text stays text."""

import html
from collections.abc import Iterable

import msgspec


class Element(msgspec.Struct, array_like=True):
    tag: str
    attributes: dict[str, str]
    children: list["Element | str"]


def element(selector: str, *content: "Element | str | Iterable[Element]", **attributes: object) -> Element:
    """`element("p.muted", "text", aria_label="…")`. The selector and the attributes' names are ours."""
    tag, *classes = selector.split(".")
    named = {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    children = [one for part in content for one in ([part] if isinstance(part, Element | str) else part)]
    return Element(tag, named | ({"class": " ".join(classes)} if classes else {}), children)


def markup(node: Element | str) -> str:
    if isinstance(node, str):
        return html.escape(node)
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in node.attributes.items())
    return f"<{node.tag}{attributes}>{''.join(map(markup, node.children))}</{node.tag}>"


def scrolling(name: str, content: Element) -> Element:
    """A frame that scrolls sideways at phone width, also by keyboard."""
    return element("div.sideways", content, tabindex=0, role="group", aria_label=name)
