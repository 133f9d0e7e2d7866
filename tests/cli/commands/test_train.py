import io
import json
import secrets

import pytest

from classmark.errors import Conflict
from classmark.readers import ReadOptions
from classmark_cli.inputs.descriptions import SAMPLE, read_descriptions
from classmark_cli.inputs.sources import Inputs
from classmark_cli.inputs.staging import StagedDocuments
from tests.servers import sample


@pytest.fixture
def name():
    return f"t{secrets.token_hex(4)}"


def write_lines(path, documents):
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


def projects(service):
    return {project.name for project in service.client.projects()}


def test_a_table_trains_past_its_bad_lines_and_is_reported_on(service, name, tmp_path):
    (table := tmp_path / "t.csv").write_text((SAMPLE / "labelled.csv").read_text() + "too,many,cells,here\n")
    done = service.cli("train", name, table)
    assert "t.csv line 102 has 4 cells" in done.stderr
    assert all(
        part in done.stdout for part in ("100 new, 1 left out", "serves version 1", "accuracy", "travel")
    )
    assert "At a precision of 90.0%" in service.cli("train", name, "--precision", 0.9).stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Body,Queue\nhi,x\n", "The columns are Body, Queue. Choose one with --label-column"),
        ("A,B\nhi,x\n", "no clear text column"),
        ("text,label,category\nhi,x,y\n", "several columns that could be the label"),
        ("text,label\n" + "".join(f"hi {n},{n}\n" for n in range(5001)), "each have a label of their own"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_teach_leaves_no_project(service, name, tmp_path, content, message):
    (table := tmp_path / "t.csv").write_text(content)
    done = service.cli("train", name, table, check=False)
    assert done.returncode == 1 and message in done.stderr
    assert name not in projects(service)


def test_what_may_be_misread_is_said_by_the_command_and_the_client(service, name, tmp_path):
    rows = ["rain,weather", "sun,weather; urgent", "pasta,food", "bread,food; urgent"]
    (table := tmp_path / "t.csv").write_text(
        "date,text,label\n" + "".join(f"01/02/2024,{row}\n" for row in rows)
    )
    told = service.cli("train", name, table, check=False).stderr
    assert "--label-separator ';'" in told and told.count("--date-order") == 1
    with pytest.warns(UserWarning, match="line 2: Dates such as"):
        service.client.add(name, table)


def test_a_wrong_label_column_is_pointed_out(service, name, news, tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "text,tags,queue\n" + "".join(f"late {n},t{n},x\n" for n in range(30))
    )
    for command in (("train", name), ("evaluate", news)):
        assert (
            "text, tags, queue. Choose one with --label-column"
            in service.cli(*command, table, check=False).stderr
        )


@pytest.mark.parametrize(
    ("labels", "advised"),
    [
        (["Spam", "Not Spam"], False),
        (["good", "bad", "very good", "very bad"], False),
        (["python", "flask", "python flask"], True),
    ],
)
def test_a_space_is_advised_only_between_whole_labels(tmp_path, capsys, labels, advised):
    file = write_lines(tmp_path / "t.jsonl", [{"text": label, "labels": [label]} for label in labels])
    StagedDocuments(Inputs([str(file)], ReadOptions()), io.BytesIO()).check_labels()
    assert ("--label-separator ' '" in capsys.readouterr().err) == advised


def test_a_text_in_place_of_a_file_is_explained(service, name):
    assert "piped text" in service.cli("train", name, "My parcel is late. " * 20, check=False).stderr


def test_a_second_file_with_the_same_ids_stops_and_offers_both_ways(service, name, tmp_path):
    first, second = (
        write_lines(tmp_path / f"{start}.jsonl", [d | {"id": n} for n, d in enumerate(sample()[start::2])])
        for start in (0, 1)
    )
    service.client.put_project(name)
    service.client.add(name, first)
    with pytest.raises(Conflict):
        service.client.add(name, second)
    refused = service.cli("train", name, second, check=False)
    assert refused.returncode == 1
    assert all(part in refused.stderr for part in ("50 of these", "clash keep", "clash replace"))
    service.cli("train", name, second, "--on-id-clash", "keep")
    assert service.client.project(name).documents.labelled == 100


def test_training_stories_stores_nothing(service):
    name = service.project(kind="stories")
    assert "classmark assign" in service.cli("train", name, SAMPLE / "labelled.csv", check=False).stderr
    assert list(service.client.documents(name)) == []


def test_a_rejection_says_how_to_take_a_batch_out(service, tmp_path):
    name = service.project(sample(), retrain_every=None)
    swapped = {"sport": ["health"], "health": ["sport"]}
    wrong = [
        {"text": " ".join(words[start::3]), "labels": swapped[document["labels"][0]]}
        for document in sample()
        if document["labels"][0] in swapped and (words := document["text"].split())
        for start in range(3)
    ]
    done = service.cli("train", name, write_lines(tmp_path / "wrong.jsonl", wrong), check=False)
    batch, *_ = service.client.trainings(name)[0].suspects.batches or ["BATCH"]
    assert done.returncode == 1 and f"classmark remove {name} --batch {batch}" in done.stderr


def test_clusters_need_no_labels(service, name, tmp_path):
    file = write_lines(tmp_path / "t.jsonl", [{"text": document["text"]} for document in sample()])
    printed = service.cli("train", name, file, "--clusters", 5).stdout
    clusters = service.client.clusters(name).clusters
    assert len(clusters) == 5 and all(cluster.name in printed for cluster in clusters)


def test_clusters_pass_over_unclear_label_columns(service, name, tmp_path):
    rows = [{"text": document["text"], "label": "a", "category": "b"} for document in sample()]
    file = write_lines(tmp_path / "t.jsonl", rows)
    assert "100 new" in service.cli("train", name, file, "--kind", "clusters").stdout
    assert "100 unchanged" in service.cli("train", name, file).stdout


def test_evaluation_counts_mistakes_and_collects_nothing(service, tmp_path):
    name, documents = service.project(sample(), retrain_every=None), sample()
    sport, travel = (
        next(d["text"] + " Again." for d in documents if d["labels"] == [x]) for x in ("sport", "travel")
    )
    cases = [(sport, ["SPORT"]), (travel, ["travel"]), (travel, ["sport"]), (travel, [])]
    file = write_lines(tmp_path / "t.jsonl", [{"text": text, "labels": labels} for text, labels in cases])

    report = json.loads(service.cli("evaluate", name, file, "--json").stdout)
    assert (report["documents"], report["left_out"], report["metrics"]["accuracy"]) == (3, 1, 2 / 3)
    assert [(c["label"], c["precision"], c["recall"]) for c in report["categories"]] == [
        ("sport", 1, 0.5),
        ("travel", 0.5, 1),
    ]
    assert {"label": "sport", "predicted": "travel", "count": 1} in report["confusion"]
    assert "1 sport 1 1" in " ".join(service.cli("evaluate", name, file).stdout.split())
    assert service.published(name) == []
    assert service.client.project(name).documents.unlabelled == 0


@pytest.mark.parametrize(
    ("file", "content"),
    [("c.json", '{"sport": "Matches"}'), ("c.csv", "Category;Description\nsport;Matches\n")],
)
def test_descriptions_come_from_a_table_or_json(tmp_path, file, content):
    (tmp_path / file).write_text(content)
    assert read_descriptions(str(tmp_path / file)) == {"sport": "Matches"}


def test_an_annif_corpus_with_more_subjects_than_documents_trains_without_a_warning(service, name, tmp_path):
    def uri(number):
        return f"<http://example.org/terms/p{number}>"

    names = ["ships", "coins", *(f"place {n}" for n in range(30))]
    (vocabulary := tmp_path / "terms.tsv").write_text(
        "".join(f"{uri(n)}\t{s}\n" for n, s in enumerate(names))
    )
    (corpus := tmp_path / "docs.tsv").write_text(
        "".join(f"On {names[n % 2]} in town{n}\t{uri(n % 2)} {uri(n + 2)}\n" for n in range(30))
    )
    told = service.cli("train", name, corpus).stderr
    assert "Read 30 documents in 32 categories" in told and "The labels are URIs" in told
    assert "--label-" not in told
    service.cli("train", name, "--categories", vocabulary)
    assert {c.label: c.documents for c in service.client.categories(name)}["coins"] == 15
