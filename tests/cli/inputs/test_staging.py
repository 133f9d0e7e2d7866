import io

import pytest

from classmark.errors import Invalid
from classmark.readers import ReadOptions
from classmark_cli.inputs.sources import Inputs
from classmark_cli.inputs.staging import StagedDocuments

LINES = "My parcel came late.\n" * 200


def stage(path, content, **options):
    path.write_text(content)
    return StagedDocuments(Inputs([str(path)], ReadOptions(**options)), io.BytesIO())


def test_what_was_read_is_said(tmp_path, capsys):
    stage(tmp_path / "t.csv", "Body,Topic\nno label,\nrain,weather\nsun,weather\npasta,[EU] food\n")
    assert capsys.readouterr().err.splitlines()[-2:] == [
        "Read 4 documents in 2 categories (weather 2, [EU] food 1): text from Body, labels from Topic.",
        'For example: "rain" -> weather',
    ]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("t.txt", LINES, "--format lines"),
        ("t.csv", 'text,label\na,"{""choices"": [""a"", ""b"\n', "JSON.*--label-column"),
        ("t.csv", "text,label\n" + "".join(f"a,{'word ' * 20}{n}\n" for n in range(5)), "--label-column"),
    ],
    ids=["one document", "broken JSON", "swapped columns"],
)
def test_a_plain_misreading_stops_the_training(tmp_path, name, content, advice):
    with pytest.raises(Invalid, match=advice):
        stage(tmp_path / name, content)


def test_one_large_document_passes_if_its_format_says_so(tmp_path):
    assert stage(tmp_path / "t.txt", LINES, format="text").count == 1
    assert stage(tmp_path / "t.html", LINES).count == 1
