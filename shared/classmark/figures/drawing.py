"""An analysis as elements for the console, and as a page that needs no script and no network."""

import re
from pathlib import Path

from classmark import figures
from classmark.figures import dendrogram, scatter
from classmark.figures.elements import Element, element, markup, scrolling
from classmark.figures.kinds import Bars, Dendrogram, Figure, Panel, Scatter, Table, short_number
from classmark.messages.analyses import Analysis

STYLES = Path(__file__).parent
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_OPEN_BARS = 12
_NUMBER = re.compile(r"[-\d.,% ]*")


def sections(analysis: Analysis) -> list[Element]:
    notes = [element("p.notice.info", note) for note in (analysis.result or {}).get("notes", [])]
    return notes + [
        element(
            "section.card.plotted",
            element("div", element("h2", figure.title), element("p.muted", figure.explanation)),
            _draw(figure),
        )
        for figure in figures.of(analysis)
    ]


def page(analysis: Analysis) -> str:
    title = f"{analysis.type.capitalize()} · {analysis.project}"
    options = "".join(f" · {name}: {_in_words(value)}" for name, value in analysis.options.items())
    facts = f"{analysis.documents:,} documents · {analysis.created:%Y-%m-%d %H:%M} UTC{options}"
    styles = "".join((STYLES / name).read_text("utf-8") for name in ("page.css", "plots.css"))
    content = element("main", element("h1", title), element("p.muted", facts), sections(analysis))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{markup(element('title', title))}<style>{styles}</style>{markup(content)}</html>\n"
    )


def _in_words(option: object) -> str:
    return ", ".join(map(_in_words, option)) if isinstance(option, list) else str(option)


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
    looks = ["number" if all(map(_NUMBER.fullmatch, cells)) else "wording" for cells in columns]
    head = (
        element(f"th.{look}", name, scope="col") for name, look in zip(figure.columns, looks, strict=True)
    )
    rows = (
        element("tr", (element(f"td.{look}", cell) for cell, look in zip(row, looks, strict=True)))
        for row in figure.items
    )
    return element("table", element("thead", element("tr", head)), element("tbody", rows))


def _panel(panel: Panel) -> Element:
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
    first, rest = bars[:_OPEN_BARS], bars[_OPEN_BARS:]
    more = element("details", element("summary", f"{len(rest)} more"), element("ol.bars", rest))
    return element(
        "div",
        element("h3", element("bdi", panel.name)),
        element("ol.bars", first),
        [more] if rest else [],
    )
