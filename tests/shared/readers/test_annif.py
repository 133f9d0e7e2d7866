"""Annif's corpora: short texts in TSV, CSV and JSON Lines, and folders of full texts."""

import gzip
import io
import json
import shutil

import pytest

from classmark.readers import read_path, read_stream

SHIPS, COINS = "http://example.org/terms/p1", "http://example.org/terms#p2"
EXPECTED = [
    ("Class, text and genre", [SHIPS]),
    ('"Longships" of the north', [SHIPS, COINS]),
    ("Silver; a history", [COINS]),
]
TSV = "".join(f"{text}\t{' '.join(f'<{uri}>' for uri in uris)}\n" for text, uris in EXPECTED)


def labelled(records):
    return [(r.document["text"], r.document.get("labels")) if r.document else str(r.problem) for r in records]


def read(content, name):
    return labelled(read_stream(io.BytesIO(content.encode() if isinstance(content, str) else content), name))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (TSV, "docs.tsv"),
        (TSV, "standard input"),
        (gzip.compress(TSV.encode()), "docs.tsv.gz"),
        ("\ufeff" + TSV.replace("\n", "\r\n\r\n"), "docs.tsv"),
        ("Our records\n\n" + TSV, "docs.tsv"),
        ("text\tsubject_uris\n" + TSV, "docs.tsv"),
        ("text\tsubject_uris\n" + TSV.replace("<", "").replace(">", ""), "docs.tsv"),
    ],
    ids=["plain", "unnamed", "gzip", "windows", "title", "header", "no brackets"],
)
def test_short_texts_keep_their_first_row_and_every_subject(content, name):
    assert read(content, name) == EXPECTED


def test_a_first_record_without_subjects_is_kept():
    assert read("Unindexed\t\n" + TSV, "docs.tsv") == [("Unindexed", None), *EXPECTED]


def test_the_csv_has_ids():
    content = f"document_id,text,subject_uris\n7,Longships,<{SHIPS}> <{COINS}>\n"
    [record] = read_stream(io.BytesIO(content.encode()), "docs.csv")
    assert record.document == {"id": "7", "text": "Longships", "labels": [SHIPS, COINS]}


def test_json_lines_give_the_uri_or_else_the_name():
    rows = [
        {"text": "Longships", "subjects": [{"uri": SHIPS, "label": "laivat"}, {"label": "Coins, silver"}]},
        {"metadata": {"title": "Hoards", "abstract": "Buried silver"}, "subjects": [{"uri": COINS}]},
    ]
    assert read("\n".join(map(json.dumps, rows)), "docs.jsonl") == [
        ("Longships", [SHIPS, "Coins, silver"]),
        ("Hoards\n\nBuried silver", [COINS]),
    ]
    assert read(json.dumps(rows[1]), "1.json") == [("Hoards\n\nBuried silver", [COINS])]


@pytest.mark.parametrize("packed", [False, True])
def test_a_subject_file_labels_the_text_of_its_name(tmp_path, packed):
    columns = "year\tships\n" * 5  # would pass for a table
    files = {
        "train/1.txt": columns,
        "train/1.tsv": f"\ufeff<{SHIPS}>\tlaivat\r\n<{COINS}>\trahat\r\n",
        "train/1.key": "laivat\nrahat\n",
        "train/2.TXT": "Hoards",
        "train/2.key": "Coins, silver\n\n",
        "train/3.txt": "Unindexed",
        "weather/notes.txt": "Rain",
        "weather/notes.tsv": "text\tlabel\nSun\tforecast\n",
    }
    for name, content in files.items():
        (path := tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
    shutil.make_archive(tmp_path / "corpus", "zip", tmp_path, "corpus")
    assert labelled(read_path(tmp_path / ("corpus.zip" if packed else "corpus"))) == [
        (columns, [SHIPS, COINS]),
        ("Hoards", ["Coins, silver"]),
        ("Unindexed", None),
        ("Sun", ["forecast"]),
        ("Rain", ["weather"]),
    ]
