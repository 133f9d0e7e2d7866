"""HTML to fields. The sample pages are model-written."""

import gc
import pickle
import subprocess
import sys
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classmark_engine.contract import EngineError
from classmark_engine.extraction import EXTRACTOR_VERSION, NoContent, extract
from classmark_engine.extraction.outline import MAX_ELEMENTS, parse
from classmark_engine.page import Page

ARTICLES = {
    "english": [
        "The harbour ferry will run through the night from March, the council decided on Tuesday, after a "
        "trial in which twice as many people used it as expected.",
        "Fares stay as they are. Two more crews will be hired, and the older of the boats gets a new engine.",
        "Taxi drivers opposed the plan, and said that they would ask a court to review it.",
    ],
    "chinese": [
        "市议会周二决定，港口渡轮将从三月起通宵运营。在此前的试运营中，乘客人数达到了预期的两倍。",
        "票价保持不变。公司将增聘两组船员，较旧的一艘渡轮也将更换发动机。",
    ],
    "thai": [
        "สภาเมืองมีมติเมื่อวันอังคารให้เรือข้ามฟากวิ่งตลอดคืนตั้งแต่เดือนมีนาคม หลังจากมีผู้โดยสารมากกว่าที่คาดไว้สองเท่า",
        "ค่าโดยสารยังคงเท่าเดิม และจะจ้างลูกเรือเพิ่มอีกสองชุด",
    ],
}
MENU = "".join(f'<li><a href="/{name}">{name}</a></li>' for name in ("Home", "World", "Sport", "Contact"))
COOKIES = "We use cookies to measure our audience and to show advertisements that suit your interests."
LEGAL = "Copyright Harbour Press. All rights reserved. No part of this site may be copied without permission."
TEASER = '<p><a href="/rates">Bank cuts rates</a> Shares rose sharply after a surprise from the bank.</p>'
SITES = {
    "semantic": f"<header><nav><ul>{MENU}</ul></nav></header><div class=cookie-banner><p>{COOKIES}</p>"
    f"<button>Accept</button></div><main><article>{{}}</article></main><aside>{TEASER * 3}</aside>"
    f"<footer>{LEGAL}</footer>",
    "classes": f"<ul class=topMenu>{MENU}</ul><div class=content>{{}}</div><div id=sidebar>{TEASER * 3}</div>"
    f"<div class=footer>{LEGAL}</div><div id=consent>{COOKIES} <a href=#>OK</a></div>",
    "tables": f"<TABLE><TR><TD><FONT SIZE=1><UL>{MENU}</UL><TD>{{}}</TABLE><HR><ADDRESS>{LEGAL}",
    "bare": "{}",
}
FULL_PAGE = f"""<!doctype html><html><head><meta charset="gbk"><title> Night ferry
  | Café News</title><meta name="Description" content="Boats &amp; fares"><style>p {{ color: red }}</style>
<meta property="og:type" content="article"><meta name="generator" content="WordPress 6">
<script type="application/ld+json">{{"@type": ["NewsArticle"]}}</script></head>
<body><nav><ul>{MENU}</ul></nav><article itemtype="https://schema.org/Report"><h1>Night <em>ferry</em></h1>
<p>{"<p>".join(ARTICLES["english"])}<svg><title>Icon</title></svg><script>track()</script></article>
<footer><a href="mailto:desk@example.org">Write</a><a href="/terms.pdf">Terms</a></footer></body></html>"""


def test_every_field_is_filled():
    page = extract(FULL_PAGE, "https://example.org/ferry")
    assert (EXTRACTOR_VERSION, page) == (  # a change to this page needs a new version
        8,
        Page(
            text="\n".join(["Night ferry", *ARTICLES["english"]]),
            title="Night ferry | Café News",
            description="Boats & fares",
            headings="Night ferry",
            rest="Home\nWorld\nSport\nContact\nWrite Terms",
            url="https://example.org/ferry",
            markup="schema_newsarticle schema_report og_article generator_wordpress meta_description "
            "meta_ogtype meta_generator link_mailto link_pdf "
            "text_1 a_1 a_4 article_1 h1_1 li_1 li_4 p_1 ul_1",
        ),
    )


