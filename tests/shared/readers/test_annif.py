"""Annif's corpora: short texts in TSV, CSV and JSON Lines, and folders of full texts."""

import csv
import gzip
import io
import json
import shutil

import pytest

from classmark.errors import Invalid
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


@pytest.mark.parametrize("name", ["docs.tsv", "docs.csv", "docs.txt"])
@pytest.mark.parametrize("delimiter", ",;")
def test_short_texts_saved_with_another_delimiter_are_read(name, delimiter):
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(
        line.split("\t") for line in TSV.splitlines()
    )
    assert read(file.getvalue(), name) == EXPECTED


def test_a_text_that_should_have_been_quoted_is_reported_alone():
    problem = "docs.csv line 1 has 3 cells, and should have a text and its subjects. Check its quotes."
    assert read(TSV.replace("\t", ",").replace('"', ""), "docs.csv") == [
        problem,
        ("Longships of the north", [SHIPS, COINS]),
        EXPECTED[2],
    ]


def test_tabs_may_stand_between_the_subjects():
    assert read(TSV.replace("> <", ">\t<"), "docs.tsv") == EXPECTED


def test_a_subject_file_without_its_text_or_with_a_stray_line_is_named(tmp_path):
    subject = f"<{SHIPS}>\tlaivat\n"
    files = {"1.tsv": subject, "2.key": "laivat", "3.txt": "Longships", "3.tsv": subject + "rahat\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    lone_tsv, lone_key, stray, text = labelled(read_path(tmp_path))
    assert "1.tsv lists subjects" in lone_tsv and "needs a .txt file" in lone_tsv
    assert "2.key lists subjects" in lone_key
    assert "3.tsv line 2 does not start with a subject's URI" in stray and text == ("Longships", None)
    with pytest.raises(Invalid, match="A vocabulary is given with --categories"):
        read(subject, "vocabulary.tsv")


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
