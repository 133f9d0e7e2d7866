"""Scheme files: tables of every layout, workbooks, JSON and SKOS."""

import gzip
import io

import pytest
import xlsxwriter

from classmark import limits
from classmark.errors import Invalid, TooLarge
from classmark.messages.categories import SchemeCategory
from classmark.readers import ReadOptions, read_stream
from classmark.readers.sandbox import Sandbox
from classmark.readers.schemes import read_scheme

SKOS = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://x.org/> .
:a a skos:Concept; skos:prefLabel "Sports"@en, "Sport"@de; skos:narrower :c .
:b a skos:Concept; skos:prefLabel "Games"@en-GB; skos:broader :scheme . :scheme a skos:ConceptScheme .
:c a skos:Concept; skos:prefLabel "Chess"@en, "Schach"@de; skos:broader :b, :deep;
   skos:altLabel "Royal game"@en; skos:definition "Kings"@en, "Könige"@de; skos:notation "794" .
:deep a skos:Concept; skos:prefLabel "Board games"@en; skos:broader :old .
:old a skos:Concept; skos:broader :b; <http://www.w3.org/2002/07/owl#deprecated> true .
"""
RDF = """<?xml version="1.0"?>%s
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://www.w3.org/2004/02/skos/core#">
<Concept rdf:about="http://x.org/a"><prefLabel xml:lang="fi">%s</prefLabel></Concept></rdf:RDF>"""


def read(name, content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_scheme(io.BytesIO(data), name, **options)


def labels(name, content, **options):
    return [category.label for category in read(name, content, **options).categories]


@pytest.mark.parametrize(
    ("name", "content", "closed"),
    [
        (
            "iab.tsv",
            "A title\t\t\tTiers\nUnique ID\tParent\tName\tTier 1\n7\t\tA\tA\n8\t7\tb\tA\n9\t7\tc\tA\n",
            True,
        ),
        ("t.csv", "name;parent\nb;A\nA;\nc;a\n", True),
        ("t.csv", "id,parent_id,name\n1,0,A\n2,1.0,b\n3,1,c\n", True),
        ("t.csv", "Level 1,Level 2\nA,b\nA,c\nA,c\n", True),
        ("t.csv", "Tier 1,Tier 2\nA,\n,b\n,c\n", True),
        ("t.csv", "Category,Sub-category\nA,b\nA,c\n", True),
        ("t.csv", "Sub-category,Category\nb,A\nc,A\n", True),
        ("t.csv", "Level 2,Level 1\nb,A\nc,A\n", True),
        ("t.jsonl", '{"category": "A > b"}\n{"category": "A > c"}\n', False),
        ("t.csv", "Product,Issue\nA,b\nA,c\n", True),
        ("t.csv", "category,description\nA > b,One\nA > c,Two\n", False),
        ("t.txt", "# A remark\nA > b\n\nA > c\n", False),
        ("t.json", '["A > b", "A > c"]', False),
        ("t.json", '{"categories": [{"label": "A > b", "id": 1}, {"label": "A > c", "id": 2}]}', True),
        ("t.csv.gz", gzip.compress(b"name,parent\nA,\nb,A\nc,A\n", mtime=0), True),
    ],
)
def test_every_layout_of_a_table_gives_the_same_tree(name, content, closed):
    scheme = read(name, content)
    assert ([category.label for category in scheme.categories], scheme.closed) == (
        ["A", "A > b", "A > c"],
        closed,
    )


def test_no_level_is_skipped_and_no_category_is_taken_for_the_header():
    assert labels("t.csv", "Product,Sub-product,Issue,Sub-issue\na,b,c,d\n")[-1] == "a > b > c > d"
    assert labels("t.csv", "Area,Issue\nWeb,Speed\nWeb,Login\nContent,Title\n")[:2] == ["Web", "Web > Speed"]


def test_annifs_vocabularies_keep_namesakes_apart():
    tsv = "<http://x.org/1>\tbass\t597\n<http://x.org/2>\tBass\n<http://x.org/3>\t\n"
    first, second = read("v.tsv", tsv).categories
    assert first == SchemeCategory("bass (http://x.org/1)", "http://x.org/1", aliases=["597"])
    assert second.label == "Bass (http://x.org/2)"
    csv = "uri,label_en,label_fi\nhttp://x.org/1,cat,kissa\nhttp://x.org/2,dog,\n"
    assert labels("v.csv", csv, language="fi") == ["kissa", "dog"]


def test_a_workbook_like_iptcs_is_read_without_its_retired_topics():
    rows = [
        ["Topics, last updated 2023-10-24"],
        ["NewsCode-URI", "Level1/NewsCode", "Level2/NewsCode", "Level3/NewsCode", "RetiredDate", "Name (de)",
         "Name (en-GB)", "Definition (en-GB)"],
        ["u:1", "c:1", "", "", "", "Sport", "sport", "Contests"],
        ["u:2", "", "c:2", "", "2020-01-01", "Alt", "old", ""],
        ["u:3", "", "", "c:3", "", "Fechten", "fencing", ""],
    ]  # fmt: skip
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        workbook.add_worksheet().write(0, 0, "Read me first")
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    assert read("t.xlsx", file.getvalue()).categories == [
        SchemeCategory("sport", "u:1", "Contests"),
        SchemeCategory("sport > fencing", "u:3"),
    ]
    assert labels("t.xlsx", file.getvalue(), language="de") == ["Sport", "Sport > Fechten"]


def test_skos_gives_the_shortest_path_and_then_the_lowest_id():
    assert labels("s.ttl", SKOS) == ["Sports", "Games", "Sports > Chess", "Games > Board games"]
    chess = read("no extension", "\ufeff" + SKOS).categories[2]
    assert chess == SchemeCategory("Sports > Chess", "http://x.org/c", "Kings", ["Royal game", "794"])
    german = read("s.ttl", SKOS, language="de")
    assert german.categories[2] == SchemeCategory("Sport > Schach", "http://x.org/c", "Könige", ["794"])
    assert "no name in that language, and got one in another: 2" in german.notes[0]
    assert labels("s.xml", RDF % ("", "kissa"), max_bytes=10**6) == ["kissa"]
    assert labels("t.csv", "id,name,parent\n10,A,\n9,B,\n1,c,10|9\n")[-1] == "B > c"


def test_an_upload_whose_entities_expand_hugely_is_refused(monkeypatch):
    monkeypatch.setitem(Sandbox.call.__kwdefaults__, "memory", 200 << 20)
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 50}">' for n in range(8))
    with pytest.raises(TooLarge, match="more time or memory"):
        read("s.rdf", RDF % (f'<!DOCTYPE r [<!ENTITY e0 "{"x" * 50}">{entities}]>', "&e8;"), max_bytes=10**6)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,name,parent\n1,A,\n2,B,3\n3,C,2\n", "t.csv line 3 is in a cycle of parents: B > C > B"),
        ("t.csv", "name,parent\nA,A\n", "line 2 is in a cycle"),
        ("t.csv", "id,name,parent\n1,A,\n2,B,7\n", "line 3 has the parent '7', which is in no row"),
        (
            "t.csv",
            "name,parent\nA,\nB,\nx,A\nx,B\ny,x\n",
            "line 6 has the parent 'x', which fits several rows",
        ),
        ("t.csv", "id,name\n1,A\n1,B\n", "line 3 repeats the id '1' of t.csv line 2"),
        ("t.csv", "category,description\nA,One\na,Two\n", "line 3 repeats the category 'A' of t.csv line 2"),
        ("t.csv", "category,description\nA,One, two\n", "line 2 has more cells than the header"),
        ("t.csv", "id,name\n1,\n", "line 2 has no name"),
        ("t.csv", f"name\n{'x' * 201}\n", "line 2: Each name in a label holds at most 200"),
        ("t.csv", "L1,L2,L3\nA,,c\n", "line 2 skips a level"),
        ("t.csv", "sport,Matches\nmoney,Banks\n", "has no header"),
        ("t.csv", "uri,label_fi,label_sv\nu:1,a,b\n", "no names in en. Choose with --language from fi, sv"),
        ("v.tsv", "<http://x.org/1>;cat\n", "line 1 should have a tab"),
        ("t.csv", "", "holds no categories"),
        ("t.json", '{"a": 1}', "must be JSON such as"),
        ("s.ttl", SKOS + ":a skos:broader :c .", "is in a cycle"),
        ("s.ttl", SKOS + ":a skos:broader :gone .", "<http://x.org/a> has the parent <http://x.org/gone>"),
        ("s.ttl", SKOS + ":a :b", "is not valid Turtle.*line 9"),
    ],
)
def test_a_bad_scheme_is_reported_with_its_row(name, content, message):
    with pytest.raises(Invalid, match=message):
        read(name, content)


def test_a_separator_inside_a_name_makes_no_level():
    assert labels("t.csv", "name,parent\nAge,\nage > 65,Age\n")[1].count(" > ") == 1


def test_a_scheme_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "SCHEME_CATEGORIES", 2)
    assert labels("t.txt", "a, b\nc\n") == ["a, b", "c"]
    with pytest.raises(Invalid, match="at most 2 categories"):
        read("t.txt", "a\nb > c\n")


def test_feature_columns_go_into_the_metadata():
    def documents(table, **options):
        options = ReadOptions(feature_columns=["topic"], **options)
        return [record.document for record in read_stream(io.BytesIO(table), "t.csv", options)]

    assert documents(b'text,Topic,metadata\none,7,"{""a"": 1}"\ntwo,,\n') == [
        {"text": "one", "metadata": {"a": 1, "topic": "7"}},
        {"text": "two"},
    ]
    assert documents(b"text,url\none,\n", needs_features=False) == [{"text": "one"}]
    with pytest.raises(Invalid, match="has no column topic"):
        documents(b"text,url\none,\n")
