"""The parser, against what the HTML standard says and against two other implementations."""

import html
from html.entities import html5

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from classmark_engine.extraction.outline import parse


def places(markup):
    """Describe each block as `div p:text`, with the elements around it."""
    outline, found = parse(markup), []
    for text, element in zip(outline.texts, outline.holders, strict=True):
        path = []
        while outline.tag(element) != "body":
            path.insert(0, outline.tag(element) or "?")
            element = outline.parents[element]
        found.append(f"{' '.join(path)}:{text}")
    return " | ".join(found)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>a<b>b<div>c</div>d</p>e", "p:ab | div:c | :d | :e"),
        (
            "<UL><LI>a<ul><li>b<li>c</ul><li><p>d<li>e",
            "ul li:a | ul li ul li:b | ul li ul li:c | ul li p:d | ul li:e",
        ),
        ("<dl><dt>a<dd>b<dt>c</dl>d", "dl dt:a | dl dd:b | dl dt:c | :d"),
        ("<h1>a<h2>b</h3>c", "h1:a | h2:b | :c"),
        (
            "<table><tr><td><p>a<td>b<tr><th>c</table>d",
            "table tr td p:a | table tr td:b | table tr th:c | :d",
        ),
        ("<div><table><td>a</div>b</table>c", "div table td:ab | div:c"),
        ("<div><td>a</div>b", "div:a | :b"),
        ("<span><div>a</span>b</div>", "span div:ab"),
        ("<b><p>a</b>b</p>c", "b p:ab | :c"),
        ("<x-a><x-b>a</x-c>b</x-a>c", "? ?:ab | :c"),
        ("<div/>a</br>b", "div:a | div:b"),
        ("<svg><path/><text>a</text></svg>b<svg/>c<svg><p>d", ":bc | p:d"),
        ("<svg><foreignObject><p>a</p></foreignObject></svg>b", ":b"),
        ("<select><option>a<option>b<input>c", ":c"),
        ("<noscript><div>a</noscript>b", "noscript div:a | :b"),
        ("<ruby>a<rp>(<rt>b<rp>)</ruby>c", "ruby:ac"),
        ("<script src=a.js /><title/>a", ":a"),
        ("<xmp><b>&amp;</xmp><plaintext></plaintext>", "xmp:<b>&amp; | plaintext:</plaintext>"),
        ("<script><!-- <script>a</script> b --></script>c", ":c"),
        ("a<!-->b<!-- > -- > --!>c<?d>e<!f>g</ h>i", ":abcegi"),
        ("a<p title='cut >off", ":a"),
    ],
)
def test_tags_end_where_the_standard_ends_them(markup, expected):
    assert places(markup) == expected


def test_a_link_ends_at_its_end_tag_or_the_next_link():
    outline = parse("<a href=/><div>ab</a>cd</div><p><a href=/>a<a name=n>bcd")
    assert (list(outline.texts), outline.linked.tolist()) == (["abcd", "abcd"], [0.5, 0.25])


@pytest.mark.parametrize(
    ("attributes", "content"),
    [
        ("""CONTENT = 'a "b" >'""", 'a "b" >'),
        ("content=a/ content=b", "a/"),
        ('a="1"content="b"/', "b"),
        ("/content", ""),
        ('content="?a&copy=1&copy;&amp&ampx&#65"', "?a&copy=1©&&ampxA"),
    ],
)
def test_attributes_are_read_however_they_are_quoted(attributes, content):
    assert parse(f"<meta name=n {attributes}>").meta == {"n": content}


def test_every_character_reference_is_decoded():
    numbers = ["#0;", "#150", "#xd800;", "#X1F600;", "#1114112;", "#x;", "#;", "notit;", "unknown;"]
    markup = "".join(f"[&{name}]" for name in [*html5, *numbers])
    assert list(parse(markup).texts) == [" ".join(html.unescape(markup).split())]
    assert parse(f"&#{'9' * 5000};").texts[0] == "\ufffd"


PIECES = [
    "<", ">", "</", "<!", "<!--", "-->", "--!>", "-", "<?", "/ ", "=", '"', "'", " ", "a", "字", "😀", "&",
    "&amp", "&#x", "41", ";", "<p ", "<a href", "<script>", "<SCRIPT ", "</script", "<style>", "</style>",
    "<xmp>",
]  # fmt: skip


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=15))
def test_the_text_of_any_string_is_what_libxml2_finds(pieces):
    markup = "<p>start" + "".join(pieces) + "end"
    tree = etree.HTML(markup)
    expected = "".join(tree.xpath("//text()[not(parent::script or parent::style)]"))
    assert "".join("".join(parse(markup).texts).split()) == "".join(expected.split())
