import pytest

from classmark_engine.extraction import extract

NOON = 1_556_798_400  # 2019-05-02T12:00Z


@pytest.mark.parametrize(
    ("markup", "published"),
    [
        ('<meta property="article:published_time" content="2019-05-02T14:00:00+02:00">', NOON),
        ('<script type="application/ld+json">{"datePublished": "2019-05-02T12:00:00.5Z"}</script>', NOON),
        ('<time itemprop="datePublished" datetime="2019-05-02">Thursday</time>', NOON - 12 * 3600),
        ('<meta name="pubdate" content="0001-01-01"><meta name="date" content="2019-05-02 12:00">', NOON),
        ('<meta name="date" content="05/02/2019">', None),
        ('<meta property="article:modified_time" content="2019-05-02">', None),
    ],
)
def test_a_page_gives_its_publication_date(markup, published):
    assert extract(f"{markup}<p>The river flooded the town overnight.</p>").published == published
