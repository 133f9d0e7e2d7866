"""Renders an analysis as elements for the console, or as a standalone HTML page."""

import re
from pathlib import Path

from classmark import figures
from classmark.figures import dendrogram, scatter
from classmark.figures.elements import Element, element, markup, scrolling
from classmark.figures.kinds import Bars, Dendrogram, Figure, Panel, Scatter, Table, short_number
from classmark.messages.analyses import Analysis

STYLES = Path(__file__).parent
_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_VISIBLE_BARS = 12
_NUMBER = re.compile(r"[-\d.,% ]*")


def sections(analysis: Analysis) -> list[Element]:
    """Return the analysis's notes, followed by one section for each figure."""
    notes = [element("p.notice.info", note) for note in (analysis.result or {}).get("notes", [])]
    return notes + [
        element(
            "section.card.plotted",
            element("div", element("h2", figure.title), element("p.muted", figure.explanation)),
            _draw(figure),
        )
        for figure in figures.for_analysis(analysis)
    ]


def page(analysis: Analysis) -> str:
    """Return the analysis as an HTML page that needs no script and no network."""
    title = f"{analysis.type.capitalize()} · {analysis.project}"
    options = "".join(f" · {name}: {_format_option(value)}" for name, value in analysis.options.items())
    facts = f"{analysis.documents:,} documents · {analysis.created:%Y-%m-%d %H:%M} UTC{options}"
    styles = "".join((STYLES / name).read_text("utf-8") for name in ("page.css", "plots.css"))
    content = element("main", element("h1", title), element("p.muted", facts), sections(analysis))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{markup(element('title', title))}<style>{styles}</style>{markup(content)}</html>\n"
    )


def _format_option(option: object) -> str:
    return ", ".join(map(_format_option, option)) if isinstance(option, list) else str(option)


def _draw(figure: Figure) -> list[Element]:
    match figure:
        case Table():
            return [scrolling(figure.title, _table(figure))]
        case Bars():
            return [element("div.panels", map(_panel, figure.items))]
        case Scatter():
            return scatter.draw(figure)
        case Dendrogram():
            return dendrogram.draw(figure)


def _table(figure: Table) -> Element:
    columns = zip(*figure.items, strict=True)
    css_classes = ["number" if all(map(_NUMBER.fullmatch, cells)) else "wording" for cells in columns]
    head = (
        element(f"th.{css_class}", name, scope="col")
        for name, css_class in zip(figure.columns, css_classes, strict=True)
    )
    rows = (
        element(
            "tr", (element(f"td.{css_class}", cell) for cell, css_class in zip(row, css_classes, strict=True))
        )
        for row in figure.items
    )
    return element("table", element("thead", element("tr", head)), element("tbody", rows))


def _panel(panel: Panel) -> Element:
    """Draw one bar chart. The bars after the first dozen are folded away."""
    longest = max((abs(value or 0) for _, value in panel.bars), default=0) or 1
    bars = [
        element(
            "li",
            element("bdi", label, title=label),
            element(
                "svg",
                element("rect", width=f"{abs(value or 0) / longest:.1%}", height="100%"),
                aria_hidden="true",
            ),
            element("span.muted", short_number(value)),
        )
        for label, value in panel.bars
    ]
    first, rest = bars[:_VISIBLE_BARS], bars[_VISIBLE_BARS:]
    more = element("details", element("summary", f"{len(rest)} more"), element("ol.bars", rest))
    return element(
        "div",
        element("h3", element("bdi", panel.name)),
        element("ol.bars", first),
        [more] if rest else [],
    )
