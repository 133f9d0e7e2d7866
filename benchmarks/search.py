"""Times the first page of filtered listings of a million collected documents, on both databases.

    python -m benchmarks.search [DOCUMENTS]

The documents are made up: 40 words each, 100 categories under 10 parents, a year of dates, and stories of
ten. They go straight to the store, so the times leave out HTTP. Each is the best of five, by the clock and
in CPU time, which includes PostgreSQL's own.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import psutil
from sqlalchemy import func

from classmark.environment import Environment
from classmark.messages.documents import DocumentFilter
from classmark.server.store import database, projects
from classmark.server.store.documents import collection, listing
from tests.servers import Postgres
from tests.shared.collected import collected

START, YEAR = 1_767_225_600, 365 * 86_400  # 2026
FILTERS = {
    "none": {},
    "a parent category, sure, in one week": {
        "answer": "s3",
        "status": "ok",
        "since": "2026-01-08",
        "until": "2026-01-15",
    },
    "an answer of the oldest document alone": {"answer": "rare"},
    "a date that none has": {"until": "2020-01-01"},
    "the oldest story": {"cluster": ["1"]},
    "a common word and metadata": {"search": ["w17 "], "metadata": {"source": ["3"]}},
    "a word that none has (a short page)": {"search": ["nowhere"]},
    "metadata that none has (a short page)": {"metadata": {"source": ["nowhere"]}},
}


def fill(engine, project_id, count):
    generator = random.Random(0)
    texts = [" ".join(f"w{generator.randrange(200)}" for _ in range(40)) for _ in range(1000)]
    for first in range(0, count, 10_000):
        rows = []
        for number in range(first, min(first + 10_000, count)):
            label = f"s{number % 10} > c{generator.randrange(10)}" if number else "rare"
            labels, bits = collection.stored_labels(label, label)
            when = START + YEAR * number / count
            row = collected(project_id, str(number), texts[number % 1000], time=when, date=when - 3600)
            row.label, row.labels, row.label_bits, row.sure = label, labels, bits, number % 7 > 0
            row.story, row.metadata = str(1 + number // 10), b'{"source":%d}' % (number % 9)
            rows.append(row)
        collection.store_collected(engine, rows)


def time_page(engine, project_id, wanted):
    """Return the page, and the seconds that it took by the clock and in CPU time."""
    with database.snapshot(engine) as db:
        on_server = engine.dialect.name == "postgresql"
        server = psutil.Process(db.scalar(func.pg_backend_pid())) if on_server else None

        def clocks():
            return time.perf_counter(), time.process_time() + (sum(server.cpu_times()[:2]) if server else 0)

        before = clocks()
        page = listing.page(db, project_id, DocumentFilter(**wanted))
        return page, *(end - start for start, end in zip(before, clocks(), strict=True))


def measure(url, count):
    with tempfile.TemporaryDirectory() as home:
        environment = Environment(home=Path(home), database_url=url)
        database.migrate(environment)
        engine = database.connect(environment)
        with engine.begin() as db:
            project_id = projects.put(db, "news", {"max_collected": count, "stories": True})[0].id
        fill(engine, project_id, count)
        if url:  # as autovacuum does by itself
            with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
                db.exec_driver_sql("VACUUM ANALYZE")
        for name, wanted in FILTERS.items():
            runs = (time_page(engine, project_id, wanted) for _ in range(5))
            pages, clock, cpu = zip(*runs, strict=True)
            print(
                f"{engine.dialect.name:10} {name:40} {len(pages[0].documents):4} documents "
                f"{1000 * min(clock):5.0f} ms, {1000 * min(cpu):4.0f} ms CPU",
                flush=True,
            )
        engine.dispose()


if __name__ == "__main__":
    documents = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    measure(None, documents)
    with Postgres() as postgres:
        measure(postgres.new_database(), documents)
