import csv
import json
import subprocess

import pytest

from classmark_cli.inputs.descriptions import SAMPLE
from tests.servers import COMMAND, sample, until

MATCH = "The team won the match and the coach praised his players"


def test_a_bad_line_keeps_its_place(service, news):
    lines = f'{{"id": "a", "text": "{MATCH}"}}\n{{"text": \n{{"id": "c", "text": ""}}\n'
    done = service.cli("assign", news, "-", "--json", input=lines)
    first, second, third = map(json.loads, done.stdout.splitlines())
    assert (first["labels"], third["id"], third["status"]) == (["sport"], "c", "error")
    assert second["error"]["message"].startswith("standard input line 2 is not JSON")
    assert "3 documents: 1 ok, 0 unsure, 2 errors" in done.stderr


def test_rows_come_back_with_results_and_no_formula(service, news, tmp_path):
    (tmp_path / "a.csv").write_text(f"Body;=Sum;Cost\n@{MATCH}; =1+1;-5\n;x;y\n")
    (tmp_path / "b.jsonl").write_text(json.dumps({"Body": MATCH, "Extra": {"n": 1}}))
    service.cli("assign", news, "a.csv", "b.jsonl", "-o", "out.csv", cwd=tmp_path)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        header, first, empty, last = csv.reader(file)
    assert header[:6] == ["Body", "'=Sum", "Cost", "Extra", "result_status", "result_labels"]
    assert first[:6] == [f"'@{MATCH}", "'=1+1", "-5", "", "ok", "sport"]
    assert (empty[1], empty[4], empty[-1]) == ("x", "error", "a.csv line 3 has no text.")
    assert last[:6] == [MATCH, "", "", '{"n":1}', "ok", "sport"]


def test_text_reaches_the_terminal_as_text(service, news):
    document = {"title": "[red]Cup\x1b[2J[/]", "text": MATCH}
    printed = service.cli("assign", news, "-", input=json.dumps(document)).stdout
    assert "[red]Cup [2J[/]" in printed and "sport" in printed


def test_an_interrupted_run_resumes_and_a_finished_one_starts_afresh(service, tmp_path):
    name = service.project(sample(), retrain_every=None, collect=False)
    (file := tmp_path / "many.jsonl").write_text(
        "".join(f'{{"id": {n}, "text": "match {n}"}}\n' for n in range(7000))
    )
    # Nobody reads the pipe, so the command stalls with jobs in flight.
    with subprocess.Popen(
        [COMMAND, "assign", name, file, "--json"], env=service.variables, stdout=subprocess.PIPE
    ) as run:
        until(lambda: service.published(name))
        run.kill()
    assert len(service.published(name)) < 7000

    resumed = service.cli("assign", name, file, "--json")
    assert "Resuming" in resumed.stderr
    assert [json.loads(line)["id"] for line in resumed.stdout.splitlines()] == list(map(str, range(7000)))
    assert len(service.published(name)) == 7000
    service.cli("assign", name, file, "--json")
    assert len(service.published(name)) == 14_000


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["nowhere", "new.csv"], 1, "`general`"),
        (["nowhere", "missing.csv"], 1, "no file missing.csv"),
        (["nowhere", "new.csv", "-o", "new.csv"], 2, "replace an input"),
    ],
)
def test_mistakes_are_named(service, arguments, status, message):
    done = service.cli("assign", *arguments, check=False, cwd=SAMPLE)
    assert done.returncode == status and message in done.stderr


@pytest.mark.encoder
def test_the_ready_categories_need_no_training(service):
    done = service.cli("assign", "general", "-", "--json", input=MATCH)
    assert json.loads(done.stdout)["scores"][0]["label"].startswith("sport > ")


def test_top_adds_the_best_scores_to_a_table(service, news, tmp_path):
    service.cli("assign", news, "-", "--top", 4, "-o", tmp_path / "out.csv", input=MATCH)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    scores = row["result_scores"].split("; ")
    assert len(scores) == 4 and scores[0] == f"sport: {row['result_score']}"
