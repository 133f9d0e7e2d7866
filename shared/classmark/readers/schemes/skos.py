"""Reads a scheme from SKOS, in Turtle, RDF/XML, N-Triples or JSON-LD."""

import codecs
import collections
import functools
import io
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from classmark import limits
from classmark.readers.schemes.concepts import Concept, SchemeFile, choose_language, to_scheme
from classmark.readers.source import MAX_WHOLE_FILE, Budget, Source
from classmark.schemes import invalid_scheme, too_many_categories

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
_RETIRED = "http://iptc.org/std/IKOS/retired"  # a date
_TEXTS = ("prefLabel", "altLabel", "definition", "scopeNote", "notation")
_BASE = "file:///"  # for relative URIs in a file that declares no base

_SYNTAX_BY_EXTENSION = {
    ".ttl": "ttl",
    ".nt": "nt",
    ".n3": "n3",
    ".rdf": "rdf",
    ".owl": "rdf",
    ".jsonld": "jsonld",
}
_SYNTAX_BY_OPENING = {
    "ttl": re.compile(
        r"^[ \t]*(?:@?prefix\s+[\w-]*:\s*<|@?base\s+<|<\S+>[ \t]+<\S+>[ \t]+[<\"])", re.I | re.M
    ),
    "rdf": re.compile(r"<\w+:RDF\s"),
    "jsonld": re.compile(r'"@(?:context|graph|id)"\s*:'),
}

Texts = dict[str, list[str]]  # by language tag, which is "" for a text without one


def syntax_of(source: Source) -> str | None:
    """Return the file's RDF syntax as its usual extension, or None if it is not RDF."""
    by_opening = (
        syntax for syntax, start in _SYNTAX_BY_OPENING.items() if start.search(source.opening[:8192])
    )
    return _SYNTAX_BY_EXTENSION.get(source.extension) or next(by_opening, None)


def read(source: Source, syntax: str, language: str | None) -> SchemeFile:
    """Read the file's concepts. An upload is parsed in the sandbox, since XML entities can expand hugely."""
    if source.budget.sandbox:
        return source.run_limited(
            functools.partial(_read_upload, syntax, language), source.whole(MAX_WHOLE_FILE)
        )
    return _read(io.BufferedReader(source), source.name, syntax, language)


def _read_upload(syntax: str, language: str | None, data: bytes, name: str, _: Budget) -> SchemeFile:
    return _read(io.BufferedReader(io.BytesIO(data)), name, syntax, language)


class _Graph:
    """What a file's triples say of concepts, by their URIs."""

    def __init__(self, triples: Iterator[Any]) -> None:
        self.concepts: dict[str, None] = {}
        self.texts = {name: collections.defaultdict[str, Texts](dict) for name in _TEXTS}
        self.broader = collections.defaultdict[str, dict[str, None]](dict)
        self.retired: set[str] = set()
        self.typed: set[str] = set()
        for triple in triples:
            predicate, target = triple.predicate.value.removeprefix(_SKOS), triple.object
            subject, value = triple.subject.value, getattr(target, "value", "").replace("\0", "\ufffd")
            if predicate in self.texts and hasattr(target, "language"):
                self.texts[predicate][subject].setdefault((target.language or "").lower(), []).append(value)
            elif predicate == "broader":
                self.broader[subject][value] = None
            elif predicate == "narrower":
                self.broader[value][subject] = None
            elif predicate == _RETIRED or (predicate == _DEPRECATED and value in ("true", "1")):
                self.retired.add(subject)
            elif predicate == _TYPE:
                self.typed.add(subject)
                if value == _SKOS + "Concept":
                    self.concepts[subject] = None
                if len(self.concepts) > 2 * limits.SCHEME_CATEGORIES:  # some may be retired
                    raise too_many_categories()

    def text(self, name: str, uri: str, languages: Sequence[str]) -> list[str]:
        """Return a concept's values of one property, in the first of the languages that it has."""
        texts = self.texts[name].get(uri, {})
        return next((texts[tag] for tag in languages if tag in texts), [])


def _read(file: "io.BufferedReader[Any]", name: str, syntax: str, language: str | None) -> SchemeFile:
    if file.peek(3).startswith(codecs.BOM_UTF8):
        file.read(3)
    graph = _parse(file, name, syntax)
    names = graph.texts["prefLabel"]
    tags = [tag for uri in graph.concepts for tag in names.get(uri, ())]
    if not tags:
        raise invalid_scheme(f"{name} has no skos:Concept with a skos:prefLabel.")
    languages = choose_language(name, tags, language)
    concepts: dict[str, Concept] = {}
    borrowed = 0
    for uri in graph.concepts:
        own = graph.text("prefLabel", uri, languages)
        given = own or graph.text("prefLabel", uri, ["en", *sorted(names.get(uri, ()))])
        if not given and uri not in graph.retired:
            raise invalid_scheme(f"{name} <{uri}> has no skos:prefLabel.")
        borrowed += not own and uri not in graph.retired
        notes = graph.text("definition", uri, languages) or graph.text("scopeNote", uri, languages)
        concepts[uri] = Concept(
            place=f"{name} <{uri}>",
            name="".join(given[:1]),
            id=uri.removeprefix(_BASE),
            description=" ".join(notes),
            aliases=graph.text("altLabel", uri, languages) + graph.text("notation", uri, [""]),
            retired=uri in graph.retired,
        )
    for uri, concept in concepts.items():
        broader = graph.broader.get(uri, {})
        concept.parents = [concepts[parent] for parent in broader if parent in concepts]
        # A parent may also be a scheme or a collection, which is no category.
        if broader and not concept.retired and graph.typed.isdisjoint(broader):
            raise invalid_scheme(
                f"{concept.place} has the parent <{next(iter(broader))}>, which is not in the file."
            )
    note = f"Categories that have no name in that language, and got one in another: {borrowed:,}."
    return to_scheme(list(concepts.values()), closed=True, notes=[note] if borrowed else [])


def _parse(file: IO[bytes], name: str, syntax: str) -> _Graph:
    import pyoxigraph

    rdf_format = pyoxigraph.RdfFormat.from_extension(syntax)
    try:
        # Published thesauri hold the odd malformed URI, which does no harm here.
        return _Graph(pyoxigraph.parse(file, rdf_format, base_iri=_BASE, lenient=True))
    except (SyntaxError, OSError) as error:
        raise invalid_scheme(f"{name} is not valid {rdf_format}: {str(error)[:300]}.") from None
