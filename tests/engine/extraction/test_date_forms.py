import pytest

from classmark_engine.extraction import extract

NOON = 1556798400  # 2 May 2019, in UTC


def published_on(stated):
    return extract(f'<meta name="date" content="{stated}"><p>The river flooded the town.</p>').published


@pytest.mark.parametrize(
    "stated",
    [
        "Thu, 02 May 2019 08:00:00 -0400", "May 2, 2019 12:00 PM", "2019/05/02 12:00", "2019 May 2 12:00",
        "2019-05-02 12:00:00 UTC", "02.05.2019 12:00", "2019年5月2日12:00", "1556798400", "1556798400000",
        "2 May 2019 12:00 CST",
    ],
)  # fmt: skip
def test_a_date_need_not_be_in_iso_form(stated):
    assert published_on(stated) == NOON


def test_day_and_month_are_read_where_only_one_order_fits():
    assert published_on("5/14/2019 12:00") == published_on("14/5/2019 12:00") == NOON + 12 * 24 * 3600


@pytest.mark.parametrize(
    "stated",
    ["05/02/2019", "13/07/16", "2019", "May 2019", "May 2, 1200", "May 2", "today", "9" * 99, "2019 1e999h"],
)
def test_an_unclear_date_is_none(stated):
    assert published_on(stated) is None


def test_escapes_in_json_ld_are_read():
    script = r'<script type="application/ld+json">{"datePublished": "2019-05-02T13:00\u002b01:00"}</script>'
    assert extract(f"{script}<p>The river flooded the town.</p>").published == NOON
