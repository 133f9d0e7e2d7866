"""The guide to schemes, followed to the letter."""

from tests.manual.pages import Reader

TICKETS = {
    "11": "Please refund order",
    "invoices": "The invoice is wrong for",
    "Delivery": "No parcel came for",
}


def test_a_scheme_is_imported_and_moved(service, tmp_path):
    rows = (f"{text} {number},{label}\n" for label, text in TICKETS.items() for number in range(10))
    (tmp_path / "tickets.csv").write_text("text,label\n" + "".join(rows))
    with Reader("docs/guide/schemes.md", service, tmp_path) as reader:
        assert "Categories: 4 (4 new). Other labels are refused." in reader.follow("Import a scheme")
        reader.follow("Change a scheme")
        [result] = service.client.assign("desk", ["Please refund order 77"])
        assert (result.scores[0]["label"], result.scores[0]["id"]) == ("Money > Billing > Refunds", "11")
