"""Reads a corpora folder: NAME/{train,test,all}.jsonl.xz, one JSON object a line."""

import json
import lzma
import random
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read(corpora: Path, name: str, part: str) -> list[Row]:
    """Return a split's rows in a fixed shuffled order, since some files are sorted by label."""
    with lzma.open(corpora / name / f"{part}.jsonl.xz", "rt", encoding="utf-8") as lines:
        rows: list[Row] = [json.loads(line) for line in lines]
    random.Random(0).shuffle(rows)
    return rows