@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("article", ARTICLES)
def test_an_article_comes_out_of_any_site(article, site):
    paragraphs = ARTICLES[article]
    html = SITES[site].format("".join(f"<p>{paragraph}</p>" for paragraph in paragraphs))
    assert extract(html).text == "\n".join(paragraphs)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Fish &amp; chips cost &pound;5 &#8212; 3 < 4", "Fish & chips cost £5 — 3 < 4"),
        ("<p>un<b>broken</b>, <a href=/>linked</a>.<br>next line", "unbroken, linked.\nnext line"),
        ("<body>before</body></html><p>after", "before\nafter"),
        ("<ruby>漢<rt>kan</rt></ruby>字<!-- aside -->", "漢字"),
        ("\ufeff<?xml version='1.0' encoding='latin-1'?><p>é\0\ud800😀", "é?😀"),
        ("<p>How to enable JavaScript</p>", "How to enable JavaScript"),
        ("<p>Browsers accept cookies too readily.</p>", "Browsers accept cookies too readily."),
        (f"<footer>{LEGAL}</footer>", LEGAL),
        ("<font><p>row" * 3000, "\n".join(["row"] * 3000)),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_text_reads_as_a_browser_shows_it(html, text):
    assert extract(html).text == text


@pytest.mark.parametrize("site", ["semantic", "classes"])
@pytest.mark.parametrize("sentence", ["The home side won in extra time.", "Bakers agree: cookies sell best."])
def test_one_sentence_is_not_lost_among_longer_notices(site, sentence):
    assert extract(SITES[site].format(f"<p>{sentence}</p>")).text == sentence


OFFER = "Thank you for subscribing to our newsletter, which brings you the best offers each week by mail."
HEADLINES = "".join(
    f'<p><a href="/{n}">Crowds smash shop windows as thousands march through the city centre {n}</a></p>'
    for n in range(3)
)


@pytest.mark.parametrize(
    ("within", "after"),
    [
        (f'<div style="DISPLAY : none"><p>{OFFER}</p></div>', f"<p hidden>{OFFER}!</p>"),
        (f"<h3>Related stories</h3>{HEADLINES}", ""),
        ('<p>Read more: <a href="/a">Crowds smash shop windows as thousands march through town.</a></p>', ""),
        ("", f"<h3>Muuta aiheesta</h3>{HEADLINES}"),
    ],
    ids=["hidden", "related", "read more", "closing headlines"],
)
def test_hidden_paragraphs_and_links_to_other_articles_are_no_main_text(within, after):
    first, *rest = (f"<p>{paragraph}</p>" for paragraph in ARTICLES["english"])
    html = SITES["semantic"].format(first + within + "".join(rest) + after)
    assert extract(html).text == "\n".join(ARTICLES["english"])


@pytest.mark.parametrize("body", ["<div hidden>{0}{1}{2}</div>", "{0}{2}<div role=tabpanel hidden>{1}</div>"])
def test_content_that_a_script_or_a_click_reveals_is_kept(body):
    html = SITES["semantic"].format(body.format(*(f"<p>{each}</p>" for each in ARTICLES["english"])))
    assert sorted(extract(html).text.splitlines()) == sorted(ARTICLES["english"])


def test_a_recipe_is_no_consent_wall():
    page = extract('<article class="post tag-cookies"><p>Bake the cookies until golden.<p>OK to freeze.')
    assert "Bake the cookies" in page.text


@pytest.mark.parametrize("gap", ["<p>", "<br>"])
def test_a_sentence_is_no_button_that_accepts_cookies(gap):
    lines = ["Our cookie order arrived crushed.", "Please refund it.", "Is that OK?"]
    assert extract(gap + gap.join(lines)).text == "\n".join(lines)


def test_a_title_alone_is_a_document():
    assert extract("<title>Ferry</title>") == Page(title="Ferry")


def test_a_shell_that_describes_its_content_is_a_document():
    summary = ARTICLES["english"][0]
    page = extract(f'<meta property="og:description" content="{summary}"><div id=app></div><script></script>')
    assert (page.description, page.text) == (summary, "")


def test_content_for_browsers_without_scripts_is_read():
    html = f"<script></script><div id=app></div><noscript><p>{ARTICLES['english'][0]}</p></noscript>"
    assert extract(html).text == ARTICLES["english"][0]


