"""Each analysis of 100,000 documents, through the service: its time, and the trainer's peak memory."""

import argparse
import random
import re
import tempfile
from pathlib import Path
from typing import get_args

from benchmarks.corpora import read
from benchmarks.load import cpu_seconds
from classmark.messages.analysis_choices import Type
from tests.servers import Service

DOCUMENTS = 100_000


def documents(corpora):
    """Each post's words are shuffled, so that no copy is cheap for being known as one."""
    generator = random.Random(0)
    for row in generator.choices(read(corpora, "20newsgroups", "train"), k=DOCUMENTS):
        words = row["text"].split()
        generator.shuffle(words)
        yield {"text": " ".join(words), "labels": row["labels"]}


def peak_bytes(process):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    with tempfile.TemporaryDirectory() as folder:
        with Service(Path(folder)) as service:
            project = service.project()
            service.client.add(project, documents(corpora))
        print("| type | seconds | CPU seconds | peak memory |\n|---|---|---|---|")
        for kind in get_args(Type):
            with service:  # started anew, so that each peak is that of one analysis
                trainer = {"trainer": service.processes("trainer")[0]}
                before = cpu_seconds(trainer)
                analysis = service.client.analyze(project, kind)
                assert (analysis.status, analysis.documents) == ("done", DOCUMENTS), analysis.reason
                spent = (cpu_seconds(trainer) - before)["trainer"]
                peak = max(map(peak_bytes, service.processes("trainer"))) / 1e9
            print(f"| `{kind}` | {analysis.seconds:.0f} | {spent:.0f} | {peak:.1f} GB |", flush=True)


if __name__ == "__main__":
    main()
