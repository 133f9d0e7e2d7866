"""The guide to hierarchies, rules and metadata, followed to the letter."""

import json
import random

from tests.manual.pages import Reader
from tests.manual.test_examples import write_table

ISSUES = dict.fromkeys(["Fees", "Fraud", "Limits", "Points"], "Cards") | {"Rates": "Loans", "Escrow": "Loans"}
FORMS = dict(zip(ISSUES, ["billing", "security", "credit", "rewards", "quote", "mortgage"], strict=True))


def tickets(count, seed):
    """Tickets whose words always show the product, and half of the time the issue."""
    chance = random.Random(seed)
    yield "Text", "Product", "Issue", "Form"
    for issue in chance.choices(list(ISSUES), k=count):
        names = [ISSUES[issue], chance.choice([issue, ISSUES[issue]])] * 3
        yield " ".join(f"{name}{chance.randrange(9)}" for name in names), ISSUES[issue], issue, FORMS[issue]


def answers(printed):
    results = [
        json.loads(line) for line in printed.splitlines() if line.startswith("{") and '"status"' in line
    ]
    return [(result["labels"], result.get("rule")) for result in results]


def test_the_hierarchies_page(service, tmp_path):
    write_table(tmp_path / "tickets.csv", tickets(190, 0))
    write_table(tmp_path / "checked.csv", tickets(30, 1))
    cards = "Cards1 Cards2 Cards3 Cards4 Cards5 Cards6"
    new = [("Cards1 Fees1 Cards2 Fees2 Cards3 Fees3", "billing"), (cards, "security"), (cards, "mortgage")]
    write_table(tmp_path / "new.csv", [("Text", "Form"), *new])

    with Reader("docs/guide/hierarchies.md", service, tmp_path) as reader:
        printed = reader.follow("Train a hierarchy")
        assert "At level 1 of the hierarchy: accuracy 100.0%" in printed
        assert answers(printed) == [(["Cards > Fees"], None), (["Cards"], None), (["Cards"], None)]
        assert "At level 1 of the hierarchy: accuracy 100.0%" in reader.follow("Measure each level")
        activity = service.client.call(dict, "GET", "/v1/projects/desk/activity", query={"level": 1})
        assert {label for period in activity["periods"] for label in period["mix"]} == {"Cards"}
        first, _, ([label], rule) = answers(reader.follow("Confine answers with rules"))
        assert (first, label.split(" > ")[0], rule) == ((["Cards > Fees"], None), "Loans", 1)
        service.client.rename("desk", {"Cards": "Plastic"})
        activity = service.client.call(dict, "GET", "/v1/projects/desk/activity", query={"level": 1})
        assert {label for period in activity["periods"] for label in period["mix"]} == {"Plastic", "Loans"}
        [result] = service.client.assign("desk", ["Loans1 Rates1 chargeback"])
        assert (result.rule, result.labels[0].split(" > ")[0]) == (0, "Plastic")
        assert service.client.train("desk").status == "promoted"
        assert answers(reader.follow("Learn from metadata"))[:2] == [(["Fees"], None), (["Fraud"], None)]
