"""How long each view of the console takes in a large project.

Run as `python -m benchmarks.console CORPORA_FOLDER`. A time runs from the change of address until the view
has been painted with its data, in Chromium on the same machine. With `--thesaurus` the project is a
library's, with 30,000 categories.
"""

import argparse
import os
import random
import shutil
import statistics
import tempfile
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.corpora import Row, read
from classmark import Client
from classmark.schemes import fold
from tests.servers import Service

LABELLED = SORTED = 100_000
TRAINED_ON = 20_000
INTENTS = 50  # times four news sections: 200 categories
THESAURUS = 30_000
RUNS = 5

# Each view's address, and an element that shows that its data has come.
VIEWS = {
    "projects": ("", ".tiles"),
    "overview": ("projects/large/", ".chart"),
    "try it": ("projects/large/try", "textarea"),
    "review": ("projects/large/review", ".choice"),
    "categories": ("projects/large/categories", ".tree"),
    "documents": ("projects/large/documents", ".opener"),
    "documents of a category": ("projects/large/documents?label=LABEL", ".opener"),
    "unlabelled documents": ("projects/large/documents?labelled=false", ".opener"),
    "search, a common word": ("projects/large/documents?search=market", ".opener"),
    "search, no match: first answer": ("projects/large/documents?search=qzxjv", ".filters"),
    "search, no match: all searched": ("projects/large/documents?search=qzxjv", ".empty"),
    "add documents": ("projects/large/add", "table"),
    "models": ("projects/large/models", "table"),
    "one model": ("projects/large/model?version=1", ".matrix"),
    "settings": ("projects/large/settings", "form"),
    "API": ("api", "details"),
}
_TIME_VIEW = """async ([address, selector]) => {
  const [start, before] = [performance.now(), document.querySelector("h1")];
  const frame = () => new Promise(requestAnimationFrame);
  location.hash = `#/${address}`;
  while (before.isConnected || !document.querySelector(`main ${selector}`)) await frame();
  await frame();
  return performance.now() - start;
}"""


def documents(corpora: Path, count: int, leads: int) -> Iterator[Row]:
    """Yield bank customers' questions joined to news leads, each labelled with both of its categories."""
    questions, news = read(corpora, "banking77", "train"), read(corpora, "ag_news", "train")
    intents = sorted({row["labels"][0] for row in questions})[:INTENTS]
    questions = [row for row in questions if row["labels"][0] in intents]
    sections: dict[str, list[str]] = {}
    for row in news:
        sections.setdefault(row["labels"][0], []).append(row["text"])
    chance = random.Random(leads)
    for _ in range(count):
        question, section = chance.choice(questions), chance.choice(list(sections))
        text = " ".join([question["text"], *chance.sample(sections[section], leads)])
        yield {"text": text, "labels": [f"{section} {question['labels'][0]}"]}


def load(client: Client, corpora: Path) -> None:
    """Create, fill and train the large project."""
    client.put_project("large", retrain_every=None)
    labelled = list(documents(corpora, LABELLED, leads=1))
    client.add("large", labelled[:TRAINED_ON])
    client.train("large")
    client.add("large", labelled[TRAINED_ON:])
    client.assign("large", documents(corpora, SORTED, leads=4))
    client.review("large")


def load_thesaurus(client: Client, corpora: Path) -> None:
    """Train the project on a library's records, and fill its scheme up with another thesaurus's subjects."""
    client.put_project("large", retrain_every=None)
    client.add("large", read(corpora, "tib_en", "train"))
    used = {fold(category.label) for category in client.categories("large")}
    lines = (corpora / "schemes" / "yso-en.tsv").read_text(encoding="utf-8").splitlines()
    subjects = {fold(name): name for line in lines if (name := line.split("\t")[1])}
    unused = [{"label": name} for folded, name in subjects.items() if folded not in used]
    client.import_categories("large", unused[: THESAURUS - len(used)], closed=False)
    client.train("large")
    client.assign("large", (row["text"] for row in read(corpora, "tib_en", "test")))
    client.review("large")


def measure(client: Client, key: str) -> None:
    """Print the time that each view takes in a browser."""
    categories = client.categories("large")
    rarest = next(category.label for category in reversed(categories) if category.documents)
    print(f"{client.project('large').documents}, {len(categories)} categories")
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto(f"{client.url}/#/new")
        page.get_by_label("Key").fill(key)
        page.keyboard.press("Enter")
        page.get_by_text("New project").wait_for()
        times: dict[str, list[float]] = {name: [] for name in VIEWS}
        for run in range(RUNS):
            for place, (name, (address, selector)) in enumerate(VIEWS.items()):
                address = address.replace("LABEL", urllib.parse.quote(rarest))
                address += f"{'&' if '?' in address else '?'}visit={run}.{place}"
                times[name].append(page.evaluate(_TIME_VIEW, [address, selector]))
    for name, taken in times.items():
        print(f"{name:32} median {statistics.median(taken):5.0f} ms, slowest {max(taken):5.0f} ms")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--thesaurus", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        (load_thesaurus if arguments.thesaurus else load)(service.client, arguments.corpora)
        measure(service.client, service.key)


if __name__ == "__main__":
    main()
