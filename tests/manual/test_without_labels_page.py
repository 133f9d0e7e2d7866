"""The guide from a list of URLs and a scheme to a table, followed to the letter."""

import pytest

from tests.manual.pages import Reader
from tests.manual.test_examples import SHARES, column, page
from tests.worker.sites import HTML, Site

SCHEME = """\
Relational ID System\t\t\tMade-up Tiered Categories\t\t
Unique ID\tParent\tName\tTier 1\tTier 2\t
1\t\tSports\tSports\t\t
2\t1\tTennis\tSports\tTennis\t
3\t1\tRowing\tSports\tRowing\t
4\t\tMoney\tMoney\t\t
5\t4\tStock Market\tMoney\tStock Market\t
6\t4\tPensions\tMoney\tPensions\t
7\t\tGardens\tGardens\t\t
"""
PAGES = {
    "/tennis": "Sie gewann das Tennisfinale in zwei Sätzen, nachdem sie elf Asse geschlagen hatte.",
    "/shares": SHARES,
    "/notice": "This website uses cookies. You can accept them all, or change your cookie settings.",
}


@pytest.mark.encoder
def test_from_urls_and_a_scheme_to_a_table(service, tmp_path):
    (tmp_path / "iab.tsv").write_text(SCHEME)
    with (
        Site({path: (200, HTML, page(text)) for path, text in PAGES.items()}) as site,
        Reader("docs/guide/without-labels.md", service, tmp_path) as reader,
    ):
        (tmp_path / "urls.txt").write_text("\n".join(site.url + path for path in PAGES))
        reader.follow("Make a project from the scheme")
        reader.follow("Sort the pages")
        table = tmp_path / "sites.csv"
        assert column(table, "result_labels") == ["Sports > Tennis", "Money > Stock Market", ""]
        assert column(table, "result_status") == ["ok", "ok", "unsure"]
        reader.follow("Make it better")
        reader.follow("The ready-made categories")
        labels = column(tmp_path / "general.csv", "result_labels")
        assert [label.split(" > ")[0] for label in labels] == ["sport", "business", ""]
