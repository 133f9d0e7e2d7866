import json
import shlex

import pytest

from tests.servers import Service, sample


@pytest.fixture
def project(service):
    name = service.project(retrain_every=None)
    service.client.add(name, sample())
    return name


def test_the_catalogue_needs_no_service(tmp_path):
    unstarted = Service(tmp_path)
    assert "naive-bayes" in unstarted.cli("methods").stdout
    assert not unstarted.home.exists()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("tree --folds 3", "`tree` takes no `--folds`"),
        ("terms --measure best", "'chi2', 'importance', 'tfidf'"),
        ("topics --read absent.models", "'absent.models' does not exist"),
    ],
)
def test_wrong_usage_is_explained_without_a_service(tmp_path, arguments, told):
    unstarted = Service(tmp_path)
    refused = unstarted.cli("analyze", "news", *arguments.split(), check=False)
    assert (refused.returncode, told in refused.stderr, unstarted.home.exists()) == (2, True, False)


def test_a_comparison_ends_with_the_command_that_serves_its_winner(service, project):
    options = ["--method", "naive-bayes", "--features", "words,stems", "--folds", 2]
    printed = service.cli("analyze", project, "compare", *options).stdout
    service.cli(*shlex.split(printed.rpartition("To serve the best: classmark ")[2]), "--stop-words", "a, b")
    served = service.client.project(project)
    assert (served.method, served.feature_names, served.model) == ("naive-bayes", ["stems", "words"], 1)
    assert served.stop_words == ["a", "b"]

    service.cli("train", project, "--method", "default", "--features", "default", "--stop-words", "")
    served = service.client.project(project)
    assert (served.method, served.features, served.stop_words, served.model) == (None, None, [], 2)


def test_a_methods_own_features_can_be_compared_with_others(service, project):
    options = ["--method", "naive-bayes", "--features", "default", "--features", "word-ngrams", "--folds", 2]
    rows = json.loads(service.cli("analyze", project, "compare", "--json", *options).stdout)["rows"]
    assert sorted(row["features"] for row in rows) == [["word-ngrams"], ["words"]]


def test_a_label_is_no_escape_in_the_terminal_and_no_markup_in_the_page(service, project, tmp_path):
    service.client.rename(project, {"sport": "<script>\x1b[2J"})
    printed = service.cli("analyze", project, "tree", "-o", tmp_path / "tree.html").stdout
    assert "─ <script>" in printed and "\x1b" not in printed
    page = (tmp_path / "tree.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "//" not in page


def test_exported_topics_are_read_back(service, project, tmp_path):
    def words(*options):
        topics = json.loads(service.cli("analyze", project, "topics", "--json", *options).stdout)["topics"]
        return {frozenset(word["word"] for word in topic["words"]) for topic in topics}

    exported = words("--count", 3, "--export", tmp_path / "new")
    files = [f"--read={tmp_path}/new/topics.{kind}" for kind in ("models", "ifs", "vocab", "docs")]
    assert len(exported) == 3 and words(*files) == exported


def test_a_failed_analysis_gives_its_reason(service):
    failed = service.cli("analyze", service.project(), "terms", check=False)
    assert (failed.returncode, failed.stdout, "no documents" in failed.stderr) == (1, "", True)