@pytest.mark.parametrize(
    ("html", "code"),
    [
        ("", "empty_document"),
        ("<html><body> &nbsp; <img src=a.png></body></html>", "empty_document"),
        ('<div id="root"></div><script src="/app.js"></script>', "script_shell"),
        ("<title>App</title><noscript>No JavaScript, no app.</noscript><script></script>", "script_shell"),
        ("<p>Loading…</p><p>Please enable JavaScript to continue.</p><script></script>", "script_shell"),
        (f"<nav>Home</nav><div id=cookie-consent>{COOKIES} <a href=#>Accept all</a></div>", "consent_wall"),
        (
            f"<title>Before you continue</title><h1>Before you continue</h1><p>{COOKIES}<ul><li>Keep "
            "it up</ul><button>Reject all</button><button>Accept all</button><a href=/terms>Terms</a>",
            "consent_wall",
        ),
        ("<p>Wir verwenden Cookies für Werbung.</p><button>Zustimmen</button>", "consent_wall"),
        (f"<p>{COOKIES}</p><p><a href=/in>I agree.</a></p>", "consent_wall"),
        (f"<div>{COOKIES}</div><div onclick=go()>Got it!</div>", "consent_wall"),
        ("<div>" * 200_000 + "deep", "too_complex"),
        ("<br>" * (MAX_ELEMENTS + 1), "too_complex"),
        ("<b>" * 1000 + "</i>" * 500_000, "too_complex"),
        ("<b>" * 1000 + "<body>" * 500_000, "too_complex"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_without_content_says_why(html, code):
    with pytest.raises(EngineError, match="The page") as caught:
        extract(html)
    assert pickle.loads(pickle.dumps(caught.value)).code == code


@pytest.mark.parametrize(
    ("html", "start"),
    [
        ("<table><tr>" + "<td colspan=999999999>x" * 5000, "x\nx"),
        ("<p " + " ".join(f"a{n}=b" for n in range(200_000)) + ">x", "x"),
        ("<p class=long>" + "x" * 4_000_000, "xxx"),
    ],
    ids=["colspans", "attributes", "word"],
)
def test_awkward_pages_are_read(html, start):
    assert extract(html).text.startswith(start)


def test_only_the_main_text_is_kept_whole():
    filler, article = "word " * 5000, ARTICLES["english"] * 100
    metas = "".join(f"<meta name=n{n}{'x' * 500} content=x>" for n in range(500))
    page = extract(
        f'<title>{filler}</title><meta name=description content="{filler}">{metas}'
        f"<nav>{'<h2><a href=/>A section</a></h2>' * 2000}</nav><article><p>{'<p>'.join(article)}</article>"
    )
    assert page.text == "\n".join(article)
    assert [len(page.title), len(page.description), len(page.headings), len(page.rest)] == [
        500, 1000, 2000, 10_000,
    ]  # fmt: skip
    assert len(page.markup) < 2500


TAGS = st.sampled_from(
    ["div", "p", "a href=/", "b", "li", "td", "table", "nav", "h1 class=title", "br", "html"]
)
TAG_SOUP = st.lists(
    TAGS.map("<{}>".format) | TAGS.map("</{}>".format) | st.text("aé字ก😀 \n.", max_size=80), max_size=40
)


@settings(max_examples=300)
@given(TAG_SOUP)
def test_visible_text_is_in_the_main_text_or_the_rest_exactly_once(pieces):
    page = extract("".join(pieces) + "end")
    visible = "".join(piece for piece in pieces if not piece.startswith("<")) + "end"
    assert page.text
    assert sorted("".join((page.text + page.rest).split())) == sorted("".join(visible.split()))


ODD_PIECES = ["<", ">", "&#0;", "\0", "<!--", "<script>", "<svg>", "<title>", "<meta name=", "<p class=", '"']


@settings(max_examples=300)
@given(st.lists(st.sampled_from(ODD_PIECES) | st.text(st.characters(), max_size=10), max_size=20))
def test_any_string_gives_content_or_a_reason(pieces):
    try:
        page = extract("".join(pieces))
    except NoContent as error:
        assert error.code in ("empty_document", "script_shell")
    else:
        assert page.text or page.title or page.description


def test_a_parsed_page_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        reference = weakref.ref(parse(FULL_PAGE))
        assert reference() is None
    finally:
        gc.enable()


def test_importing_it_leaves_scikit_learn_out():
    check = "import sys, classmark_engine.extraction; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
